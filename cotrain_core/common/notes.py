"""Notes and warnings: what the user should know of how their data was read, prepared or written."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

LEVEL_SUFFIX = re.compile(r" same=\S+ noise=\S+$")  # what a list in `pair` adds to a name


@dataclass(frozen=True)
class Note:
    """One thing to tell the user. Programs go by its code, since the text may be reworded.

    Attributes:
        code: The kind of note, such as "title-row". `docs/notes.md` lists them all.
        text: One or more whole sentences.
        level: "warning" if the results may mislead unless the user acts, and otherwise "note".
    """

    code: str
    text: str
    level: Literal["note", "warning"] = "note"

    def __str__(self) -> str:
        return f"Warning: {self.text}" if self.is_warning else self.text

    @property
    def is_warning(self) -> bool:
        """Return True if the level is "warning"."""
        return self.level == "warning"

    def about(self, place: str) -> Self:
        """Return the same note, with the name of the file or view that it concerns in front."""
        return replace(self, text=f"{place}: {self.text}")


def named_notes(notes_by_dataset: Mapping[str, Sequence[Note]]) -> list[Note]:
    """Return the notes with their data sets' names in front.

    A note that all levels of a paired data set have is given once.
    """
    levels_by_block = defaultdict(list)
    for name in notes_by_dataset:
        levels_by_block[LEVEL_SUFFIX.sub(", at every level", name)].append(name)
    named = []
    for block, levels in levels_by_block.items():
        first, *others = (notes_by_dataset[name] for name in levels)
        shared = [note for note in first if others and all(note in notes for notes in others)]
        named += [note.about(block) for note in shared]
        for name in levels:
            named += [note.about(name) for note in notes_by_dataset[name] if note not in shared]
    return named


def notes_as_json(notes: Sequence[Note]) -> dict[str, list[Any]]:
    """Return the entries of `--json`: the texts of each level, and all the notes with their codes."""
    return {
        "notes": [note.text for note in notes if not note.is_warning],
        "warnings": [note.text for note in notes if note.is_warning],
        "messages": [asdict(note) for note in notes],
    }
