"""A folder for each class, with a file for each document.

There may be several such trees, one for each official part or for each view:

    spam/1.txt          train/spam/1.txt        page/course/1.html
    ham/2.txt           test/spam/2.txt         links/course/1.html
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

from cotrain_core.common.errors import InputError
from cotrain_core.common.labels import normalised
from cotrain_core.common.notes import Note
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.official_splits import part_in_path
from cotrain_corpus.readers.files import Files, reading
from cotrain_corpus.tables.table import Table

Levels: TypeAlias = tuple[str, ...]  # a path, as its folders and then the file's name

UNLABELLED_FOLDERS = ("unlabelled", "unlabeled")
PART_FOLDER = re.compile(r"(.*[-_ ])?(train(ing)?|test(ing)?|dev|val|valid(ation)?)")
ONLY_VIEW = "text"


class _Document(NamedTuple):
    """What identifies a row. It is the same in every view."""

    class_folder: str
    path: Levels  # within its view's tree


def read_class_folders(files: Files, dataset: Dataset) -> Table:
    """Return a table with the columns "file" and "label", and a column of text for each view."""
    paths = _below_lone_folders(files)
    are_parts = all(PART_FOLDER.fullmatch(normalised(top)) for top in _top_folders(paths.values()))
    are_views = not are_parts and _trees_share_most_files(paths.values())

    texts: dict[str, dict[_Document, str]] = defaultdict(dict)  # by view
    loose_files = []
    for name, data in files.items():
        path = paths.get(name, ())
        is_in_a_tree = bool(path) and (are_parts or are_views) and not _is_unlabelled(path[0])
        class_level = 1 if is_in_a_tree else 0
        if len(path) <= class_level + 1:
            loose_files.append(name)
            continue
        if are_views:
            view, document = path[0], _Document(path[1], path[1:])
        else:
            view, document = ONLY_VIEW, _Document(path[class_level], path)
        with reading(name, "text"):
            texts[view][document] = decode(data, dataset.encoding)
    if {"file", "label"} & texts.keys():
        raise InputError('a view\'s folder may not be called "file" or "label". Rename it.')

    documents = sorted(
        set().union(*texts.values()),
        key=lambda document: (normalised(document.class_folder), document),
    )
    table = _table_of_documents(documents, texts)
    if loose_files:
        message = f"Files in no class folder are passed over: {len(loose_files):,}, such as {loose_files[0]}."
        table.notes.append(Note("skipped-files", message))
    if are_views:
        table.inferred_keys["views"] = {view: view for view in texts}
        table.notes += _notes_on_views(texts, len(documents))
    else:
        table.inferred_keys["text"] = ONLY_VIEW
    if are_parts:
        table.parts = [part_in_path(document.path[0]) for document in documents]
    return table


def _table_of_documents(
    documents: list[_Document], texts: dict[str, dict[_Document, str]]
) -> Table:
    file_names = ["/".join(document.path) for document in documents]
    labels = [None if _is_unlabelled(folder) else folder for folder, _ in documents]
    views = [[view.get(document, "") for document in documents] for view in texts.values()]
    return Table(
        ["file", "label", *texts],
        [file_names, labels, *views],
        file_names,
        inferred_keys={"label": "label"},
    )


def _notes_on_views(texts: dict[str, dict[_Document, str]], n_documents: int) -> list[Note]:
    message = (
        f"The trees {', '.join(texts)} hold the same file names, so each is a view. If they are "
        "classes instead, move their files up out of the subfolders."
    )
    notes = [Note("folders-as-views", message)]
    for view, documents in texts.items():
        if n_missing := n_documents - len(documents):
            message = f"{view} lacks {n_missing:,} documents, which are empty in that view."
            notes.append(Note("missing-documents", message))
    return notes


def _below_lone_folders(files: Files) -> dict[str, Levels]:
    """Return each file's path from the first level that has several folders, by the file's name.

    Files that lie above that level, or directly on it, are left out.
    """
    paths = {name: tuple(name.split("/")) for name in files}
    while True:
        paths = {name: path for name, path in paths.items() if len(path) > 1}
        tops = _top_folders(paths.values())
        if not tops:
            raise InputError(
                "dataset.source: it has no class folders. Put each class's files in a folder of its name."
            )
        if len(tops) > 1:
            return paths
        paths = {name: path[1:] if path[0] in tops else path for name, path in paths.items()}


def _top_folders(paths: Collection[Levels]) -> set[str]:
    return {path[0] for path in paths if not _is_unlabelled(path[0])}


def _trees_share_most_files(paths: Collection[Levels]) -> bool:
    """Return True if most files have the same class folder and name in another top folder."""
    counts = Counter(path[1:] for path in paths if len(path) > 2)
    return sum(count for count in counts.values() if count > 1) > len(paths) / 2


def _is_unlabelled(folder: str) -> bool:
    return normalised(folder) in UNLABELLED_FOLDERS
