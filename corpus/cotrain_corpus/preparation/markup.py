"""The text of an HTML page."""

import html
import re


def visible_text(page: str) -> str:
    """Return the page with a space in place of each tag, and its entities resolved."""
    return html.unescape(re.sub(r"<[^<>]*>", " ", page))
