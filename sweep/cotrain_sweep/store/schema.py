"""The tables of a store. After a release, changing a column needs a new format and a migration."""

from collections.abc import Iterable

import pyarrow as pa

from cotrain_core.common.metrics import METRICS
from cotrain_core.methods import axes

FORMAT_VERSION = 3
TEXT, COUNT, REAL, FLAG = pa.string(), pa.int32(), pa.float64(), pa.bool_()
# Parquet calls the item of a list "element".
TEXTS, COUNTS = pa.list_(pa.field("element", TEXT)), pa.list_(pa.field("element", COUNT))
# The stored type of each kind of axis
AXIS_TYPES = {"text": TEXT, "component": TEXT, "count": COUNT, "pair": REAL, "flag": FLAG}


def _columns(data_type: pa.DataType, names: str) -> list[pa.Field]:
    """Return a column of this type for each of the names, which are separated by spaces."""
    return [pa.field(name, data_type) for name in names.split()]


def _axis_columns(stored_axes: Iterable[axes.Axis]) -> list[pa.Field]:
    return [
        pa.field(name, AXIS_TYPES[axis.column]) for axis in stored_axes for name in axis.columns
    ]


# The settings of a fit. The runs of one fit differ only in the READING_COLUMNS.
SETTING_COLUMNS = [
    *_columns(TEXT, "partition_id corpus_id dataset origin"),
    *_columns(COUNT, "n_classes"),
    *_axis_columns([axes.SEED, *axes.PARTITION, *axes.METHOD]),
    *_columns(TEXT, "method_version"),
]
READING_COLUMNS = _axis_columns(axes.READING)
ACCURACIES = [pa.field(name, REAL) for name in (*METRICS, "accuracy_1", "accuracy_2")]
ON_VALIDATION = [pa.field(f"validation_{metric}", REAL) for metric in METRICS]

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
        *_columns(REAL, "largest_class_share majority_share"),
        *_columns(COUNT, "test_classes"),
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
PARTITIONS = pa.schema(
    [
        *_columns(TEXT, "partition_id corpus_id"),
        *_columns(COUNTS, "labelled_rows unlabelled_rows validation_rows test_rows"),
        *_columns(TEXTS, "test_labels"),
    ]
)
PREDICTIONS = pa.schema(
    [*_columns(TEXT, "fit_id"), *_columns(COUNT, "k"), *_columns(TEXTS, "predicted")]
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
    "partitions": PARTITIONS,
    "predictions": PREDICTIONS,
    "errors": ERRORS,
}
# The columns that together identify a row of each table
KEYS = {
    "runs": ["run_id"],
    "iterations": ["fit_id", "iteration"],
    "ca": CA.names[: CA.names.index("n")],
    "baselines": ["run_id", "role"],
    "measures": MEASURES.names[: MEASURES.names.index("needs_labels")],
    "partitions": ["partition_id"],
    "predictions": ["fit_id", "k"],
    "errors": ["fit_id", "attempt"],
}


def upgrade_columns(rows: pa.Table, table: str, columns: list[str] | None = None) -> pa.Table:
    """Return rows of any format with the table's present columns, or with those in `columns`.

    An axis that is newer than the rows gets its neutral value, and any other missing column is null.
    """
    for column in TABLES[table]:
        if column.name not in rows.column_names and (not columns or column.name in columns):
            value = axes.AXES[column.name].neutral if column.name in axes.AXES else None
            rows = rows.append_column(column, pa.repeat(pa.scalar(value, column.type), len(rows)))
    return rows.select(columns or TABLES[table].names)
