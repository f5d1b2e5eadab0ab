"""The tables of a store. After a release, changing a column needs a new format and a migration."""

from typing import NamedTuple

import pyarrow as pa

FORMAT_VERSION = 1


class Reading(NamedTuple):
    """The axes in which the runs of one fit differ."""

    k: int | None = None
    alpha: tuple[float, float] | None = None
    margin_alpha: tuple[float, float] | None = None
    quantile_alpha: tuple[float, float] | None = None


class StoredFit(NamedTuple):
    readings: tuple[Reading, ...]
    parts: tuple[str, ...]


def _columns(kind: pa.DataType, names: str) -> list[pa.Field]:
    return [pa.field(name, kind) for name in names.split()]


TEXT, COUNT, REAL = pa.string(), pa.int32(), pa.float64()
PARTITION_COLUMNS = [
    *_columns(TEXT, "partition_id corpus_id dataset origin"),
    *_columns(COUNT, "n_classes seed labelled unlabelled test"),
    *_columns(pa.bool_(), "balanced"),
]
METHOD_COLUMNS = [
    *_columns(TEXT, "views"),
    *_columns(TEXT, "algorithm algorithm_params split split_params learner learner_params"),
    *_columns(TEXT, "method_version doc_length quota select"),
    *_columns(COUNT, "m pool"),
]
READING_COLUMNS = [
    *_columns(COUNT, "k"),
    *_columns(REAL, "alpha1 alpha2 margin_alpha1 margin_alpha2 quantile_alpha1 quantile_alpha2"),
]
FINAL_ACCURACIES = _columns(REAL, "accuracy balanced_accuracy macro_f1 accuracy_1 accuracy_2")

RUNS = pa.schema(
    [
        *_columns(TEXT, "run_id fit_id"),
        *PARTITION_COLUMNS,
        *METHOD_COLUMNS,
        *READING_COLUMNS,
        *_columns(COUNT, "iterations"),
        *_columns(TEXT, "stop_reason"),
        *FINAL_ACCURACIES,
        *_columns(REAL, "ca seconds"),
    ]
)
ITERATIONS = pa.schema(
    [
        *_columns(TEXT, "fit_id"),
        *_columns(COUNT, "iteration n_labelled"),
        *FINAL_ACCURACIES,
        *_columns(REAL, "both_wrong disagreement disagreement_unlabelled pseudo_label_accuracy"),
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
ERRORS = pa.schema(
    [
        *_columns(TEXT, "fit_id"),
        *PARTITION_COLUMNS,
        *METHOD_COLUMNS,
        *_columns(COUNT, "n_runs"),
        *_columns(TEXT, "attempt error traceback"),
    ]
)
TABLES = {"runs": RUNS, "iterations": ITERATIONS, "ca": CA, "errors": ERRORS}
