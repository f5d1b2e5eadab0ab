"""Files as spreadsheets, statistics programs and labelling tools save them."""

import io
import json

import openpyxl
import pandas as pd
import pytest

from cotrain import InputError
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.encoding import decode
from cotrain_corpus.preparation.corpus_builder import kept_rows
from making import read_raw, tickets

FRAME = tickets(40, 24)[0]
TEXTS, LABELS = FRAME.text.tolist(), [name if name == name else None for name in FRAME.label]
ROWS = list(zip(TEXTS, LABELS, strict=True))
CLEAN = "".join(f"{n},{text},{name or ''}\n" for n, (text, name) in enumerate(ROWS))


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **keys):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_raw(name, tmp_path, **keys)

    return read


def rows_of(raw):
    (texts,) = raw.views.values()
    return [(texts[row], raw.labels[row]) for row in kept_rows(raw, ("garden", "kitchen"))]


def workbook(rows, edit=lambda sheet: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(file)
    return file.getvalue()


def test_a_merged_label_stands_for_all_its_rows(read):
    def merge(sheet):
        for first, name in ((2, "garden"), (12, "kitchen")):
            sheet.cell(first, 3, name)
            sheet.merge_cells(f"C{first}:C{first + 9}")

    rows = [(None, "text", "label"), *((None, text) for text in TEXTS)]
    assert (
        read(workbook(rows, merge), "x.xlsx").labels
        == ["garden"] * 10 + ["kitchen"] * 10 + [None] * 20
    )


def test_excels_errors_and_escapes(read):
    rows = [("text", "label"), *((text, name or "#N/A") for text, name in ROWS)]
    rows[1:3] = ("one_x000D_\ntwo _xD83D__xDE00_", "garden"), ("a_x005F_x000D_b", "kitchen")
    raw = read(workbook(rows), "x.xlsx")
    assert raw.labels[2:] == LABELS[2:] and raw.views["text"][:2] == ["one\r\ntwo 😀", "a_x000D_b"]


def test_a_stray_cell_is_named(read):
    with pytest.raises(InputError, match='XFD1 holds "x"'):
        read(
            workbook([("text", "label"), *ROWS], lambda sheet: sheet.cell(1, 16384, "x")), "x.xlsx"
        )
    with pytest.raises(InputError, match="empty columns"):
        read("id,text,label" + "," * 20_000 + "x\n" + CLEAN)


@pytest.mark.parametrize(
    "header",
    [
        'id,Q1,label\nResponse ID,What did you do?,\n"{""ImportId"":""id""}","{""ImportId"":""QID1""}",\n',
        "n,note,topic\ncontinuous,string,discrete\nignore,meta,class\n",
        "n,note,topic\nc,s,garden kitchen\n,,c\n",
        '"text","label"\n',
        'Exported today\n"text","label"\n',
    ],
    ids=["Qualtrics", "Orange", "Orange in short", "R", "R, with a title"],
)
def test_headers_that_are_more_or_less_than_a_row_of_names(read, header):
    assert rows_of(read(header + CLEAN)) == ROWS


def test_a_second_row_of_words_above_numbers_is_asked_about(read):
    content = "id,text,label\nNumber,What did you do?,Your code\n" + CLEAN
    with pytest.raises(InputError, match=r"line 2 .*header_rows = 2"):
        read(content)
    assert rows_of(read(content, header_rows=2)) == ROWS
    assert len(read(content, header_rows=1).labels) == 41


def test_what_r_writes_by_default(read):
    lines = (f'"{n}" {n / 8} {n % 7} "{name}"\n' for n, name in enumerate(LABELS[:24], 1))
    raw = read('"depth" "width" "label"\n' + "".join(lines), "x.txt")
    assert raw.labels == LABELS[:24] and raw.column_names == {"all": ["depth", "width"]}
    assert raw.views["all"][0].tolist() == [1 / 8, 1]


def test_rs_escapes_row_numbers_and_blanks(read):
    rows = "".join(
        f'"{n}"\t"he said \\"{text}\\" twice"\t"{name}"\n'
        for n, (text, name) in enumerate(ROWS[:24], 1)
    )
    raw = read('"what was it that they said to you"\t"label"\n' + rows, "x.tsv")
    assert rows_of(raw) == [(f'he said "{text}" twice', name) for text, name in ROWS[:24]]
    twice = pd.DataFrame(
        {"X": range(1, 25), "depth": [n % 7 for n in range(24)], "label": LABELS[:24]}
    )
    assert read(twice.to_csv()).column_names == {"all": ["depth"]}
    with pytest.raises(InputError, match='is "NA"'):
        check_classes(["a", "b"] * 9 + ["NA"] * 3, Dataset(source="x"))


def test_a_folder_partitioned_by_its_labels(tmp_path):
    FRAME.replace("garden", "back/garden").assign(year=2024).to_parquet(
        tmp_path / "d", partition_cols=["year", "label"]
    )
    (tmp_path / "d/_SUCCESS").touch()
    raw = read_raw("d", tmp_path)
    labels = dict(zip(raw.views["text"], raw.labels, strict=True))
    assert labels == {text: name and name.replace("garden", "back/garden") for text, name in ROWS}


def test_a_file_of_texts_alone_may_have_a_header_of_its_own(tmp_path):
    FRAME[:24].to_csv(tmp_path / "done.csv", index=False)
    FRAME[24:][["text"]].to_csv(tmp_path / "todo.csv", index=False, header=["remark"])
    assert rows_of(read_raw(tmp_path)) == ROWS
    with (tmp_path / "todo.csv").open("a") as file:
        file.write("thanks\n")
    with pytest.raises(InputError, match="a header or a text"):
        read_raw(tmp_path)
    assert rows_of(read_raw(tmp_path, header=True)) == [*ROWS, ("thanks", None)]


EXPORTS = {
    "Prodigy": lambda text, name: (
        {"text": text, "label": "garden" if len(text) % 2 else "kitchen"}
        | ({"accept": [name], "answer": "accept"} if name else {"accept": [], "answer": "ignore"})
    ),
    "Argilla": lambda text, name: {
        "fields": {"text": text},
        "responses": {"room": [{"value": name, "user_id": user} for user in "ab"]} if name else {},
        "suggestions": {"room": {"value": "garden"}},
        "status": "completed" if name else "pending",
    },
    "Argilla, flat": lambda text, name: {
        "text": text,
        "room.responses": [name or "garden"],
        "room.responses.status": ["submitted" if name else "discarded"],
        "status": str(bool(name)),
    },
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_annotators_answer_is_the_label(read, tool):
    assert (
        rows_of(read("\n".join(json.dumps(EXPORTS[tool](*row)) for row in ROWS), "x.jsonl")) == ROWS
    )


def test_a_row_for_each_annotator_counts_once(read):
    first = FRAME.assign(id=range(40), annotator=1)
    second = first[:24].assign(annotator=2, label=["attic", None, *LABELS[2:24]])
    raw = read(pd.concat([first, second]).to_csv(index=False))
    assert rows_of(raw) == [(TEXTS[0], None), *ROWS[1:]]
    second.loc[5, "text"] = "reworded"
    assert len(rows_of(read(pd.concat([first, second]).to_csv(index=False)))) == 41


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zamówiłem książkę, ale przesyłka była uszkodzona i proszę o zwrot"),
        ("iso8859-2", "Zamówiłem książkę, ale przesyłka była uszkodzona i proszę o zwrot"),
        ("cp1250", "Zboží přišlo včas a všechno funguje, děkuji za rychlé vyřízení"),
        ("cp1250", "A termék nagyon jó, de a szállítás késő volt és a hűtő sérült"),
        ("cp1257", "Prekė labai gera, bet pristatymas užtruko ilgai, ačiū už pagalbą"),
        ("cp1257", "Prece ir ļoti laba, bet piegāde bija lēna un dārga"),
        ("cp1254", "Ürün çok güzel ama teslimat geç kaldı, teşekkür ederim"),
        ("cp1251", "Привет, как дела у тебя сегодня вечером после работы?"),
        ("cp1252", "Très bien, la crème brûlée est arrivée à l'heure"),
        ("cp1252", "El niño está aquí, ¿cuándo llegará mañana?"),
        ("cp1252", "Jeg købte en blå trøje, og størrelsen er god"),
        ("cp1252", "Pakoja erdhi vonë dhe është e thyer, fatura është gabim përsëri"),
        ("cp1252", "£5 only"),
    ],
)
@pytest.mark.parametrize("n_plain", [0, 60])
def test_european_encodings_need_no_key(encoding, text, n_plain):
    content = "text;label\n" + "plain words of no note at all;a\n" * n_plain + f"{text};b\n" * 3
    assert decode(content.encode(encoding)) == content


def test_western_corpora_are_read_without_a_question(corpora):
    for name in ("germeval-offense", "norec-sentences", "spanish-fake-news", "tweet-irony"):
        texts = pd.read_parquet(corpora / f"text/{name}.parquet").text
        for size in (5, 20, 200):
            data = "\n".join(texts[:size]).encode("cp1252", "ignore")
            assert decode(data) == decode(data, "cp1252")


def test_an_encoding_that_is_a_close_call_is_asked_about(read):
    with pytest.raises(InputError, match=r"encoding is unclear.*dataset.encoding"):
        read(
            FRAME.assign(text="the parcel for Łódź was late and we want a refund")
            .to_csv()
            .encode("cp1250")
        )


ARFF = """% Weka's header
@RELATION 'a b'
@attribute taken date "yyyyMMdd"
@attribute 'depth, cm' integer [0,9]
@attribute width REAL
@attribute class { 'bone dry', wet}
@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "20210101,4,0,'bone dry'\n20210102,5,2.5,wet % a remark\n",
        "20210101,4,0,'bone dry',\n20210102,5,2.5,wet,\n",
        '20210101 4\t0 "bone dry"\n20210102  5 2.5 wet\n',
        "20210101,4,0,'bone dry', {2}\n20210102,5,2.5,wet,{0.5}\n",
        "{0 20210101, 1 4}\n{0 20210102,1 5,2 2.5,3 wet}, {3}\n",
    ],
)
def test_arff_as_weka_writes_it(read, rows):
    raw = read(ARFF + rows, "x.arff")
    assert (raw.views["all"].tolist(), raw.labels) == ([[4, 0], [5, 2.5]], ["bone dry", "wet"])
    assert ("weights" in str(raw.notes)) == (", {" in rows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ARFF + "20210101,4,wet\n", "line 8.*3 values for 4"),
        (ARFF + "20210101,4,1,damp\n", "not among the values"),
        (ARFF.replace("REAL", "relational"), "type relational"),
        (
            "@relation r\n@attribute a {y,n}\n@attribute b {y,n}\n@attribute c {u,v}\n@data\n"
            + "y,n,u\nn,y,v\n" * 9,
            "nominal",
        ),
    ],
)
def test_arff_that_cannot_be_used_says_why(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "x.arff")
