"""Guesses which columns of a table hold the text or the measurements, and which the parts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cotrain_core.arrays import Bools
from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import identity, tidy
from cotrain_core.features.corpus import TEST, TRAIN
from cotrain_corpus.class_names import question_with_flags
from cotrain_corpus.dataset import TEXT_NAMES, Dataset
from cotrain_corpus.official_splits import parts_of
from cotrain_corpus.tables.label_exports import holds_records
from cotrain_corpus.tables.leaks import UNLIKE, find_leaks
from cotrain_corpus.tables.numbers import MISSING, holds_numbers
from cotrain_corpus.tables.table import Table
from cotrain_corpus.tables.vectors import holds_vectors, vectors_in

ID_NAME = re.compile(
    r"(?i:|index|row|no\.?|nr\.?|unnamed: \d+|(.*[ _])?id|__index_level_\d+__)|.*[a-z]I[dD]"
)
NARROWEST_EMBEDDING = 16
# Thai, Lao, Myanmar, Khmer, kana and Han
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def _sample(cells: Sequence[Any]) -> list[str]:
    if holds_vectors(cells) or holds_records(cells):
        return []
    return [text for text in map(tidy, cells[:: max(len(cells) // 300, 1)]) if text]


def has_content(text: str) -> bool:
    """Return False for a blank, and for a filler such as "-" or "n/a"."""
    text = text.strip()
    return len(text) > 20 or identity(text).strip("-–—_.?* ") not in MISSING


def holds_text(name: str, cells: Sequence[Any]) -> bool:
    texts = _sample(cells)
    if not texts or holds_numbers(cells):
        return False
    words = sum(len(re.findall(r"[^\W\d_]\S+", t)) + len(UNSPACED.findall(t)) / 2 for t in texts)
    return identity(name) in TEXT_NAMES or (
        words > 2.5 * len(texts) and len(set(texts)) > len(texts) / 4
    )


def guess_part(table: Table) -> int | None:
    """A column that only says train, test and the like."""
    for place, cells in enumerate(table.columns):
        if (
            (sample := parts_of(_sample(cells)))
            and None not in sample
            and {TRAIN, TEST} <= set(parts_of(cells))
        ):
            return place
    return None


def repeats_labels(
    cells: Sequence[Any],
    labels: Sequence[str | None],
    rows: Sequence[int] | None = None,
    *,
    recoded: bool = True,
) -> bool:
    """Whether a column is a copy of the labels or, if `recoded`, a number for each class.

    `rows` has the column's row for each label.
    """
    if holds_vectors(cells):
        return False
    meaning: dict[str, str] = {}
    n_rows = 0
    for row, label in zip(range(len(labels)) if rows is None else rows, labels, strict=True):
        if label is not None:
            n_rows += 1
            if meaning.setdefault(label, cell := identity(cells[row])) != cell:
                return False
    if len(meaning) < 2 or n_rows < 2 * len(meaning):
        return False
    is_a_code = len(set(meaning.values())) == len(meaning) <= n_rows / 10 and holds_numbers(cells)
    return (recoded and is_a_code) or all(
        identity(label) == cell for label, cell in meaning.items()
    )


def guess_vectors(table: Table, taken: set[int]) -> dict[str, Any]:
    """Each column of embeddings as a view. Lists of whole numbers are more likely tokens."""
    return {
        str(table.reference(place)): table.reference(place)
        for place, cells in enumerate(table.columns)
        if place not in taken
        and holds_vectors(cells)
        and any(isinstance(x, float | np.floating) for x in next(c for c in cells if c is not None))
    }


def guess_embedding(table: Table) -> Any:
    """The first column of vectors that is whole, and wider than a position or a one-hot label."""
    for reference in guess_vectors(table, set()).values():
        with suppress(InputError):
            vectors = vectors_in(table, table.find(reference, "views"))
            if vectors.shape[1] >= NARROWEST_EMBEDDING and len(np.unique(vectors[:100])) > 2:
                return reference
    return None


def _free_columns(table: Table, taken: set[int]) -> list[int]:
    return [
        place
        for place, name in enumerate(table.names)
        if place not in taken
        and not ID_NAME.fullmatch(tidy(name))
        and _sample(table.columns[place])
        and not counts_rows(table.columns[place])
    ]


def counts_rows(cells: Sequence[Any]) -> bool:
    """Return True for row numbers, from 0 or 1. In a file that is sorted by class they tell the label."""
    first = tidy(cells[0])
    numbers = enumerate(cells, int(first)) if first in ("0", "1") and len(cells) >= 10 else None
    return numbers is not None and all(tidy(cell) == str(number) for number, cell in numbers)


def leaking_columns(table: Table, taken: set[int], is_labelled: Bools) -> list[int]:
    """Return the columns of text or numbers that were filled in along with the labels, or ask."""
    free = {place: table.columns[place] for place in _free_columns(table, taken)}
    texts = {p: cells for p, cells in free.items() if holds_text(table.names[p], cells)}
    numbers = {p: cells for p, cells in free.items() if p not in texts and holds_numbers(cells)}
    sure, possible = find_leaks(texts | numbers, is_labelled)
    if texts.keys() - set(sure):  # beside a text, numbers are not used in any case
        sure, possible = (
            [place for place in places if place in texts] for places in (sure, possible)
        )
        usable = [place for place in texts if place not in sure]
    else:
        usable = [place for place in numbers if place not in sure]
    if not possible or len(possible) == len(usable):
        return sure
    without = [table.reference(place) for place in usable if place not in possible]
    names = ", ".join(f'"{table.names[place]}"' for place in possible)
    choices = {
        answer: {"text": columns} if usable[0] in texts else {"views": {"all": columns}}
        for answer, columns in (
            ("it was: leave it out", without),
            ("it was there before: use it", list(map(table.reference, usable))),
        )
    }
    raise question_with_flags(f"{names} {UNLIKE}. Was it filled in while labelling?", choices)


def guess_views(table: Table, taken: set[int]) -> dict[str, Any]:
    """`text` or `views`, as a spec would give them."""
    free = _free_columns(table, taken)
    texts = [place for place in free if holds_text(table.names[place], table.columns[place])]
    if own := [
        place for place in texts if place < table.n_own
    ]:  # nested fields are mostly about the row
        texts = own
    if not texts and any(place < table.n_own for place in free):
        free = [place for place in free if place < table.n_own]
    for name in () if texts else table.names:
        if identity(name) == "text" and not any(map(tidy, table.columns[table.names.index(name)])):
            raise InputError(
                f'every text in "{name}" is empty. Name the column of texts in dataset.text.'
            )
    numbers = [place for place in free if holds_numbers(table.columns[place])]
    if not texts and not numbers and (vectors := guess_vectors(table, taken)):
        return {"views": vectors}
    if not texts and not numbers:
        if len(free) > 1 and all(map(_holds_categories, (table.columns[p] for p in free))):
            raise InputError(
                f"{', '.join(table.names[place] for place in free[:8])} hold categories (nominal "
                "values), which cannot be features. Give each category a column of 0 and 1."
            )
        texts = [place for place in free if not _holds_categories(table.columns[place])][
            -1:
        ] or free
    if len(texts) == 1:
        return {"text": table.reference(texts[0])}
    if texts:
        return {"views": {str(table.reference(place)): table.reference(place) for place in texts}}
    if not numbers:
        raise InputError("no column holds text or numbers. Set dataset.text, or dataset.separator.")
    first, last = map(table.reference, (numbers[0], numbers[-1]))
    is_a_run = numbers[-1] - numbers[0] + 1 == len(numbers)
    return {
        "views": {
            "all": {"first": first, "last": last}
            if is_a_run
            else list(map(table.reference, numbers))
        }
    }


def _holds_categories(cells: Sequence[Any]) -> bool:
    sample = _sample(cells)
    return 4 * len(set(sample)) <= len(sample)


def guess_preparation(views: Sequence[Sequence[str]], dataset: Dataset) -> dict[str, Any]:
    """Settings without which these texts would leave few words or none."""
    sample = "".join(text[:500] for texts in views for text in _sample(texts))
    guessed: dict[str, Any] = {}
    if len(UNSPACED.findall(sample)) > 0.3 * len(sample):
        guessed["characters"] = [1, 2]
    if views and len(views[0]) < 500:
        guessed["min_df"] = 1 if len(views[0]) < 100 else 2
    return {key: value for key, value in guessed.items() if key not in dataset.model_fields_set}
