"""A table that was pasted from a chat or a README, with Markdown's fence around it."""

import re

from cotrain_core.common.notes import Note

OPENING = re.compile(r'(?:[^"\n]*\n){0,6}?[ \t]*(?:```|~~~)[\w-]*[ \t]*\n')
CLOSING = re.compile(r'\n[ \t]*(?:```|~~~)[ \t]*(\n[^"]*)?\Z')


def unfenced(text: str) -> tuple[str, list[Note]]:
    """Lines keep their numbers. A fence inside a quoted field has a quote mark before and after it."""
    opening = OPENING.match(text, 0, 2000)
    start = opening.end() if opening else 0
    closing = CLOSING.search(text, max(len(text) - 2000, start))
    if closing and not opening and (closing[1] or "").strip():
        closing = None
    end = closing.start() if closing else len(text)
    outside = [line.strip() for line in (text[:start] + text[end:]).splitlines() if line.strip()]
    notes = [
        Note("outside-fence", f'Outside the fence, and passed over: "{own[:60]}".')
        for own in outside
        if own[:3] not in "```~~~"
    ]
    return "\n" * text.count("\n", 0, start) + text[start:end] if outside else text, notes
