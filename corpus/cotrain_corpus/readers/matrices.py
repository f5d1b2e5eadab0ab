"""Matrices with labels: svmlight, .npz and MATLAB files, and those handed over in Python."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.labels import identity, unify
from cotrain_core.common.notes import Note
from cotrain_corpus import limits
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import part_in
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers.files import check_zip

LABEL_ARRAYS = ("y", "label", "labels", "truelabel", "truth", "gt", "gnd", "target")


def read_svmlight(files: Mapping[str, bytes], dataset: Dataset) -> RawData:
    from sklearn.datasets import load_svmlight_file

    texts = {name: decode(data, dataset.encoding) for name, data in files.items()}
    X, y = load_svmlight_file(io.BytesIO("\n".join(texts.values()).encode()))
    parts = [
        part_in(name)
        for name, text in texts.items()
        for line in text.split("\n")
        if line.partition("#")[0].strip()
    ]
    if dataset.unlabelled_mark is None and set(y) == {-1, 0, 1}:
        raw = from_arrays(X, y, dataset.model_copy(update={"unlabelled_mark": [0]}))
        note = Note(
            "guessed-unlabelled-mark",
            "As in SVM-light, 0 means unlabelled. If it is a class, set unlabelled_mark = [].",
        )
        return replace(raw, notes=[note], parts=parts)
    return replace(from_arrays(X, y, dataset), parts=parts)


def read_npz(data: bytes, dataset: Dataset) -> RawData:
    check_zip(data)
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    if {"data", "indices", "indptr", "format"} <= arrays.keys():  # scipy.sparse.save_npz's
        parts = ("data", "indices", "indptr", "format", "shape", "_is_array")
        arrays = {name: array for name, array in arrays.items() if name not in parts}
        arrays["X"] = sparse.load_npz(io.BytesIO(data))
        arrays["X"].check_format()
    return _from_named(arrays, dataset)


def read_mat(data: bytes, dataset: Dataset) -> RawData:
    arrays = {}
    for name, value in loadmat(io.BytesIO(data)).items():
        if name.startswith("__"):
            continue
        cells = list(value.ravel()) if value.dtype == object else None
        if cells is None:
            arrays[name] = value
        elif all(cell.size == 1 for cell in cells):  # a cell of names
            arrays[name] = np.array([cell.item() for cell in cells])
        elif all(1 in cell.shape and np.array_equal(cell, cells[0]) for cell in cells):
            arrays[name] = cells[0]  # the labels, once for each view
        else:
            arrays |= {f"{name}{number}": cell for number, cell in enumerate(cells, 1)}
    return _from_named(arrays, dataset)


def _from_named(arrays: dict[str, Any], dataset: Dataset) -> RawData:
    def named(name: Any, key: str) -> Any:
        if name not in arrays:
            raise InputError(
                f'dataset.{key}: there is no array "{name}". {suggestion(str(name), arrays)}'
            )
        return arrays[name]

    label = dataset.label or next((name for name in arrays if identity(name) in LABEL_ARRAYS), None)
    if label is None:
        raise InputError(
            f"dataset.label is missing. Name the array of labels: {', '.join(arrays)}?"
        )
    y = named(label, "label")
    n_rows = max(y.shape, default=0)
    if dataset.views:
        views = {view: named(array, "views") for view, array in dataset.views.items()}
    else:
        views = {
            n: a
            for n, a in arrays.items()
            if n != label and a.ndim == 2 and n_rows in a.shape and 1 not in a.shape
        }
    # MATLAB users often keep an example in each column.
    turned = {
        n: X.T if X.shape[0] != n_rows and X.shape[-1] == n_rows else X for n, X in views.items()
    }
    return from_arrays(turned, y, dataset)


def from_arrays(views: Any, y: Any, dataset: Dataset) -> RawData:
    """`views` is one view, a list of matrices or a dict. A view is a matrix or a list of texts."""
    if not isinstance(views, Mapping):
        several = isinstance(views, list | tuple) and all(
            len(getattr(v, "shape", ())) == 2 for v in views
        )
        views = {f"view{n}": view for n, view in enumerate(views, 1)} if several else {"all": views}
    y = np.squeeze(np.asarray(y, dtype=object))
    if y.ndim != 1 or not views:
        raise InputError(
            f"expected views and one label for each row, got {len(views)} views and labels of shape {y.shape}."
        )
    labels = unify(y.tolist(), dataset.unlabelled_mark or ())
    notes = []
    if dataset.unlabelled_mark is None and "-1" in labels and len(set(labels) - {None}) > 2:
        labels = unify(labels, [-1])
        notes.append(
            Note(
                "guessed-unlabelled-mark",
                "As in scikit-learn, -1 means unlabelled. If it is a class, set unlabelled_mark = [].",
            )
        )
    checked = {str(name): _checked(str(name), view, len(y)) for name, view in views.items()}
    return RawData(checked, labels, notes=notes)


def _checked(name: str, view: Any, n_rows: int) -> Any:
    if (
        not sparse.issparse(view)
        and len(view) == n_rows
        and len(getattr(view, "shape", ())) < 2
        and all(isinstance(row, str) for row in view)
    ):
        return list(map(str, view))
    try:
        X = (
            sparse.csr_array(view, dtype=float)
            if sparse.issparse(view)
            else np.asarray(
                view, dtype=np.float32 if getattr(view, "dtype", None) == "f4" else float
            )
        )
    except (TypeError, ValueError):
        raise InputError(
            f'the view "{name}" must hold numbers, or one text for each row.'
        ) from None
    if X.ndim != 2 or X.shape[0] != n_rows or not X.shape[1]:
        raise InputError(
            f'the view "{name}" has the shape {X.shape}, but there are {n_rows:,} labels.'
        )
    if X.shape[1] > limits.MAX_FEATURES:
        raise InputError(
            f'the view "{name}" has more than {limits.MAX_FEATURES:,} features, the limit.'
        )
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise InputError(f'the view "{name}" has missing or infinite values. Fill them in.')
    return X
