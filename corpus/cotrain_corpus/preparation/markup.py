"""HTML to text."""

import html
import re


def visible_text(page: str) -> str:
    return html.unescape(re.sub(r"<[^<>]*>", " ", page))
