"""Guesses which columns of a table hold the text, the measurements, an embedding or train/test marks.

The views are all the columns of text; or, if there are none, all the columns of numbers together;
or else the columns of vectors. Ids, row numbers and leaks are never part of a guessed view.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cotrain_core.arrays import Bools
from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised, tidy
from cotrain_core.features.corpus import TEST, TRAIN
from cotrain_corpus.class_names import question_with_flags
from cotrain_corpus.dataset import TEXT_NAMES, Dataset
from cotrain_corpus.official_splits import parts_in_column
from cotrain_corpus.tables.label_exports import holds_records
from cotrain_corpus.tables.leaks import POSSIBLE_LEAK_REASON, find_leaks
from cotrain_corpus.tables.numbers import (
    MISSING_VALUES,
    evenly_spaced,
    holds_numbers,
    holds_vectors,
    read_vectors,
)
from cotrain_corpus.tables.table import Table

ID_NAME = re.compile(
    r"""
    (?i:
        (?:)                                     # no name at all
        | index | row | no\.? | nr\.?            # row numbers
        | unnamed:[ ]\d+ | __index_level_\d+__   # pandas' names for its index
        | (.*[ _])?id                            # "id" and "user_id"
    )
    | .*[a-z]I[dD]                               # "userId"
    """,
    re.VERBOSE,
)
# A character of a script without spaces: Thai, Lao, Myanmar, Khmer, kana and Han
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
WORD = re.compile(r"[^\W\d_]\S+")

MIN_WORDS_PER_TEXT = 2.5  # on average
MIN_ROWS_PER_CATEGORY = 4  # values that repeat this often on average are categories, and no text
MAX_FILLER_LENGTH = 20
MIN_ROWS_FOR_A_PATTERN = 10  # in fewer rows, numbers may count up or follow a class by chance
MIN_EMBEDDING_LENGTH = 16  # shorter vectors are more likely positions or scores
MIN_UNSPACED_SHARE = 0.3  # of the characters, for a text to be cut into character n-grams


def _sample(cells: Sequence[Any]) -> list[str]:
    """Return a few hundred of a column's values as texts, or none if it holds vectors or records."""
    if holds_vectors(cells) or holds_records(cells):
        return []
    return [text for text in map(tidy, evenly_spaced(cells, 300)) if text]


def _are_categories(sample: Sequence[str]) -> bool:
    return len(sample) >= MIN_ROWS_PER_CATEGORY * len(set(sample))


def has_content(text: str) -> bool:
    """Return False for a blank, and for a filler such as "-" or "n/a"."""
    text = text.strip()
    return len(text) > MAX_FILLER_LENGTH or normalised(text).strip("-–—_.?* ") not in MISSING_VALUES


def holds_text(name: str, cells: Sequence[Any]) -> bool:
    """Return True if a column is named like text, or its values have several words and seldom repeat."""
    sample = _sample(cells)
    if not sample or holds_numbers(cells):
        return False
    if normalised(name) in TEXT_NAMES:
        return True
    # In a script without spaces, a word has about two characters.
    n_words = sum(len(WORD.findall(text)) + len(UNSPACED.findall(text)) / 2 for text in sample)
    return n_words > MIN_WORDS_PER_TEXT * len(sample) and not _are_categories(sample)


def holds_row_numbers(cells: Sequence[Any]) -> bool:
    """Return True for row numbers, from 0 or 1. In a file that is sorted by class they tell the label."""
    first = tidy(cells[0])
    if first not in ("0", "1") or len(cells) < MIN_ROWS_FOR_A_PATTERN:
        return False
    return all(tidy(cell) == str(number) for number, cell in enumerate(cells, int(first)))


def repeats_labels(
    cells: Sequence[Any],
    labels: Sequence[str | None],
    rows: Sequence[int] | None = None,
    *,
    or_as_numbers: bool = True,
) -> bool:
    """Return True if a column is a copy of the labels, on all the rows that have one.

    Args:
        cells: The column.
        labels: Each row's label, or None.
        rows: For each label, its row in the column. By default they are in the same order.
        or_as_numbers: Also return True for a column that has a number of its own for each class.
    """
    if holds_vectors(cells):
        return False
    if rows is None:
        rows = range(len(labels))
    value_by_class: dict[str, str] = {}
    n_labelled = 0
    for row, label in zip(rows, labels, strict=True):
        if label is None:
            continue
        n_labelled += 1
        value = normalised(cells[row])
        if value_by_class.setdefault(label, value) != value:
            return False

    n_classes = len(value_by_class)
    if n_classes < 2 or n_labelled < 2 * n_classes:
        return False
    if all(normalised(label) == value for label, value in value_by_class.items()):
        return True
    return (
        or_as_numbers
        and len(set(value_by_class.values())) == n_classes
        and n_labelled >= MIN_ROWS_FOR_A_PATTERN * n_classes
        and holds_numbers(cells)
    )


def guess_part(table: Table) -> int | None:
    """Return the first column that only says train, test and the like, if there is one."""
    for column, cells in enumerate(table.columns):
        sampled_parts = parts_in_column(_sample(cells))
        only_names_parts = bool(sampled_parts) and None not in sampled_parts
        if only_names_parts and {TRAIN, TEST} <= set(parts_in_column(cells)):
            return column
    return None


def guess_embedding(table: Table) -> str | int | None:
    """Return the reference of the first column that holds an embedding for every row, if any does."""
    for column in _vector_columns(table, set()):
        with suppress(InputError):
            vectors = read_vectors(table, column)
            is_one_hot = len(np.unique(vectors[:100])) <= 2
            if vectors.shape[1] >= MIN_EMBEDDING_LENGTH and not is_one_hot:
                return table.reference(column)
    return None


def _vector_columns(table: Table, taken: set[int]) -> list[int]:
    """Return the columns with lists of floats. Lists of whole numbers are more likely tokens."""
    columns = []
    for column, cells in enumerate(table.columns):
        if column not in taken and holds_vectors(cells):
            first_vector = next(cell for cell in cells if cell is not None)
            if any(isinstance(value, float | np.floating) for value in first_vector):
                columns.append(column)
    return columns


def _feature_candidates(table: Table, taken: set[int]) -> list[int]:
    """Return the columns that are not taken, hold plain values, and are neither ids nor row numbers."""
    return [
        column
        for column, (name, cells) in enumerate(zip(table.names, table.columns, strict=True))
        if column not in taken
        and not ID_NAME.fullmatch(tidy(name))
        and _sample(cells)
        and not holds_row_numbers(cells)
    ]


def _text_columns(table: Table, columns: Sequence[int]) -> list[int]:
    return [column for column in columns if holds_text(table.names[column], table.columns[column])]


def _numeric_columns(table: Table, columns: Sequence[int]) -> list[int]:
    return [column for column in columns if holds_numbers(table.columns[column])]


def leaking_columns(table: Table, taken: set[int], is_labelled: Bools) -> list[int]:
    """Return the columns that a guessed view must leave out, as they were filled in while labelling.

    Raises:
        Question: If only the user can tell whether a column was.
    """
    candidates = _feature_candidates(table, taken)
    texts, numbers = _text_columns(table, candidates), _numeric_columns(table, candidates)
    leaks = find_leaks({column: table.columns[column] for column in texts + numbers}, is_labelled)

    # As long as a text is left, numbers are not used, and so it does not matter whether they leak.
    uses_text = any(column not in leaks.sure for column in texts)
    dropped = [column for column in leaks.sure if column in texts or not uses_text]
    used = [column for column in (texts if uses_text else numbers) if column not in leaks.sure]
    doubtful = [column for column in used if column in leaks.possible]
    # If every column is in doubt, there is no safer choice to offer: the labelled rows may simply
    # differ from the others.
    if not doubtful or doubtful == used:
        return dropped

    def keys_for(columns: Sequence[int]) -> dict[str, Any]:
        references = list(map(table.reference, columns))
        return {"text": references} if uses_text else {"views": {"all": references}}

    names = ", ".join(f'"{table.names[column]}"' for column in doubtful)
    raise question_with_flags(
        f"{names} {POSSIBLE_LEAK_REASON}. Was it filled in while labelling?",
        {
            "it was: leave it out": keys_for([column for column in used if column not in doubtful]),
            "it was there before: use it": keys_for(used),
        },
    )


def guess_views(table: Table, taken: set[int]) -> dict[str, Any]:
    """Return the key `text` or `views`, as a spec would give it, from the columns not in `taken`."""
    candidates = _feature_candidates(table, taken)
    if texts := _text_columns(table, candidates):
        return _keys_for_texts(table, _prefer_top_level(table, texts))

    _check_text_is_filled(table)
    candidates = _prefer_top_level(table, candidates)
    if numbers := _numeric_columns(table, candidates):
        return _keys_for_numbers(table, numbers)
    if vectors := _vector_columns(table, taken):
        return _keys_for_separate_views(table, vectors)
    if not candidates:
        raise InputError("no column holds text or numbers. Set dataset.text, or dataset.separator.")

    # What is left are categories, and texts of a word or two.
    short_texts = [
        column for column in candidates if not _are_categories(_sample(table.columns[column]))
    ]
    if not short_texts and len(candidates) > 1:
        raise InputError(
            f"{', '.join(table.names[column] for column in candidates[:8])} hold categories (nominal "
            "values), which cannot be features. Give each category a column of 0 and 1."
        )
    return {"text": table.reference((short_texts or candidates)[-1])}


def _prefer_top_level(table: Table, columns: list[int]) -> list[int]:
    """Prefer the file's own columns to nested fields, which are mostly data about the row."""
    return [column for column in columns if column < table.n_stored] or columns


def _check_text_is_filled(table: Table) -> None:
    for name, cells in zip(table.names, table.columns, strict=True):
        if normalised(name) == "text" and not any(map(tidy, cells)):
            raise InputError(
                f'every text in "{name}" is empty. Name the column of texts in dataset.text.'
            )


def _keys_for_texts(table: Table, columns: list[int]) -> dict[str, Any]:
    if len(columns) == 1:
        return {"text": table.reference(columns[0])}
    return _keys_for_separate_views(table, columns)


def _keys_for_separate_views(table: Table, columns: list[int]) -> dict[str, Any]:
    return {"views": {str(reference): reference for reference in map(table.reference, columns)}}


def _keys_for_numbers(table: Table, columns: list[int]) -> dict[str, Any]:
    first, last = columns[0], columns[-1]
    if columns == list(range(first, last + 1)):
        return {"views": {"all": {"first": table.reference(first), "last": table.reference(last)}}}
    return {"views": {"all": list(map(table.reference, columns))}}


def guess_preparation(text_views: Sequence[Sequence[str]], dataset: Dataset) -> dict[str, Any]:
    """Return the keys without which these texts would leave few words or none, unless they are set."""
    sample = "".join(text[:500] for texts in text_views for text in _sample(texts))
    keys: dict[str, Any] = {}
    if len(UNSPACED.findall(sample)) > MIN_UNSPACED_SHARE * len(sample):
        keys["characters"] = [1, 2]
    n_rows = len(text_views[0])
    if n_rows < 500:
        keys["min_df"] = 1 if n_rows < 100 else 2
    return {key: value for key, value in keys.items() if key not in dataset.model_fields_set}
