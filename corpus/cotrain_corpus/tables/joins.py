"""Lines up the rows of another file, which a view names as its `source`, with the main table's."""

from collections.abc import Sequence

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised
from cotrain_corpus.tables.table import ARRAY_COLUMN, Table


def matching_rows(main: Table, other: Table, id_column: str | int | None) -> Sequence[int]:
    """Return, for each row of `main`, its row in `other`.

    Rows are matched by `id_column`, the block's key `id`. Without it, and for a bare array of
    vectors, they are matched by their order.

    Raises:
        InputError: Unless each row of either table has exactly one partner.
    """
    is_array = other.names == [ARRAY_COLUMN]
    if id_column is not None and not is_array:
        return _match_by_id(main, other, id_column)
    if main.matches("id") and other.matches("id"):
        raise InputError('both files have an id column. Set dataset.id = "id" to join them by it.')
    if other.n_rows != main.n_rows:
        advice = "" if is_array else " Set dataset.id to the column that joins them."
        raise InputError(
            f"it has {other.n_rows:,} rows, and dataset.source has {main.n_rows:,}.{advice}"
        )
    return range(main.n_rows)


def _match_by_id(main: Table, other: Table, id_column: str | int) -> list[int]:
    main_rows, other_rows = _rows_by_id(main, id_column), _rows_by_id(other, id_column)
    if unmatched := main_rows.keys() ^ other_rows.keys():
        raise InputError(
            f'dataset.id: {len(unmatched):,} ids, such as "{min(unmatched)}", are in only one of this '
            "file and dataset.source. Add or remove those rows."
        )
    return [other_rows[row_id] for row_id in main_rows]


def _rows_by_id(table: Table, id_column: str | int) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, row_id in enumerate(map(normalised, table.columns[table.find(id_column, "id")])):
        if row_id in rows:
            raise InputError(
                f'dataset.id: "{row_id}" is at both {table.place(rows[row_id])} and {table.place(row)}. '
                "Ids must be unique."
            )
        rows[row_id] = row
    return rows
