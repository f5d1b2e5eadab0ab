"""Which column holds the labels, where nobody has said."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cotrain_sweep.data import limits
from cotrain_sweep.data.labels import identity, tidy, unify
from cotrain_sweep.data.parts import parts_of
from cotrain_sweep.data.tables.exports import holds_records
from cotrain_sweep.data.tables.guessing import holds_text
from cotrain_sweep.data.tables.numbers import holds_numbers
from cotrain_sweep.data.tables.table import Table
from cotrain_sweep.data.tables.vectors import holds_vectors
from cotrain_sweep.errors import InputError
from cotrain_sweep.spec.dataset import LABEL_NAMES

# The first of these that any column's name matches decides.
TELLING = [
    re.compile(names)
    for names in (
        "label",
        "labels|class|target|y",
        r"category|sentiment|topic|intent|emotion|polarity|(.*[ ._])?(label|class)",
    )
]
BOOKKEEPING = re.compile(
    r"\b(split|part|partition|subset|set|fold|batch|annotator|annotated|labell?er|labell?ed|rater|reviewer|"
    r"worker|coder|user|by|notes?|comments?|remarks?|date|time|id|hash|session|confidence)"
    r"\W*(name|email|number|no|at|on|\d+)?$"
)
BY_A_MODEL = re.compile(r"\b(pred(s|icted|ictions?)?|model|auto|machine|pseudo|weak|suggested)\b")
MOST_LISTED = 8


class UnsureLabel(InputError):
    def __init__(self, table: Table, places: Sequence[int]) -> None:
        self.choices = {
            table.reference(own): _described(table.columns[own]) for own in places[:MOST_LISTED]
        }
        lines = [f"  --label {_quoted(name)}   {values}" for name, values in self.choices.items()]
        lines += [f"  and {len(places) - MOST_LISTED:,} more"] * (len(places) > MOST_LISTED)
        flags = [
            own
            for own in places
            if _classes(table.columns[own]).keys() <= {"0", "1", "true", "false"}
        ]
        if len(flags) > 1:
            lines.append(
                "If each class has a column of its own, join those into one column of names first."
            )
        super().__init__(
            "\n".join(["which column holds the labels? Say so with one of these:", *lines])
        )


def _quoted(name: str | int) -> str:
    return (
        str(name)
        if re.fullmatch(r"[\w.]+", str(name))
        else "'" + str(name).replace("'", "'\\''") + "'"
    )


def _classes(cells: Sequence[Any]) -> Counter[str]:
    """Empty where cells hold more than a class can be."""
    if holds_vectors(cells) or holds_records(cells):
        return Counter()
    spellings = Counter(str(cell) for cell in cells if cell is not None)
    del spellings["[]"]
    classes: Counter[str] = Counter()
    for spelling, count in spellings.items():
        classes[identity(spelling) if len(spellings) < 5000 else spelling] += count
    del classes[""]
    return classes


def _described(cells: Sequence[Any]) -> str:
    classes = Counter(filter(None, unify([str(own) for own in cells if own is not None], ["[]"])))
    shown = [f"{name[:30]} ({count:,})" for name, count in classes.most_common(4)]
    shown += [f"{len(classes) - 4:,} more"] * (len(classes) > 4)
    n_blank = len(cells) - classes.total()
    return ", ".join(shown + [f"{n_blank:,} blank"] * (n_blank > 0))


def _candidates(table: Table, taken: set[int], *, or_sparse: bool = False) -> list[int]:
    """The likeliest first. `or_sparse`: also short entries in so few rows that they seldom repeat."""
    ranked = []
    for place, cells in enumerate(table.columns):
        classes = Counter() if place in taken else _classes(cells)
        is_full = classes.total() == len(cells)  # blanks are what partly labelled data has
        is_sparse = (
            or_sparse and 2 * classes.total() < len(cells) and all(len(own) < 30 for own in classes)
        )
        if 2 <= len(classes) <= limits.MAX_CLASSES and (
            2 * len(classes) <= classes.total() or is_sparse
        ):
            at_an_end = place in (0, table.n_own - 1)
            ranked.append((is_full, holds_numbers(cells), not at_an_end, len(classes), -place))
    return [-own[-1] for own in sorted(ranked)]


def _words(name: str) -> str:
    return re.sub(r"[_.]|(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def _is_bookkeeping(table: Table, place: int) -> bool:
    name = _words(table.names[place])
    return bool(BOOKKEEPING.search(name)) or None not in parts_of(
        list(_classes(table.columns[place]))
    )


def rivals(table: Table, taken: set[int]) -> list[int]:
    """The columns that could hold the labels, as far as their values and their names tell."""
    names = {place: identity(name) for place, name in enumerate(table.names) if place not in taken}
    names = {n: name for n, name in names.items() if not BY_A_MODEL.search(_words(table.names[n]))}
    for telling in TELLING:
        named = [
            n for n, name in names.items() if telling.fullmatch(name) and _classes(table.columns[n])
        ]
        if named:
            return named
    if blank := [
        n for n, name in names.items() if name == "label" and not any(map(tidy, table.columns[n]))
    ]:
        return blank  # nobody has begun to label
    candidates = _candidates(table, taken, or_sparse=True)
    return [
        place
        for place in candidates
        if not _is_bookkeeping(table, place)
        and not holds_text(table.names[place], table.columns[place])
    ]


def sure_label(table: Table, taken: set[int]) -> int:
    found = rivals(table, taken)
    if len(found) == 1 and not BY_A_MODEL.search(_words(table.names[found[0]])):
        return found[0]
    if found := found or _candidates(table, taken):
        raise UnsureLabel(table, found)
    return guessed_label(table, taken)[0]


def guessed_label(table: Table, taken: set[int]) -> tuple[int, list[str]]:
    """For a spec that names none, which must go on giving the results that it gave. With warnings."""
    named = [own for name in LABEL_NAMES for own in table.matches(name) if own not in taken]
    likely = rivals(table, taken)
    named = [own for own in named if _classes(table.columns[own]) or own in likely or not likely]
    found = named or [own for own in _candidates(table, taken) if own < table.n_own] or likely
    if not found:
        raise InputError(
            "dataset.label is missing, and no column looks like labels. Name it; the columns are "
            f"{', '.join(table.names[:20])}."
        )
    if likely == found[:1]:
        return found[0], []
    others = [f'"{table.names[own]}"' for own in likely[:MOST_LISTED] if own != found[0]]
    return found[0], [
        f'Warning: "{table.names[found[0]]}" is only a guess at the column of labels'
        + (f", which could as well be {' or '.join(others)}" if others else "")
        + ". Name it in dataset.label."
    ]
