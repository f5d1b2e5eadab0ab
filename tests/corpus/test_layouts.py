"""Labelled text as its owners keep it. Every layout holds the same rows."""

import json
import os
import pty
import subprocess
import sys
import tomllib
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cotrain import InputError
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_corpus, load_raw
from making import cli, read_raw

WORDS = {"bird": "wren finch heron swift", "fish": "trout perch bream pike"}
KNOWN = [
    (name, f"we saw a {words.split()[first]}, then a {words.split()[second]} today")
    for first in range(4)
    for second in range(4)
    for name, words in WORDS.items()
]
UNKNOWN = [(None, f"was that a {word}; who knows") for word in " ".join(WORDS.values()).split()]
ROWS = KNOWN + UNKNOWN
FRAME = pd.DataFrame(ROWS, columns=["label", "text"])
LABELLED, BARE = FRAME[: len(KNOWN)], FRAME[len(KNOWN) :][["text"]]
RECORDS = [{"text": text, "label": label} for label, text in ROWS]
CODED = FRAME.assign(label=[{"fish": 0, "bird": 1}.get(label, -1) for label, _ in ROWS])
CARD = """---
dataset_info:
  features:
  - name: text
    dtype: string
  - name: label
    dtype:
      class_label:
        names:
          '0': fish
          '1': bird
---
# Sightings
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def other(label):
    return "fish" if label == "bird" else "bird"


def chosen(label, **fields):
    return {
        "result": [{"from_name": "kind", "type": "choices", "value": {"choices": [label]}}],
        **fields,
    }


def numbered(frame):
    """As Hugging Face writes it. The classes are not in the order of their names."""
    features = {"label": {"names": ["fish", "bird"], "_type": "ClassLabel"}}
    codes = [{"fish": 0, "bird": 1}.get(label, -1) for label in frame.label]
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    rows, sink = (
        pa.table({"text": list(frame.text), "label": codes}, metadata=about),
        pa.BufferOutputStream(),
    )
    pq.write_table(rows, sink)
    return sink.getvalue().to_pybytes()


def texts_of(label):
    return lines(text for row_label, text in ROWS if row_label == label)


LAYOUTS = {
    "train and test": {
        "train.csv": LABELLED.to_csv(index=False),
        "test.csv": BARE.to_csv(index=False),
    },
    "Kaggle's": {
        "train.csv": LABELLED.to_csv(index_label="id"),
        "test.csv": BARE.to_csv(index_label="id"),
        "sample_submission.csv": "id,label\n32,bird\n",
    },
    "GLUE's": {
        "train.tsv": LABELLED.rename(columns={"text": "sentence"}).to_csv(sep="\t", index=False),
        "test.tsv": BARE.rename(columns={"text": "sentence"}).to_csv(sep="\t", index_label="index"),
    },
    "a lone header": {
        "train.csv": LABELLED.rename(columns={"text": "Phrase"}).to_csv(index=False),
        "test.csv": "Phrase\n" + texts_of(None),
        "submission.csv": "id,label\n32,bird\n",
        "categories.json": json.dumps(list(WORDS)),
        "classes.txt": lines(WORDS),
    },
    "tables called txt": {
        "a.txt": FRAME[:9].to_csv(index=False),
        "b.txt": FRAME[9:].to_csv(index=False),
    },
    "tables called txt, without headers": {
        f"seen_{name}.txt": part.iloc[:, ::-1].to_csv(sep=";", index=False, header=False)
        for name, part in (("train", FRAME[::2]), ("val", FRAME[1::2]))
    },
    "a part of bare texts": {
        "x.json": json.dumps({"train": RECORDS[:32], "unlabeled": list(BARE.text)})
    },
    "answers that are not Prodigy's": {
        "x.csv": FRAME.assign(answer=["accept", "reject"] * 20).to_csv(index=False)
    },
    "parallel, with headers": {
        "text.txt": lines(["text", *FRAME.text]),
        "labels.txt": lines(["label", *(a or "" for a, _ in ROWS)]),
    },
    "parallel, with tags": {
        "train/seq.in": lines(LABELLED.text),
        "train/seq.out": "O O B-animal\n" * 32,
        "train/label": lines(LABELLED.label),
        "test/seq.in": texts_of(None),
        "intent_label.txt": lines(WORDS),
    },
    "no headers": {
        "train.tsv": LABELLED.to_csv(sep="\t", index=False, header=False),
        "test.tsv": BARE.to_csv(sep="\t", index=False, header=False),
    },
    "columns in another order": {
        "a.csv": FRAME[:9].to_csv(index=False),
        "b.csv": FRAME[9:].iloc[:, ::-1].to_csv(index=False),
    },
    "a table for each class": {
        f"{label}.csv": rows[["text"]].to_csv(index=False)
        for label, rows in FRAME.fillna("unlabelled").groupby("label")
    },
    "short rows on top": {
        "x.tsv": lines(
            f"{text}\t{label or ''}".strip() for label, text in UNKNOWN[:3] + KNOWN + UNKNOWN[3:]
        )
    },
    "Markdown": {
        "x.txt": "| label | text |\n|---|:--|\n" + lines(f"| {a or ''} | {b}|" for a, b in ROWS)
    },
    "array": {"x.json": json.dumps(RECORDS, indent=2)},
    "fenced array": {"x.json": f"```json\n{json.dumps(RECORDS)}\n```"},
    "wrapped array": {
        "x.json": json.dumps({"version": 2, "classes": list(WORDS), "data": RECORDS})
    },
    "parts": {
        "x.json": json.dumps(
            {"train": RECORDS[:32], "test": [{"text": text} for text in BARE.text]}
        )
    },
    "pairs": {
        "x.json": json.dumps(
            {"train": [row[::-1] for row in ROWS[:20]], "val": [row[::-1] for row in ROWS[20:]]}
        )
    },
    **{
        f"pandas' {orient}": {"x.json": FRAME.to_json(orient=orient)}
        for orient in ("columns", "index", "split", "table")
    },
    "nested": {
        "x.jsonl": lines(
            {"doc": {"text": b}, "gold": a and {"label": a, "by": f"m{len(b) % 2}"}}
            for a, b in ROWS
        )
    },
    "Label Studio": {
        "x.json": json.dumps(
            [
                {
                    "id": n,
                    "data": {"text": b},
                    "annotations": [
                        chosen(other(a), was_cancelled=True),
                        *([chosen(a), chosen(a)] if a else []),
                    ],
                    "predictions": [chosen("fish")],
                }
                for n, (a, b) in enumerate(ROWS)
            ]
        )
    },
    "doccano": {
        f"user{user}.jsonl": lines(
            {"id": n, "text": b, "label": [a] if a and n % 3 != user else []}
            for n, (a, b) in enumerate(ROWS)
        )
        for user in range(2)
    },
    "Prodigy": {
        "x.jsonl": lines(
            {
                "text": b,
                "label": a or "fish",
                "answer": "accept" if a else ("reject", "ignore")[len(b) % 2],
            }
            for a, b in ROWS
        )
    },
    "Prodigy's choice": {
        "x.jsonl": lines(
            {"text": b, "accept": [a or "fish"], "answer": "accept" if a else "reject"}
            for a, b in ROWS
        )
    },
    "spaCy": {
        "x.jsonl": lines({"text": b, "cats": {a: 1.0, other(a): 0.0} if a else {}} for a, b in ROWS)
    },
    "spaCy's pairs": {
        "x.json": json.dumps([[b, {"cats": {name: name == a for name in WORDS}}] for a, b in ROWS])
    },
    "fastText": {"x.train": lines(f"__label__{a} {b}" if a else b for a, b in ROWS)},
    "a file for each class": {
        f"{label or 'unlabelled'}.txt": texts_of(label) for label in (*WORDS, None)
    },
    "classes as endings": {
        **{f"seen.{label}": texts_of(label) for label in WORDS},
        "test.txt": texts_of(None),
        "seen.README.1.0.txt": "About\nthis\n",
        "stopwords.txt": "a\nwe\n",
    },
    "parallel": {"text.txt": lines(FRAME.text), "labels.txt": lines(a or "" for a, _ in ROWS)},
    "parallel parts": {
        "train_text.txt": lines(LABELLED.text),
        "train_labels.txt": lines(str(int(a == "fish")) for a, _ in KNOWN),
        "test_text.txt": texts_of(None),
        "mapping.txt": "0\tbird\n1\tfish\n",
    },
    "ARFF": {
        "x.arff": "% a remark\n@RELATION r\n@attribute text string\n@attribute kind {bird,fish}\n@data\n"
        + lines(f"'{b}',{a or '?'}" for a, b in ROWS)
    },
    "Hugging Face": {
        "README.md": "A card",
        "dataset_infos.json": "{}",
        "data/train-00000-of-00001.parquet": numbered(LABELLED),
        "data/test-00000-of-00001.parquet": numbered(FRAME[len(KNOWN) :]),
    },
    "Hugging Face, with names in the card alone": {
        "README.md": CARD,
        "train.jsonl": CODED[:32].to_json(orient="records", lines=True),
        "test.jsonl": CODED[32:].to_json(orient="records", lines=True),
    },
    "fastText in colours": {
        "x.txt": lines(f"\x1b[31m__label__{a}\x1b[0m {b}" if a else b for a, b in ROWS)
    },
    "a name with a dollar": {"$HOME.csv": FRAME.to_csv(index=False)},
    "colours": {
        "x.csv": FRAME.assign(label="\x1b[31m" + FRAME.label + "\x1b[0m").to_csv(index=False)
    },
}


def saved(folder, files):
    for name, content in files.items():
        (path := folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return "in" if len(files) > 1 else f"in/{name}"


def rows_of(source, folder, **keys):
    raw = read_raw(source, folder, **keys)
    rows = enumerate(zip(raw.labels, *raw.views.values(), strict=True))
    return sorted((row for number, row in rows if number not in raw.repeats), key=str)


def initialised(*arguments):
    ran = cli("init", *arguments, "--no-embed", "--json")
    assert ran.exit_code == 0, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows_and_a_spec_that_gives_them_again(layout, tmp_path):
    source = saved(tmp_path, LAYOUTS[layout])
    assert rows_of(source, tmp_path) == sorted(ROWS, key=str)
    summary = initialised(source)
    assert (summary["rows"], summary["unlabelled"], summary["classes"]) == (
        40,
        8,
        {"bird": 16, "fish": 16},
    )
    (keys,) = tomllib.loads((tmp_path / "sweep.toml").read_text())["dataset"]
    assert rows_of(keys.pop("source"), tmp_path, **keys) == sorted(ROWS, key=str)


@pytest.mark.parametrize("layout", ["Label Studio", "Prodigy", "spaCy", "nested", "train and test"])
@pytest.mark.parametrize("out", ["out.csv", "out.jsonl"])
def test_what_label_writes_of_an_export_can_be_read_again(layout, out, tmp_path):
    ran = cli("label", saved(tmp_path, LAYOUTS[layout]), "--no-embed", "--ask", 2, "--out", out)
    assert ran.exit_code == 0, ran.stderr
    summary = initialised(out)
    assert (summary["unlabelled"], summary["classes"], len(summary["views"])) == (
        8,
        {"bird": 16, "fish": 16},
        1,
    )


@pytest.mark.parametrize("layout", ["Label Studio", "Prodigy", "spaCy", "nested"])
def test_the_fields_that_hold_labels_and_texts_are_not_called_unused(layout, tmp_path):
    notes = " ".join(initialised(saved(tmp_path, LAYOUTS[layout]))["notes"])
    assert "Likely columns" in notes and "Not used" not in notes.replace(
        "Not used: id, predictions.", ""
    )


def test_a_pattern_is_named_after_its_folder(tmp_path):
    saved(tmp_path, {"a.csv": FRAME.to_csv(index=False)})
    initialised("in/*.csv")
    assert tomllib.loads((tmp_path / "sweep.toml").read_text())["dataset"][0]["name"] == "in"


def test_frames_and_data_sets_in_memory_and_saved(tmp_path):
    datasets, polars = pytest.importorskip("datasets"), pytest.importorskip("polars")
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=list(WORDS))
    )
    whole = datasets.Dataset.from_dict(
        {"text": list(FRAME.text), "label": [a or -1 for a, _ in ROWS]}, features=features
    )
    parts = datasets.DatasetDict(train=whole.select(range(20)), test=whole.select(range(20, 40)))
    parts.save_to_disk(tmp_path / "saved")
    for source in (
        whole.shuffle(0),
        parts,
        "saved",
        polars.DataFrame(RECORDS),
        {"train": LABELLED, "test": BARE},
    ):
        assert rows_of(source, tmp_path) == sorted(ROWS, key=str)
    assert load_corpus(Dataset(source=parts, part=True, min_df=1), tmp_path).sizes_by_part.sum(
        axis=1
    ).tolist() == [20, 0, 12]


@pytest.mark.parametrize(
    ("source", "classes"),
    [
        ("in/sea", {"fish", "bird", None}),
        ("in/vote", {"no", "yes", None}),
        ("in/*", {"-1", "0", "1"}),
    ],
)
def test_each_subset_has_its_names_in_a_card_that_hugging_face_wrote(source, classes, tmp_path):
    datasets = pytest.importorskip("datasets")
    subsets = {"sea": ["fish", "bird"], "vote": ["no", "yes"]}
    saved(tmp_path, {f"{name}/train.csv": CODED.to_csv(index=False) for name in subsets})
    datasets.info.DatasetInfosDict(
        (
            name,
            datasets.DatasetInfo(
                features=datasets.Features(label=datasets.ClassLabel(names=names))
            ),
        )
        for name, names in subsets.items()
    ).write_to_directory(tmp_path / "in")
    assert {label for label, _ in rows_of(source, tmp_path)} == classes


@pytest.mark.parametrize(
    "card", ["", "---\n[: {\n---", "dataset_info: 3", "dataset_info:\n  features: [a]", b"\xff\0"]
)
def test_a_readme_that_is_no_card_changes_nothing(card, tmp_path):
    source = saved(tmp_path, {"README.md": card, "x.csv": CODED.to_csv(index=False)})
    assert {label for label, _ in rows_of(source, tmp_path)} == {"-1", "0", "1"}


def test_a_card_changes_no_id_of_classes_that_have_their_names(tmp_path):
    source = saved(tmp_path, {"README.md": CARD, "x.csv": LABELLED.to_csv(index=False)})
    carded, plain = (load_corpus(Dataset(source=data), tmp_path) for data in (source, LABELLED))
    assert carded.id == plain.id


def test_the_names_of_numbered_classes_change_no_id(tmp_path):
    source = saved(tmp_path, {"x.parquet": numbered(LABELLED)})
    bare = pd.DataFrame({"text": LABELLED.text, "label": (LABELLED.label == "bird").astype(int)})
    named, plain = (
        load_corpus(Dataset(source=data, classes=["0", "1"]), tmp_path) for data in (source, bare)
    )
    assert (named.id, named.classes) == (plain.id, ("fish", "bird"))


@pytest.mark.parametrize("name", ["split", "annotator", "reviewer_note", "Fold", "annotator_name"])
def test_bookkeeping_is_never_the_label(name):
    frame = LABELLED.rename(columns={"label": "animal"}).assign(
        **{name: ["x", "y", None, None] * 8}
    )
    frame.drop(columns="animal").to_csv("x.csv", index=False)
    assert cli("init", "x.csv", "--no-embed").exit_code == 2
    frame.to_csv("x.csv", index=False)
    assert initialised("x.csv")["label"] == "animal"


@pytest.mark.parametrize(
    "names", [("user_rating", "country"), ("predicted_label", "animal"), ("model_label",)]
)
def test_a_name_that_only_sounds_telling_settles_nothing(names):
    LABELLED[["text"]].assign(**dict.fromkeys(names, LABELLED.label)).to_csv("x.csv", index=False)
    ran = cli("init", "x.csv", "--no-embed")
    assert ran.exit_code == 2 and all(f"--label {name}" in ran.stderr for name in names)


def test_a_blank_column_of_labels_does_not_give_way_to_another():
    LABELLED.assign(channel=LABELLED.label, label="").to_csv("x.csv", index=False)
    assert cli("init", "x.csv", "--no-embed").exit_code == 2


@pytest.mark.parametrize(
    ("first", "n_rows"),
    [("frog,we saw a toad by the pond", 33), ("Code,What did you see on your walk?", 32)],
)
def test_a_class_seen_once_makes_no_header_and_a_question_no_row(first, n_rows, tmp_path):
    source = saved(tmp_path, {"x.csv": f"{first}\n{LABELLED.to_csv(index=False, header=False)}"})
    assert len(rows_of(source, tmp_path)) == n_rows


@pytest.mark.parametrize(
    ("first", "keys", "is_doubted"),
    [
        ("frog,a toad", {}, True),
        ("frog,a toad", {"label": 1}, True),
        ("frog,a toad", {"label": "frog"}, False),
        ("frog,a toad", {"header": True}, False),
        ("animal,text", {}, False),
    ],
)
def test_a_header_that_could_be_a_row_is_reported(first, keys, is_doubted, tmp_path):
    source = saved(tmp_path, {"x.csv": f"{first}\n{LABELLED.to_csv(index=False, header=False)}"})
    notes = read_raw(source, tmp_path, **keys).notes
    assert any(note.code == "guessed-header" for note in notes) == is_doubted


@pytest.mark.parametrize("colour", ["{}", "\x1b[1m{}\x1b[0m"])
@pytest.mark.parametrize("marks", [("0", "1"), ("ENTY:bird", "ENTY:fish")])
def test_a_label_before_each_text(marks, colour, tmp_path):
    rows = [(marks[label == "fish"], text) for label, text in KNOWN]
    files = {
        "train_20.label": lines(f"{colour.format(a)} {b}" for a, b in rows[:20]),
        "x.test": lines(map(" ".join, rows[20:])),
    }
    assert rows_of(saved(tmp_path, files), tmp_path) == sorted(rows, key=str)


def test_a_table_with_fasttexts_marks_stays_a_table(tmp_path):
    marked = LABELLED.assign(label="__label__" + LABELLED.label)
    assert (
        len(rows_of(saved(tmp_path, {"x.txt": marked.to_csv(sep="\t", index=False)}), tmp_path))
        == 32
    )


def test_two_data_sets_in_one_download_are_stacked_only_on_request(tmp_path):
    source = saved(
        tmp_path,
        {f"{language}/train-00000.parquet": numbered(LABELLED) for language in ("de", "en")},
    )
    assert "Name one: de, en" in cli("init", source).stderr
    assert initialised(f"{source}/*")["rows"] == 64


@pytest.fixture
def two_could_be():
    frame = LABELLED.rename(columns={"label": "animal"})
    frame.assign(**{"the sky": ["wet", "dry", None, None] * 8}).to_csv("x.csv", index=False)


def test_of_two_likely_columns_none_is_taken(two_could_be, tmp_path):
    for command in (["init"], ["advise"], ["label", "--out", "out.csv"]):
        ran = cli(*command, "x.csv", "--no-embed")
        assert ran.exit_code == 2 and "--label animal   bird (16), fish (16)" in ran.stderr
        assert "--label 'the sky'   wet (8), dry (8), 16 blank" in ran.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["x.csv"]
    with pytest.raises(InputError, match=r'(?s)label = "the sky".*label = "animal"'):
        load_corpus(Dataset(source="x.csv"), tmp_path)


@pytest.mark.slow
def test_a_terminal_is_asked(two_could_be, tmp_path):
    ours, theirs = pty.openpty()
    os.write(ours, b"2\n")
    command = [sys.executable, "-m", "cotrain", "init", "x.csv", "--no-embed"]
    assert (
        subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, timeout=60).returncode
        == 0
    )
    assert b"2. animal: bird (16), fish (16)" in os.read(ours, 4000)
    assert 'label = "animal"' in (tmp_path / "sweep.toml").read_text()


@pytest.mark.parametrize(
    "flags", [["--label", "1"], ["--label", "1", "--text", "2"], ["--label", "-2"]]
)
def test_a_column_by_its_number_loses_no_row(flags):
    LABELLED.assign(label=[0] * 5 + [1, 2, 0] * 9).to_csv("x.csv", index=False, header=False)
    assert initialised("x.csv", *flags)["classes"] == {"0": 14, "1": 9, "2": 9}


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        (
            {"x.csv": LABELLED.to_csv(index=False, header=False)},
            {"label": "fish"},
            'no column "fish"',
        ),
        (
            {"x.csv": "bird,a wren\nfish,a pike\n" + LABELLED.to_csv(index=False)},
            {},
            "line 1 looks like a row",
        ),
        (
            {"x.csv": LABELLED.assign(text=" ").to_csv(index=False)},
            {},
            'every text in "text" is empty',
        ),
        (
            {"x.csv": LABELLED.assign(text=" ").to_csv(index=False)},
            {"text": "text"},
            'every text in "text" is empty',
        ),
        (
            {"a.csv": LABELLED.to_csv(index_label="n"), "b.csv": "n,label\n1,bird\n"},
            {"text": "text"},
            'b.csv has no column "text"',
        ),
        (
            {"a.csv": LABELLED.to_csv(), "b.csv": LABELLED.to_csv(header=["kind", "text"])},
            {},
            "cannot be stacked",
        ),
        (
            {"a.csv": LABELLED.to_csv(index_label="n"), "b.csv": "n,label\n1,bird\n"},
            {},
            'b.csv has no column "text"',
        ),
        (
            {
                f"{folder}/train_{kind}.txt": "0\n1\n"
                for folder in "ab"
                for kind in ("text", "labels")
            },
            {},
            "Name one: a, b",
        ),
        ({"x.train": "1 a wren\n0 a pike\n" * 3000 + "a heron\n"}, {}, "line 6001 does not begin"),
        ({"x.txt": "__label__a one\n__label__a __label__b two\n"}, {}, "line 2 has several labels"),
        (
            {"x.jsonl": lines([{"text": "a", "cats": {"b": 1, "c": 1}}] * 2)},
            {},
            "line 1 has several labels",
        ),
        ({"x.jsonl": lines([{"text": "a", "label": [[0, 1, "PLACE"]]}] * 2)}, {}, "marks a span"),
        (LAYOUTS["nested"], {"label": "gold"}, "no class.*gold.label"),
        ({"text.txt": "a\nb\nc\n", "labels.txt": "0\n1\n"}, {}, "2 lines.*has 3"),
        ({"one.txt": "a text", "two.txt": "another"}, {}, "a folder of its name"),
        ({"x.json": '[{"text": "a"},\n{"text": }]'}, {}, "line 2 is not valid JSON"),
    ],
)
def test_what_cannot_be_read_says_why(files, keys, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_corpus(Dataset(source=saved(tmp_path, files), **keys), tmp_path)


def test_several_labels_in_a_cell_or_from_two_users_are_no_class(tmp_path):
    LABELLED.assign(label=["bird", "fish", "bird#fish", "fish"] * 8).to_csv("x.csv")
    assert "several labels" in cli("init", "x.csv").stderr
    assert initialised("x.csv", "--set", "unlabelled_mark=bird#fish")["unlabelled"] == 8
    with zipfile.ZipFile("x.zip", "w") as archive:
        for user, labels in enumerate((LABELLED.label, ["fish"] * 4 + [None] * 28)):
            archive.writestr(f"{user}.csv", LABELLED.assign(label=labels).to_csv(index_label="id"))
    raw = load_raw(Dataset(source="x.zip"), tmp_path)
    assert raw.labels[:5] == [None, "fish", None, "fish", "bird"] and "2 rows have several" in str(
        raw.notes
    )
