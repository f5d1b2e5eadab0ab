"""We replace only what we wrote, and only if it has not changed since."""

import csv
import datetime
import io
import json
import shutil
import stat
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from openpyxl.utils.escape import unescape

from cotrain_core.common.escaping import escape_formula, with_xlsx_escapes
from cotrain_labelling.text_labeller import TextLabeller
from making import cli, python, snapshot, sweep, tickets, tiny_spec

FORMATS = [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"]


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def label(data, out, *flags, status=0):
    result = cli("label", data, "--out", out, "--no-embed", "--json", *flags)
    assert result.exit_code == status, result.stderr
    return result.stderr if status else json.loads(result.stdout)


def read(path):
    return {
        ".csv": pd.read_csv,
        ".tsv": pd.read_table,
        ".xlsx": pd.read_excel,
        ".jsonl": lambda path: pd.read_json(path, lines=True),
        ".parquet": pd.read_parquet,
    }[Path(path).suffix](path)


def save(frame, path):
    {
        ".csv": lambda: frame.to_csv(path, index=False),
        ".tsv": lambda: frame.to_csv(path, index=False, sep="\t"),
        ".xlsx": lambda: frame.to_excel(path, index=False),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        ".parquet": lambda: frame.to_parquet(path, index=False),
    }[Path(path).suffix]()


def refused(data, out, *flags):
    before = Path(out).read_bytes()
    message = label(data, out, *flags, status=2)
    assert Path(out).read_bytes() == before and out in message
    return message


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_output_is_replaced_only_while_the_input_has_all_of_the_users_work(suffix):
    frame, truth = tickets()
    frame = frame.assign(price=np.arange(90) / 7, id=[f"{n:04}" for n in range(90)])
    save(frame, "in.csv")
    save(frame, out := f"out{suffix}")
    assert "no output of `label`" in refused("in.csv", out)
    label("in.csv", f"first{suffix}")
    ours = read(f"first{suffix}")
    save(ours.sort_values("text")[ours.columns[::-1]], out)  # renamed, sorted and saved again
    label("in.csv", out)

    changes = {
        "the label": ours.assign(label=ours.label.mask(ours.index == 70, "garden")),
        '"urgent" in "note"': ours.assign(note=np.where(ours.index == 70, "urgent", None)),
        '"123.5" in "price"': ours.assign(
            price=ours.price.astype(float).mask(ours.index == 70, 123.5)
        ),
        "a change": ours.assign(label=ours.label.mask(ours.index == 3)),
        'the label "attic"': ours.assign(predicted=ours.predicted.mask(ours.index == 70, "attic")),
        'renamed to "cost"': ours.rename(columns={"price": "cost"}),
        "confidence or a vote": ours.assign(confidence=ours.confidence.mask(ours.index == 70, 0.5)),
    }
    for lost, changed in changes.items():
        save(changed, out)
        assert lost in refused("in.csv", out)

    save(ours, out)  # what changes in the input alone loses nothing
    save(frame.assign(price=1, label=frame.label.mask(frame.index == 80, truth))[:85], "in.csv")
    label("in.csv", out)
    save(frame.assign(label=frame.label.mask(frame.index == 3)), "in.csv")
    assert "the label" in refused("in.csv", out)


def test_a_users_column_that_looks_like_a_vote_is_kept():
    frame, truth = tickets()
    save(frame, "in.csv")
    label("in.csv", "in.csv", "--ask", 3)
    save(read("in.csv").assign(vote_llm=truth[::-1].to_numpy()), "in.csv")
    label("in.csv", "in.csv", "--ask", 3)
    assert read("in.csv").vote_llm.tolist() == truth[::-1].tolist()


def test_an_output_without_fingerprints_is_known_too():
    frame, _ = tickets()
    save(frame, "in.csv")
    label("in.csv", "out.csv")
    ours = read("out.csv").drop(columns="fingerprint")
    save(ours.assign(label=ours.label.mask(ours.index == 70, "garden")), "out.csv")
    assert "the label" in refused("in.csv", "out.csv")
    save(ours.assign(predicted=ours.predicted.mask(ours.index == 70, "attic")), "out.csv")
    assert "seems to be typed" in refused("out.csv", "out.csv", "--ask", 2)
    save(ours, "out.csv")
    label("in.csv", "out.csv")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_what_is_typed_into_predicted_is_a_label_from_then_on(suffix):
    save(tickets()[0], path := f"in{suffix}")
    label(path, path, "--ask", 3)
    ours = read(path)
    rows = ours.index[ours.label.isna() & (ours.predicted == "garden")][:5]
    ours.loc[rows, "predicted"] = "Kitchen"
    save(ours, path)
    for _ in range(2):
        assert label(path, path, "--ask", 3)["labelled"] == 35
        after = read(path)
        assert after.loc[rows, ["predicted", "confidence"]].values.tolist() == [["kitchen", 1]] * 5
        assert after.label.count() == 30
    save(after.assign(label=after.label.mask(after.index == rows[0], "garden")), path)
    assert "Make the two agree" in label(path, path, "--ask", 3, status=2)


def test_renaming_a_class_everywhere_types_no_labels_and_half_a_sort_moves_none():
    save(tickets()[0], "in.csv")
    label("in.csv", "in.csv", "--ask", 3)
    save(read("in.csv").replace("garden", "yard"), "in.csv")
    assert label("in.csv", "in.csv", "--ask", 3)["labelled"] == 30
    ours = read("in.csv")
    ours.loc[70, "predicted"] = "attic"
    for order in (np.arange(90)[::-1], np.append(np.delete(np.arange(90), 68), 68)):
        moved = {name: ours[name].to_numpy()[order] for name in ("text", "label")}
        save(ours.assign(**moved, checked="yes"), "in.csv")
        assert "sorted or deleted without" in label("in.csv", "in.csv", "--ask", 3, status=2)
    save(
        ours.assign(text=ours.text.mask(ours.index == 70, "reworded")).replace(
            "attic", "kitchen" if ours.vote_text[70] == "yard" else "yard"
        ),
        "in.csv",
    )
    assert label("in.csv", "in.csv", "--ask", 3)["labelled"] == 31
    save(read("in.csv").replace({"yard": "out", "kitchen": "in"}), "in.csv")
    label("in.csv", "in.csv", "--ask", 3)
    assert "cotrain_predicted" not in read("in.csv")


def test_a_label_can_be_typed_where_minus_one_means_none():
    frame, _ = tickets()
    save(
        frame.assign(label=frame.label.map({"garden": 0, "kitchen": 1}).fillna(-1).astype(int)),
        "in.csv",
    )
    command = "in.csv", "in.csv", "--ask", 3, "--set", "unlabelled_mark=-1"
    label(*command)
    ours = read("in.csv")
    save(ours.assign(predicted=ours.predicted.mask(ours.index == 70, 1 - ours.predicted)), "in.csv")
    assert [label(*command)["labelled"] for _ in range(2)] == [31, 31]


@pytest.mark.parametrize("out", ["in.csv", "out.csv"])
def test_a_file_that_is_saved_meanwhile_is_left_alone(out, monkeypatch):
    save(tickets()[0], "in.csv")
    fit_prepared = TextLabeller.fit_prepared

    def slowly(*arguments):
        Path(out).write_text("saved meanwhile")
        return fit_prepared(*arguments)

    monkeypatch.setattr(TextLabeller, "fit_prepared", slowly)
    beside = out.replace(".", "-new.")
    assert beside in label("in.csv", out, "--ask", 3, status=2)
    assert Path(out).read_text() == "saved meanwhile" and read(beside).predicted.count() == 90


def test_a_private_file_stays_private_and_a_link_stays_a_link():
    save(tickets()[0], "in.csv")
    Path("in.csv").chmod(0o600)
    Path("link.csv").symlink_to("in.csv")
    label("link.csv", "link.csv", "--ask", 3)
    assert Path("link.csv").is_symlink() and stat.S_IMODE(Path("in.csv").stat().st_mode) == 0o600
    assert "predicted" in read("in.csv") and len(list(Path().iterdir())) == 2


def formatted_workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Tickets"
    for row in [["Our tickets"], [], ["text", "label"], *tickets()[0].values.tolist()]:
        sheet.append([None, *(cell if cell == cell else None for cell in row)])
    sheet["D3"], sheet["D4"], sheet["B5"].hyperlink = "length", "=LEN(B4)", "https://example.org/5"
    sheet["B6"].comment, sheet.auto_filter.ref = Comment("ask sales", ""), "B3:D93"
    sheet.merge_cells("B1:H1")
    book.create_sheet("Budget")["A1"] = 42
    chart = BarChart()
    chart.add_data(Reference(book["Budget"], 1, 1))
    book["Budget"].add_chart(chart)
    return book


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_gains_columns_and_nothing_else_changes():
    formatted_workbook().save("in.xlsx")
    shutil.copy("in.xlsx", "before.xlsx")
    label("in.xlsx", "in.xlsx", "--ask", 3)
    before, after = parts_of("before.xlsx"), parts_of("in.xlsx")
    assert [name for name in before | after if before[name] != after[name]] == [
        "xl/worksheets/sheet1.xml"
    ]
    label("in.xlsx", "in.xlsx", "--ask", 3)
    label("in.xlsx", "last.xlsx")
    old, new = (openpyxl.load_workbook(name)["Tickets"] for name in ("before.xlsx", "last.xlsx"))
    assert [row[:4] for row in new.values] == [row[:4] for row in old.values]
    assert [cell.value for cell in new[3]][4:] == [
        "predicted", "confidence", "accepted", "vote_text", "iteration", None, "asked", "fingerprint"
    ]  # fmt: skip
    assert new["B5"].hyperlink.target == "https://example.org/5" and new["B6"].comment
    assert (new.auto_filter.ref, new.merged_cells) == (old.auto_filter.ref, old.merged_cells)


@pytest.mark.parametrize("lost", ["comment", "sheet", "colour", "outside its table"])
def test_what_was_added_to_a_workbook_is_not_replaced(lost):
    formatted_workbook().save("in.xlsx")
    label("in.xlsx", "out.xlsx")
    label("in.xlsx", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    if lost == "comment":
        book["Tickets"]["B9"].comment = Comment("wrong?", "")
    elif lost == "sheet":
        book.create_sheet("Notes")["A1"] = "mine"
    elif lost == "colour":
        book["Tickets"]["B9"].fill = PatternFill("solid", fgColor="FFFF00")
    else:
        book["Tickets"]["B2"] = "checked up to row 40"
    book.save("out.xlsx")
    assert lost in refused("in.xlsx", "out.xlsx")


def test_classes_keep_their_names_and_values_their_types():
    frame, _ = tickets()
    about = {
        "info": {"features": {"label": {"names": ["kitchen", "garden"], "_type": "ClassLabel"}}}
    }
    table = pa.table(
        {
            "text": frame.text.tolist(),
            "label": pa.array(frame.label.map({"kitchen": 0, "garden": 1}).fillna(-1), pa.int8()),
            "id": [Decimal(12345678901234567890 + n) for n in range(90)],
            "price": pa.array([float("nan"), 0.1 + 0.2] * 45),
            "day": [datetime.date(2024, 3, 1)] * 90,
        },
        metadata={"huggingface": json.dumps(about)},
    )
    pq.write_table(table, "in.parquet")
    for suffix in FORMATS * 2:
        label("in.parquet", f"out{suffix}")
    out = pq.read_table("out.parquet")
    assert out.select(table.column_names).schema.equals(table.schema, check_metadata=True)
    assert out["label"] == table["label"] and set(out["predicted"].to_pylist()) == {
        "garden",
        "kitchen",
    }
    assert read("out.csv").label.equals(frame.label)
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[2][2:4] == (
        "12345678901234567891",
        0.1 + 0.2,
    )
    first = json.loads(Path("out.jsonl").read_text().splitlines()[0], parse_constant=pytest.fail)
    assert (first["id"], first["price"]) == (12345678901234567890, None)


def test_json_keeps_its_digits_its_keys_and_half_an_emoji():
    lines = [
        json.dumps({"text": t} | ({"label": c} if c == c else {})) for t, c in tickets()[0].values
    ]
    lines[0] = lines[0][:-1] + ', "Text": "\\ud83d\\uffff", "x": [1.10, 0.12345678901234567890]}'
    Path("in.jsonl").write_text("\n".join(lines))
    for suffix in FORMATS * 2:
        label("in.jsonl", f"out{suffix}", "--text", "text")
    out = Path("out.jsonl").read_text().replace("\uffff", "\\uffff").splitlines()
    assert all(
        after.startswith(line[:-1] + ', "predicted"')
        for line, after in zip(lines, out, strict=True)
    )
    assert unescape(openpyxl.load_workbook("out.xlsx").active["C2"].value) == "\ud83d\uffff"


@pytest.mark.parametrize(
    ("encoding", "separator", "line_end"),
    [
        ("utf-8-sig", ",", "\r\n"),
        ("utf-16", "\t", "\r\n"),
        ("cp1250", ";", "\n"),
        ("utf-8", "|", "\r"),
    ],
)
def test_a_text_file_keeps_its_form(encoding, separator, line_end):
    frame, _ = tickets()
    frame["text"] = "  Zamówiłem książkę, ale przesyłka była uszkodzona " + frame.text
    frame.to_csv("in.csv", index=False, sep=separator, encoding=encoding, lineterminator=line_end)
    before = Path("in.csv").read_bytes()
    for _ in range(2):
        label("in.csv", "in.csv", "--ask", 3)
    after = Path("in.csv").read_bytes()
    lines = zip(
        *(data.decode(encoding).split(line_end)[:-1] for data in (before, after)), strict=True
    )
    assert after[:4] == before[:4] and all(new.startswith(old + separator) for old, new in lines)


TEXTS = st.text("ab 01.,;\t\"'=-@#_xD\n\r\x01é😀[]{}", max_size=8) | st.sampled_from(
    ["007", "1e5", "_x000D_", "#N/A", "TRUE", " a ", "=1+1", "12345678901234567890", "NA", "'=1"]
)
NUMBERS = st.integers(-(2**62), 2**62) | st.none()
COLUMNS = st.one_of(
    st.lists(cells, min_size=5, max_size=5)
    for cells in (TEXTS, NUMBERS, st.floats(allow_nan=False, allow_infinity=False), st.booleans())
)


def write_cells(rows, path):
    """Write the rows with a plain library call, and return the cells that the file now holds."""
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=",\t"[path.suffix == ".tsv"]).writerows(rows)
    elif path.suffix == ".jsonl":
        path.write_text(
            "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])
        )
    elif path.suffix == ".parquet":
        pq.write_table(pa.table(list(zip(*rows[1:], strict=True)), names=rows[0]), path)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([with_xlsx_escapes(c) if isinstance(c, str) else c for c in row])
            for cell in book.active[book.active.max_row]:
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
        book.save(path)
    return read_cells(path)


def read_cells(path):
    if path.suffix in (".csv", ".tsv"):
        text = io.StringIO(path.read_bytes().decode(), newline="")
        return list(csv.reader(text, delimiter=",\t"[path.suffix == ".tsv"]))
    if path.suffix == ".xlsx":
        rows = openpyxl.load_workbook(path).active.values
        return [[unescape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    is_json = path.suffix == ".jsonl"
    records = (
        list(map(json.loads, path.read_text().split("\n")[:-1]))
        if is_json
        else pq.read_table(path).to_pylist()
    )
    return [list(records[0]), *(list(record.values()) for record in records)]


@pytest.mark.parametrize(
    "suffix", [FORMATS[0], *(pytest.param(one, marks=pytest.mark.slow) for one in FORMATS[1:])]
)
@settings(max_examples=8, phases=[Phase.generate])
@given(columns=st.lists(COLUMNS, min_size=1, max_size=3), other=st.sampled_from(FORMATS))
def test_every_cell_of_the_users_comes_out_as_it_went_in(tmp_path_factory, suffix, columns, other):
    folder, frame = tmp_path_factory.mktemp("cells"), tickets(20, 10)[0]
    rows = [["text", "label", *(f"c{n}" for n in range(len(columns)))]]
    for number, (text, name) in enumerate(frame.values):
        rows.append(
            [text, name if name == name else None, *(cells[number % 5] for cells in columns)]
        )
    before = write_cells(rows, source := folder / f"in{suffix}")
    flags = "--text", "text", "--set", "quote='\"'", "--set", "header_rows=1"
    for out in (folder / f"out{other}", source):
        for _ in range(2):
            label(source, out, "--ask", 2, *flags)
        for old_row, new_row in zip(before, read_cells(out), strict=True):
            for old, new in zip(old_row, new_row, strict=False):
                expected = escape_formula(old) if out.suffix in (".csv", ".tsv") else old
                if out == source:
                    assert (new, type(new)) == (expected, type(expected))
                else:  # another format may have no such type
                    assert (
                        new == expected
                        or str(new or "") == str(expected or "")
                        or new == str(expected)
                    )


@pytest.fixture
def store():
    sweep(tiny_spec(), "results")
    return Path("results")


@pytest.mark.slow
def test_a_report_replaces_its_own_files_and_no_others(store):
    Path("paper/tables").mkdir(parents=True)
    for name in ("paper/methods.md", "paper/tables/results.tex"):
        Path(name).write_text("mine")
    before, result = snapshot(Path("paper")), cli("report", store, "--out", "paper")
    assert result.exit_code == 2 and all(str(path) in result.stderr for path in before)
    assert snapshot(Path("paper")) == before

    assert (
        cli("report", store).exit_code
        == cli("report", store, "--metric", "macro_f1").exit_code
        == 0
    )
    (record := store / ".cotrain-written.json").rename("record")  # an equal report needs none
    assert cli("report", store, "--metric", "macro_f1").exit_code == 0
    Path("record").replace(record)
    (store / "methods.md").write_text("edited")
    result = cli("report", store)
    assert result.exit_code == 2 and "results/methods.md would be lost" in result.stderr
    (store / "methods.md").unlink()
    (store / "figures/curves.svg").write_text("edited")
    sweep(tiny_spec(algorithm="supervised"), "plain")  # its report has no curves
    assert "curves.svg is no part" in cli("report", "plain", "--out", store).stderr
    assert [path.name for path in store.glob("figures/curves.*")] == ["curves.svg"]


def test_explain_replaces_its_own_file_and_no_other(store):
    first, second = pd.read_parquet(store / "runs").query("algorithm == 'co-training'").run_id
    for run_id in (first, second):
        assert cli("explain", store, run_id, "--out", "picks.xlsx").exit_code == 0
    save(read("picks.xlsx").assign(note="mine"), "picks.xlsx")
    assert cli("explain", store, first, "--out", "picks.xlsx").exit_code == 2
    assert "note" in read("picks.xlsx")


@pytest.mark.slow
def test_a_report_in_little_address_space_says_which_figures_it_lacks(store, monkeypatch):
    monkeypatch.setenv("COTRAIN_CACHE", "cache")
    limited = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33)); import cotrain.__main__"
    done = python("-c", limited, "report", store)
    assert done.returncode == 0 and "ulimit -v" in done.stderr and "curves" in done.stderr
    assert (
        "ulimit -v" in (store / "report.html").read_text()
        and (store / "tables/results.tex").exists()
    )
