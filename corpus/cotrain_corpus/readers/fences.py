"""Markdown's code fence, which stands around a table that was pasted from a chat or a README."""

import re

from cotrain_core.common.notes import Note

FENCES = ("```", "~~~")
SEARCHED_CHARACTERS = 2000  # at each end of the text
# No quote mark may come before the opening fence or after the closing one. If one does, the fence
# belongs to a quoted field.
OPENING = re.compile(r'(?:[^"\n]*\n){0,6}?[ \t]*(?:```|~~~)[\w-]*[ \t]*\n')
CLOSING = re.compile(r'\n[ \t]*(?:```|~~~)[ \t]*(?P<after>\n[^"]*)?\Z')


def strip_fence(text: str) -> tuple[str, list[Note]]:
    """Return the text within the fence, if there is one, and a note for each line outside it.

    The lines above the data are left empty, so that those below keep their numbers.
    """
    opening = OPENING.match(text, 0, SEARCHED_CHARACTERS)
    start, end = opening.end() if opening else 0, len(text)
    closing = CLOSING.search(text, max(end - SEARCHED_CHARACTERS, start))
    # Without an opening fence, text after a closing one may well be data.
    if closing and (opening or not (closing["after"] or "").strip()):
        end = closing.start()
    outside = [line.strip() for line in (text[:start] + text[end:]).splitlines()]
    notes = [
        Note("outside-fence", f'Outside the fence, and passed over: "{line[:60]}".')
        for line in outside
        if line and not line.startswith(FENCES)
    ]
    return "\n" * text.count("\n", 0, start) + text[start:end], notes
