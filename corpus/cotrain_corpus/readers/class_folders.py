"""A folder for each class with a file for each document; or one such tree for each view."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.labels import identity
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import part_in
from cotrain_corpus.tables.table import Table

Paths: TypeAlias = dict[str, tuple[str, ...]]  # each file's name, and its path below the tree's top
UNLABELLED = ("unlabelled", "unlabeled")
PART_OF_A_WHOLE = re.compile(r"(.*[-_ ])?(train(ing)?|test(ing)?|dev|val|valid(ation)?)")


def read_class_folders(files: Mapping[str, bytes], dataset: Dataset) -> Table:
    paths, notes = _below_the_top(files), []
    tops = sorted({path[0] for path in paths.values() if not _is_unlabelled(path[0])})
    are_parts = all(PART_OF_A_WHOLE.fullmatch(identity(top)) for top in tops)
    below = Counter(path[1:] for path in paths.values() if len(path) > 2)
    are_views = not are_parts and 2 * sum(n for n in below.values() if n > 1) > len(paths)

    texts: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)  # by view, then class and path
    for name, path in paths.items():
        in_tree = (are_parts or are_views) and not _is_unlabelled(path[0])
        if len(path) > 1 + in_tree:
            document = (path[1], *path[2:]) if are_views else (path[in_tree], *path)
            with located(name):
                texts[path[0] if are_views else "text"][document] = decode(
                    files[name], dataset.encoding
                )
    if n_loose := len(files) - sum(map(len, texts.values())):
        example = next(n for n in files if len(paths.get(n, ())) < 2 + (are_parts or are_views))
        notes.append(
            Note(
                "skipped-files",
                f"Files in no class folder are passed over: {n_loose:,}, such as {example}.",
            )
        )
    if {"file", "label"} & texts.keys():
        raise InputError('a view\'s folder may not be called "file" or "label". Rename it.')

    rows = sorted(set().union(*texts.values()), key=lambda row: (identity(row[0]), row))
    if are_views:
        notes.append(
            Note(
                "folders-as-views",
                f"The trees {', '.join(texts)} hold the same file names, so each is a view. If they are "
                "classes instead, move their files up out of the subfolders.",
            )
        )
        notes += [
            Note(
                "missing-documents",
                f"{view} lacks {len(rows) - len(own):,} documents, which are empty in that view.",
            )
            for view, own in texts.items()
            if len(own) < len(rows)
        ]
    places = ["/".join(row if are_views else row[1:]) for row in rows]
    columns: list[Sequence[Any]] = [places, [None if _is_unlabelled(r[0]) else r[0] for r in rows]]
    columns += [[own.get(row, "") for row in rows] for own in texts.values()]
    roles = {"views": {view: view for view in texts}} if are_views else {"text": "text"}
    parts = [part_in(row[1]) for row in rows] if are_parts else []
    return Table(
        ["file", "label", *texts], columns, places, notes, {"label": "label", **roles}, parts
    )


def _is_unlabelled(folder: str) -> bool:
    return identity(folder) in UNLABELLED


def _below_the_top(files: Mapping[str, bytes]) -> Paths:
    """Go down through folders that stand alone. Files left behind on the way are in no class."""
    paths = {name: tuple(name.split("/")) for name in files}
    while True:
        paths = {name: path for name, path in paths.items() if len(path) > 1}
        tops = {path[0] for path in paths.values() if not _is_unlabelled(path[0])}
        if not tops:
            raise InputError(
                "it has no class folders. Put each class's files in a folder of its name."
            )
        if len(tops) > 1:
            return paths
        paths = {name: path[path[0] in tops :] for name, path in paths.items()}
