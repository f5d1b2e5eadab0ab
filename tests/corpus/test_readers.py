import csv
import gzip
import io
import json
import re
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from cotrain import InputError
from cotrain_corpus import limits
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.readers import formats
from cotrain_corpus.sources import load_corpus, load_raw
from cotrain_sweep.spec import read_spec
from making import read_raw as read

ROWS = [
    ("NA", "The café opens at noon, as always"),
    ("spam", 'They said "win a prize"; call now'),
    ("", "Nobody has labelled this one yet"),
    ("NA", "NA"),
    ("spam", "A prize for you\nand one for a friend"),
    ("NA", "See you at the café tomorrow"),
]
LABELS, TEXTS = [label or None for label, _ in ROWS], [text for _, text in ROWS]
HEADER = ("label", "text")
X = np.arange(12.0).reshape(6, 2) % 5
Y = np.array([1, 2, 1, 2, 1, 2])


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


CLEAN = delimited([HEADER, *ROWS])


def saved(folder, content, name="data.csv"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def assert_is_the_clean_data(raw):
    assert (raw.labels, *raw.views.values()) == (LABELS, TEXTS)


AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "semicolons": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs": delimited([HEADER, *ROWS], delimiter="\t"),
    "all quoted": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "single quotes": delimited([HEADER, *ROWS], quotechar="'"),
    "all in single quotes": delimited([HEADER, *ROWS], quotechar="'", quoting=csv.QUOTE_ALL),
    "fenced": f"```csv\n{CLEAN}```\n",
    "fenced in a chat": f"Here, at last, is the data:\n\n```\n{CLEAN}```\n\nAnything else, today?\n",
    "blank rows": delimited([(), HEADER, *ROWS[:2], (), ("", ""), *ROWS[2:], (" ", "")]),
    "trailing columns": delimited([(*row, "", "") for row in (HEADER, *ROWS)]),
    "title": "Messages, as exported today\n\n" + CLEAN,
    "padded title": delimited([("Messages", ""), ("", ""), HEADER, *ROWS]),
    "excel's hint": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "header in capitals": delimited([(" LABEL ", "Text "), *ROWS]),
    "labels in capitals": delimited([HEADER, *ROWS[:5], (" na ", ROWS[5][1])]),
    "header repeated": delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "spacer column": delimited([(label, "", text) for label, text in (HEADER, *ROWS)]),
    "stray remark": delimited(
        [(*row, "check" if row == ROWS[2] else "") for row in (HEADER, *ROWS)]
    ),
    "index of pandas": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
}


@pytest.mark.parametrize("keys", [{}, {"label": "label", "text": "text"}], ids=["guessed", "named"])
@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_an_ordinary_file_gives_the_result_of_the_clean_one(form, keys, tmp_path):
    assert_is_the_clean_data(read(saved(tmp_path, AS_PEOPLE_SAVE_IT[form]), **keys))


@given(
    st.lists(
        st.text("ab ,;\t\"'\n|é", max_size=12).map(lambda text: f"x{text}"), min_size=2, max_size=8
    ),
    st.sampled_from(",;\t"),
)
def test_what_csv_wrote_is_read_back_or_refused_but_never_changed(
    tmp_path_factory, texts, separator
):
    rows = [("ab"[n % 2], text) for n, text in enumerate(texts)]
    path = saved(tmp_path_factory.mktemp("csv"), delimited([HEADER, *rows], delimiter=separator))
    try:
        raw = read(path, label="label", text="text")
    except InputError as error:
        assert "dataset.quote" in str(error)
        raw = read(path, label="label", text="text", quote='"')
    assert raw.views["text"] == texts


def test_every_table_format_gives_the_same_data(tmp_path):
    frame = pd.DataFrame({"label": LABELS, "text": TEXTS})
    frame.to_parquet(tmp_path / "data.parquet")
    book = openpyxl.Workbook()
    for row in [("A title",), (), HEADER, *ROWS]:
        book.active.append([None, *row])
    book.create_sheet("notes").append(["nothing here"])
    book.save(tmp_path / "data.xlsx")
    lines = [
        json.dumps({"Text": text} | ({"label": label} if label else {})) for label, text in ROWS
    ]
    saved(tmp_path, "\n\n".join(lines), "data.jsonl")
    saved(tmp_path, gzip.compress(AS_PEOPLE_SAVE_IT["tabs"].encode()), "data.tsv.gz")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("export/data.csv", CLEAN)
        archive.writestr("__MACOSX/export/._data.csv", "junk")
    for source in (frame, (TEXTS, LABELS), *tmp_path.iterdir()):
        assert_is_the_clean_data(read(source))


def test_a_file_without_a_header_loses_no_row(tmp_path):
    for first in range(len(ROWS)):
        rows = ROWS[first:] + ROWS[:first]
        assert read(saved(tmp_path, delimited(rows))).views["text"] == [text for _, text in rows]
    assert_is_the_clean_data(read(saved(tmp_path, delimited(ROWS)), columns=list(HEADER)))


NUMBERED = [(str(n % 2), f"we have word number {n} here") for n in range(40)]


@pytest.mark.parametrize(
    ("above", "step"), [("Messages,\n,\n", 1), ("sep=,\n", 1), ("sep=,\n", -1)]
)
def test_a_padded_title_is_no_row_of_a_file_without_a_header(above, step, tmp_path):
    raw = read(saved(tmp_path, above + delimited(row[::step] for row in NUMBERED)))
    assert list(zip(raw.labels, raw.views["text"], strict=True)) == NUMBERED


def test_a_first_row_without_its_label_is_no_title(tmp_path):
    raw = read(saved(tmp_path, "Hello,\n" + delimited(row[::-1] for row in NUMBERED)))
    assert (raw.labels[0], raw.views["text"][0]) == (None, "Hello")


@pytest.mark.parametrize(("label", "n_rows"), [("?", 41), ("NaN", 41), ("about 0", 40)])
def test_an_odd_first_label_among_numbers_loses_no_row_in_silence(label, n_rows, tmp_path):
    raw = read(saved(tmp_path, delimited([(label, "we have no word at all"), *NUMBERED])))
    assert len(raw.labels) == n_rows and any("set header =" in note.text for note in raw.notes)


@pytest.mark.parametrize(
    "header", [("What did you think of our service?", "Code"), ("text", "spam")]
)
def test_a_header_that_could_pass_for_a_row(header, tmp_path):
    rows = [(f"we have word number {n} here", ("spam", "ham")[n % 2]) for n in range(40)]
    assert len(read(saved(tmp_path, delimited([header, *rows]))).labels) == 40


def test_the_guess_leaves_out_ids_and_says_so():
    frame = pd.DataFrame({"UserId": range(9), "size": "1 065,5", "Team": ["a", "b", None] * 3})
    raw = read(frame.assign(Priority=["low", "high", "low"] * 3), label="Team")
    assert raw.views["all"].tolist() == [[1065.5]] * 9
    assert "Not used: UserId, Priority" in raw.notes[0].text


def test_labels_in_lists():
    assert read(pd.DataFrame({"label": [["a"], [], ["b"]], "text": "x"})).labels == ["a", None, "b"]
    with pytest.raises(InputError, match="several labels"):
        read(pd.DataFrame({"label": [["a", "b"]], "text": "x"}))


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        ("a/2023/1 a/2024/2 b/2023/3", ["a", "a", "b"]),
        ("train/a/1 train/b/1 test/a/1 test/b/1", ["a", "a", "b", "b"]),
        ("train/a/1 train/b/1 unlabelled/1", ["a", "b", None]),
        ("a/1 b/1 unlabelled/x/1 unlabelled/x/2 unlabelled/x/3", ["a", "b", None, None, None]),
        ("a/1 b/1 1 2 3", ["a", "b"]),
    ],
)
def test_class_folders_at_mixed_depths(paths, labels, tmp_path):
    for path in paths.split():
        saved(tmp_path, "some text", path)
    assert read(tmp_path).labels == labels


def test_quote_marks_that_are_just_text_merge_no_rows(tmp_path):
    texts = ['"Hello there, he said', "and left", '"Bye" she said', "the end"]
    path = saved(
        tmp_path, "".join(f"{'ab'[n % 2]}\t{text}\n" for n, text in enumerate(texts)), "x.tsv"
    )
    assert read(path, columns=list(HEADER)).views["text"] == texts


@pytest.mark.parametrize(
    ("written", "text"), [("'it''s late'", "it's late"), ("'Jaws'", "'Jaws'"), ("'tis", "'tis")]
)
def test_one_field_in_single_quotes_is_quoted_only_if_it_has_to_be(written, text, tmp_path):
    path = saved(tmp_path, delimited([HEADER, *NUMBERED]) + f"0,{written}\n")
    assert read(path).views["text"][-1] == text


def test_the_manuals_recipe_adds_a_format_that_keeps_every_cell(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/file-formats.md").read_text()
    reader, line = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[-2:]
    exec(reader, scope := dict(vars(formats)))
    monkeypatch.setitem(formats.FORMATS, "sqlite", eval(f"{{{line}}}", scope)["sqlite"])
    rows = [(2**60 + 1, 0, "one text"), (None, 1, "another text"), (2**60 + 2, None, "a third")]
    with closing(sqlite3.connect(tmp_path / "rows.sqlite")) as database, database:
        database.execute("create table rows (id integer, label integer, text text)")
        database.executemany("insert into rows values (?, ?, ?)", rows)
    raw = read(tmp_path / "rows.sqlite", text="text")
    assert list(zip(*raw.table.columns, strict=True)) == rows and raw.labels == ["0", "1", None]
    with pytest.raises(InputError, match=r"data\.csv: this cannot be read as sqlite"):
        read(saved(tmp_path, "x"), format="sqlite")


def test_a_control_character_as_separator(tmp_path):
    path = saved(tmp_path, delimited([HEADER, *ROWS], delimiter="\x01"))
    assert_is_the_clean_data(read(path, separator="\x01"))


def test_a_very_long_field(tmp_path):
    raw = read(saved(tmp_path, delimited([HEADER, *ROWS, ("spam", "word " * 100_000)])))
    assert len(raw.views["text"][-1]) == 500_000


def test_numbers_with_decimal_commas_gaps_and_ranges(tmp_path):
    path = saved(tmp_path, "a;b;c;class\n1,5;2;?;x\n2,25;3;4;y\n")
    raw = read(path, views={"left": {"first": "a", "last": "b"}, "right": -2}, missing=0)
    assert raw.views["left"].tolist() == [[1.5, 2], [2.25, 3]]
    assert raw.views["right"].tolist() == [[0], [4]]


def test_files_are_joined_by_id_whatever_their_order(tmp_path):
    saved(tmp_path, delimited([("ID", "text"), *list(enumerate(TEXTS))[::-1]]), "other.csv")
    labels = saved(tmp_path, delimited([("id", "label"), *enumerate(LABELS)]))
    views = {"text": {"source": str(tmp_path / "other.csv")}}
    assert_is_the_clean_data(read(labels, id="id", label="label", views=views))
    saved(tmp_path, delimited([("id", "text"), *enumerate(TEXTS[:-1])]), "other.csv")
    with pytest.raises(InputError, match='such as "5"'):
        read(labels, id="id", label="label", views=views)


@pytest.mark.parametrize(
    ("name", "copy"), [("Target", str), ("y2", str), ("code", lambda y: 7 * int(y) + 1)]
)
def test_a_copy_of_the_labels_is_no_feature(name, copy, tmp_path):
    main = pd.DataFrame({"id": range(40), "a": np.arange(40) % 7, "target": np.arange(40) % 2})
    copied = main.assign(**{name: main.target.map(copy)})
    copied.drop(columns="target")[::-1].to_csv(tmp_path / "more.csv", index=False)
    views = {"more": {"source": str(tmp_path / "more.csv")}}
    raw = read(main, id="id", views=views)
    assert raw.column_names == {"more": ["a"]} and "repeats the labels" in raw.notes[1].text
    assert read(copied, label="target").column_names == {"all": ["a"]}
    if copy is str:
        with pytest.raises(InputError, match="takes in the label column"):
            read(main, id="id", views={"more": views["more"] | {"columns": ["a", name]}})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "Win £100 now"),
        ("cp1252", "Win £100 now, naïve résumé"),
        ("gbk", "今天天气很好，我们一起去公园散步，然后回家吃饭。"),
        ("shift-jis", "今日は天気がとても良いので、公園へ散歩に行きます。"),
        ("cp1251", "Привет, как дела у тебя сегодня вечером после работы?"),
    ],
)
def test_one_row_far_down_decides_the_encoding(encoding, text, tmp_path):
    n_plain = 9000 if encoding == "utf-8" else 2
    rows = [HEADER, *[("a", "plain words of no note at all")] * n_plain, ("b", text)]
    assert read(saved(tmp_path, delimited(rows).encode(encoding))).views["text"][-1] == text


def test_every_beginning_of_a_utf_8_file_is_read_as_utf_8(corpora):
    lines = (corpora / "sms.tsv").read_bytes().splitlines(keepends=True)
    for data in (b"".join(lines[:end]) for end in range(100, len(lines), 100)):
        assert decode(data) == decode(data, "utf-8")


def test_class_folders_in_a_folder_or_an_archive_with_clutter(tmp_path):
    for number, (label, text) in enumerate(ROWS):
        saved(tmp_path, text, f"corpus/{label or 'unlabelled'}/{number}.txt")
    for clutter in ("README.md", ".DS_Store", "spam/.DS_Store", "spam/Thumbs.db", "LICENSE"):
        saved(tmp_path, b"\x00\x01\xff", f"corpus/{clutter}")
    with tarfile.open(tmp_path / "corpus.tgz", "w:gz") as archive:
        archive.add(tmp_path / "corpus", "./corpus")
    before = set(tmp_path.rglob("*"))
    for source in ("corpus", "corpus.tgz"):
        raw = read(tmp_path / source)
        assert set(zip(raw.labels, raw.views["text"], strict=True)) == set(
            zip(LABELS, TEXTS, strict=True)
        )
        assert len(raw.notes) == 1 and "LICENSE" in raw.notes[0].text
    assert set(tmp_path.rglob("*")) == before


def test_trees_with_the_same_files_are_views_and_others_are_stacked(tmp_path):
    for tree, names in {
        "views/page": "ab",
        "views/link": "ab",
        "parts/train": "ab",
        "parts/test": "cd",
    }.items():
        for label, name in zip("xy", names, strict=True):
            saved(tmp_path, f"{tree} {name}", f"{tree}/{label}/{name}")
    assert read(tmp_path / "views").views["link"] == ["views/link a", "views/link b"]
    assert read(tmp_path / "parts").labels == ["x", "x", "y", "y"]


def test_every_matrix_format_gives_the_same_corpus(tmp_path):
    cells = np.empty((1, 2), dtype=object)
    cells[0] = [sparse.csc_array(X.T), X]
    savemat(tmp_path / "cells.mat", {"data": cells, "gt": Y})
    np.savez(tmp_path / "arrays.npz", a=X, b=X, y=Y)
    sources = [
        ([X, sparse.coo_array(X)], Y),
        ({"a": X, "b": pd.DataFrame(X)}, list(Y)),
        *tmp_path.iterdir(),
    ]
    assert len({load_corpus(Dataset(source=source), Path()).id for source in sources}) == 1


def test_the_unlabelled_mark_follows_each_formats_convention(tmp_path):
    dump_svmlight_file(X, [1, -1, 0, 1, -1, 0], str(tmp_path / "x.svm"))
    assert read(tmp_path / "x.svm").labels == ["1", "-1", None] * 2
    assert read(tmp_path / "x.svm", unlabelled_mark=[]).labels == ["1", "-1", "0"] * 2
    assert read((X, [1, -1, 0] * 2)).labels == ["1", None, "0"] * 2
    assert read((X, [1, -1] * 3)).labels == ["1", "-1"] * 3
    assert read((X, ["a", "?", "b"] * 2), unlabelled_mark="?").labels == ["a", None, "b"] * 2


def test_a_pickle_in_an_npz_is_never_loaded(tmp_path):
    np.savez(tmp_path / "x.npz", X=X, y=np.array([{}] * 6, dtype=object))
    with pytest.raises(InputError, match="allow_pickle=False"):
        read(tmp_path / "x.npz")


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ('label,text\na,"open\nb,closed"\na,fine\n', {}, "line 3 may be a row.*dataset.quote"),
        ('label,text\na,"x, y"\nb,"never closed\n', {}, "line 3.*quote mark"),
        ("label,text\na,one\nb,two, three\na,four\n", {}, "line 3 has 3 fields"),
        (bytes(range(256)), {}, "dataset.encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "dataset.encoding"),
        (CLEAN, {"label": "lable"}, 'dataset.label.*Did you mean "label"'),
        (CLEAN, {"label": "label", "views": {"a": "text", "b": 1}}, "takes in the label column"),
        ("class;a\nx;1,234\ny;2\n", {}, "dataset.decimal"),
        ("class,a\nx,1\ny,\n", {}, "line 3 has no number.*dataset.missing"),
        ("label,text\n", {}, "no rows"),
        ("", {}, "empty"),
    ],
)
def test_what_is_ambiguous_or_broken_gets_its_cause_and_its_key(content, keys, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content), **keys)


@pytest.mark.parametrize(
    "name",
    ["x.xlsx", "x.parquet", "x.mat", "x.npz", "x.zip", "x.tgz", "x.csv.gz", "x.jsonl", "x.svm"],
)
def test_a_file_that_is_not_what_its_name_says(name, tmp_path):
    with pytest.raises(InputError, match=name):
        read(saved(tmp_path, CLEAN, name))


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="2 GiB"):
        read(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="1,000 classes"):
        load_corpus(Dataset(source=(np.ones((1001, 1)), range(1001))), Path())
    monkeypatch.setattr(limits, "MAX_FIELD_CHARACTERS", 100)
    with pytest.raises(InputError, match="100 characters"):
        read(saved(tmp_path, CLEAN + "a," + "x" * 101))
    monkeypatch.setattr(limits, "MAX_BYTES", 5000)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", "0" * 9000)
    for bomb in (tmp_path / "bomb.zip", saved(tmp_path, gzip.compress(b"0" * 9000), "x.csv.gz")):
        with pytest.raises(InputError, match="the limit"):
            read(bomb)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "n_rows", "n_classes", "n_views"),
    [
        ("advertisements", 3279, 2, 5),
        ("ag-news", 7600, 4, 2),
        ("bbc", 685, 5, 4),
        ("cora", 2708, 7, 2),
        ("mfeat", 2000, 10, 6),
        ("movie-reviews", 2000, 2, 1),
        ("nusax", 1000, 3, 2),
        ("reuters-1200", 1200, 6, 5),
        ("reuters-acq", 2600, 2, 1),
        ("sms", 5574, 2, 1),
        ("webkb-linqs", 877, 5, 2),
    ],
)
def test_each_example_loads_its_corpus_whole(corpora, example, n_rows, n_classes, n_views):
    spec = read_spec(Path(__file__).parents[2] / "examples" / f"{example}.toml")
    raw = load_raw(spec.datasets[0], spec.folder)
    assert (len(raw.labels), len(set(raw.labels)), len(raw.views)) == (n_rows, n_classes, n_views)


@pytest.mark.parametrize(("name", "n_rows"), [("sms.tsv", 5574), ("ag-news-test.csv", 7600)])
def test_public_files_without_a_header_need_no_keys(corpora, name, n_rows):
    raw = read(corpora / name)
    assert len(raw.labels) == n_rows and raw.inferred_keys["label"] == "column 1"
