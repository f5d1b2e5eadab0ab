"""Which column holds the labels, where nobody has said."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cotrain_core.common.errors import InputError, Question
from cotrain_core.common.labels import identity, is_one_to_one, tidy, unify
from cotrain_core.common.values import shown
from cotrain_corpus import limits
from cotrain_corpus.official_splits import parts_of
from cotrain_corpus.tables.column_roles import holds_text
from cotrain_corpus.tables.label_exports import holds_records
from cotrain_corpus.tables.numbers import MISSING, holds_numbers
from cotrain_corpus.tables.table import Table
from cotrain_corpus.tables.vectors import holds_vectors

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
    r"\W*(name|email|number|no|at|on)?$"
)
BY_A_MODEL = re.compile(r"\b(pred(s|icted|ictions?)?|model|auto|machine|pseudo|weak|suggested)\b")
MOST_LISTED = 8


def which_label(table: Table, places: Sequence[int], *, in_a_spec: bool = False) -> InputError:
    """Return the error that lists these columns, for the user to choose the one with the labels."""
    if not places:
        return InputError(
            "dataset.label is missing, and no column looks like labels. Name it; the columns are "
            f"{', '.join(table.names[:20])}."
        )
    listed = {table.reference(p): _described(table.columns[p]) for p in places[:MOST_LISTED]}
    lines = [
        f"  {f'label = {shown(name)}' if in_a_spec else f'--label {_quoted(name)}'}   {values}"
        for name, values in listed.items()
    ]
    lines += [f"  and {len(places) - MOST_LISTED:,} more"] * (len(places) > MOST_LISTED)
    if sum(_classes(table.columns[p]).keys() <= {"0", "1", "true", "false"} for p in places) > 1:
        lines.append(
            "If each class has a column of its own, join those into one column of names first."
        )
    head = "dataset.label is missing: " * in_a_spec + "which column holds the labels?"
    return Question(
        "\n".join([f"{head} Say so with one of these:", *lines]),
        "which column holds the labels?",
        {f"{name}: {values}": {"label": name} for name, values in listed.items()},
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
    described = [f"{name[:30]} ({count:,})" for name, count in classes.most_common(4)]
    described += [f"{len(classes) - 4:,} more"] * (len(classes) > 4)
    n_blank = len(cells) - classes.total()
    return ", ".join(described + [f"{n_blank:,} blank"] * (n_blank > 0))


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


def _is_by_a_model(table: Table, place: int) -> bool:
    return bool(BY_A_MODEL.search(_words(table.names[place])))


def _is_partly_filled(cells: Sequence[Any]) -> bool:
    classes = _classes(cells)
    return classes.total() < len(cells) or not classes.keys().isdisjoint({"-1", *MISSING})


def _named_like_labels(table: Table, taken: set[int]) -> list[list[int]]:
    """Return the columns with each kind of telling name, the most telling kind first."""
    free = [p for p in range(len(table.names)) if p not in taken and not _is_by_a_model(table, p)]
    named = ([p for p in free if names.fullmatch(identity(table.names[p]))] for names in TELLING)
    return [[place for place in places if _classes(table.columns[place])] for places in named]


def _valued_like_labels(table: Table, taken: set[int]) -> list[int]:
    return [
        place
        for place in _candidates(table, taken, or_sparse=True)
        if not _is_bookkeeping(table, place)
        and not holds_text(table.names[place], table.columns[place])
    ]


def _blank_labels(table: Table, taken: set[int]) -> list[int]:
    """Return the columns called `label` in which nobody has begun to label."""
    free = (place for place in table.matches("label") if place not in taken)
    return [place for place in free if not any(map(tidy, table.columns[place]))]


def likeliest_labels(table: Table, taken: set[int]) -> list[int]:
    """Return the columns with the most telling name, or else those whose values could be labels."""
    for places in _named_like_labels(table, taken):
        if places:
            return places
    return _blank_labels(table, taken) or _valued_like_labels(table, taken)


def possible_labels(table: Table, taken: set[int]) -> list[int]:
    """Return every column that could hold the labels, the likeliest first."""
    named = [place for places in _named_like_labels(table, taken) for place in places]
    found = [*(named or _blank_labels(table, taken)), *_valued_like_labels(table, taken)]
    return list(dict.fromkeys(found)) or _candidates(table, taken)


def sure_label(table: Table, taken: set[int], *, has_rows_to_label: bool) -> int:
    """Return the column of labels, or ask where more than one could be it.

    With `has_rows_to_label`, that column is expected to have blanks.
    """
    likeliest, possible = likeliest_labels(table, taken), possible_labels(table, taken)
    if len(likeliest) != 1 or _is_by_a_model(table, likeliest[0]):
        raise which_label(table, possible)
    best = likeliest[0]
    name, has_blanks = identity(table.names[best]), _is_partly_filled(table.columns[best])
    rivals = [place for place in possible[1:] if _is_a_rival(table, place, best)]
    lacks_blanks = has_rows_to_label and not has_blanks
    if lacks_blanks:  # then any column with blanks is likelier, whatever its name
        rivals += [
            p
            for p in _candidates(table, taken)
            if p not in possible and _is_partly_filled(table.columns[p])
        ]
    with_blanks = [place for place in rivals if _is_partly_filled(table.columns[place])]
    if name == "label":
        rivals = with_blanks if lacks_blanks else []
    elif has_rows_to_label and has_blanks:
        rivals = with_blanks
    is_telling = any(names.fullmatch(name) for names in TELLING)
    if rivals or (lacks_blanks and not is_telling):
        raise which_label(table, [best, *rivals])
    return best


def _is_a_rival(table: Table, place: int, best: int) -> bool:
    """A model's guesses are none, nor the same labels in other words, nor a table's measurements."""
    cells = table.columns[place]
    if _is_by_a_model(table, place):
        return False
    pairs = set(zip(map(str, cells), map(str, table.columns[best]), strict=True))
    if is_one_to_one(pairs):
        return False
    is_measured = holds_numbers(cells) and _classes(cells).total() == len(cells)
    return not is_measured or any(map(holds_text, table.names, table.columns))
