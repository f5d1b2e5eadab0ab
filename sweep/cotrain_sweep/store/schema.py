"""The tables of a store. After a release, changing a column needs a new format and a migration."""

from collections.abc import Iterable

import pyarrow as pa

from cotrain_core.methods import axes

FORMAT_VERSION = 2
TEXT, COUNT, REAL, FLAG = pa.string(), pa.int32(), pa.float64(), pa.bool_()
TYPES = {"text": TEXT, "component": TEXT, "count": COUNT, "pair": REAL, "flag": FLAG}


def _columns(kind: pa.DataType, names: str) -> list[pa.Field]:
    return [pa.field(name, kind) for name in names.split()]


def _of_axes(own: Iterable[axes.Axis]) -> list[pa.Field]:
    return [pa.field(name, TYPES[axis.column]) for axis in own for name in axis.columns]


SETTING_COLUMNS = [
    *_columns(TEXT, "partition_id corpus_id dataset origin"),
    *_columns(COUNT, "n_classes"),
    *_of_axes([axes.SEED, *axes.PARTITION, *axes.METHOD]),
    *_columns(TEXT, "method_version"),
]
READING_COLUMNS = _of_axes(axes.READING)
ACCURACIES = _columns(REAL, "accuracy balanced_accuracy macro_f1 accuracy_1 accuracy_2")
ON_VALIDATION = [pa.field(f"validation_{column.name}", REAL) for column in ACCURACIES[:3]]

RUNS = pa.schema(
    [
        *_columns(TEXT, "run_id fit_id"),
        *SETTING_COLUMNS,
        *READING_COLUMNS,
        *_columns(COUNT, "iterations"),
        *_columns(TEXT, "stop_reason"),
        *ACCURACIES,
        *_columns(REAL, "ca seconds"),
        *ON_VALIDATION,
    ]
)
ITERATIONS = pa.schema(
    [
        *_columns(TEXT, "fit_id"),
        *_columns(COUNT, "iteration n_labelled"),
        *ACCURACIES,
        *_columns(REAL, "both_wrong disagreement disagreement_unlabelled pseudo_label_accuracy"),
        *ON_VALIDATION,
    ]
)
CA = pa.schema(
    [
        *_columns(TEXT, "fit_id"),
        *_columns(COUNT, "iteration member_1 member_2"),
        *_columns(TEXT, "measured_on scale"),
        *_columns(REAL, "alpha1 alpha2 margin_alpha1 margin_alpha2"),
        *_columns(COUNT, "n n_cc n_cu n_uc n_uu n_c1 n_u1 n_c2 n_u2"),
        *_columns(REAL, "ca"),
    ]
)
BASELINES = pa.schema(_columns(TEXT, "run_id role baseline_run_id"))
MEASURES = pa.schema(
    [
        *_columns(TEXT, "fit_id"),
        *_columns(COUNT, "iteration"),
        *_columns(TEXT, "measure measure_params"),
        *_columns(COUNT, "measure_version"),
        *_columns(TEXT, "measured_on"),
        *_columns(FLAG, "needs_labels"),
        *_columns(REAL, "value"),
    ]
)
ERRORS = pa.schema(
    [
        *_columns(TEXT, "fit_id"),
        *SETTING_COLUMNS,
        *_columns(COUNT, "n_runs"),
        *_columns(TEXT, "attempt error traceback"),
    ]
)
TABLES = {
    "runs": RUNS,
    "iterations": ITERATIONS,
    "ca": CA,
    "baselines": BASELINES,
    "measures": MEASURES,
    "errors": ERRORS,
}
# The columns in which no two rows of a table agree
KEYS = {
    "runs": ["run_id"],
    "iterations": ["fit_id", "iteration"],
    "ca": CA.names[: CA.names.index("n")],
    "baselines": ["run_id", "role"],
    "measures": MEASURES.names[: MEASURES.names.index("needs_labels")],
    "errors": ["fit_id", "attempt"],
}


def up_to_date(rows: pa.Table, table: str, columns: list[str] | None = None) -> pa.Table:
    """Rows of any format, in today's columns. A newer axis has the value that ids leave out."""
    for column in TABLES[table]:
        if column.name not in rows.column_names and (not columns or column.name in columns):
            value = axes.AXES[column.name].neutral if column.name in axes.AXES else None
            rows = rows.append_column(column, pa.repeat(pa.scalar(value, column.type), len(rows)))
    return rows.select(columns or TABLES[table].names)
