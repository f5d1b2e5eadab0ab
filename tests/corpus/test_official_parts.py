"""Official parts, the validation set, and choosing on it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cotrain
import cotrain_analysis as analysis
from cotrain_corpus.corpus_file import read_corpus, write_corpus
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_corpus
from cotrain_sweep.plan.partitions import draw_partition, resolve_sizes
from making import cli, sweep, tiny_spec

PART = np.array(["Train"] * 60 + ["dev"] * 20 + [" test"] * 40)
LABEL = np.resize(["cats", "dogs"], 120)
TEXT = [
    f"{label} {label}{'abc'[row % 3]} {row}" + " unseen unseen" * (row >= 60)
    for row, label in enumerate(LABEL)
]
FRAME = pd.DataFrame({"split": PART, "label": LABEL, "text": TEXT})


def load(source=FRAME, **keys):
    return load_corpus(Dataset(source=source, **keys), Path())


def test_each_set_comes_from_its_part_and_only_train_shapes_the_features(tmp_path):
    corpus = load(part="split")
    assert b"unseen" not in corpus.feature_names.tobytes() and corpus.id != load(label="label").id
    rows = draw_partition(corpus, resolve_sizes(corpus, 6, None, None, False, "part", "random"), 0)
    assert sorted([*rows.labelled, *rows.unlabelled]) == list(range(60))
    assert [*rows.validation, *rows.test] == list(range(60, 120))
    rows = draw_partition(corpus, resolve_sizes(corpus, 6, 10, 8, False, 4), 0)
    assert set(PART[rows.test]) == {" test"} and list(map(len, rows)) == [6, 10, 4, 8]
    longer = load(
        FRAME.assign(text=FRAME.text.where(PART == "Train", FRAME.text * 9)), part="split"
    )
    write_corpus(longer, tmp_path / "sent.npz")
    assert read_corpus(tmp_path / "sent.npz").features.mean_lengths.tolist() == [2]


def test_files_and_folders_name_their_parts(tmp_path):
    for name, rows in FRAME.groupby("split"):
        (tmp_path / "files").mkdir(exist_ok=True)
        rows[["label", "text"]].to_csv(tmp_path / f"files/pets_{name.strip()}.csv", index=False)
        for row in rows.itertuples():
            (folder := tmp_path / "trees" / name.strip() / row.label).mkdir(
                parents=True, exist_ok=True
            )
            (folder / f"{row.Index}.txt").write_text(row.text)
    for source in ("files", "trees"):
        assert load(tmp_path / source, part=True).sizes_by_part.tolist() == [
            [30, 30],
            [10, 10],
            [20, 20],
        ]
        assert "set part = true" in load(tmp_path / source).notes[-1].text


def test_the_newsgroups_have_their_by_date_parts(corpora):
    corpus = load("20newsgroups", classes=["comp.graphics", "alt.atheism"], part=True)
    assert corpus.sizes_by_part.tolist() == [[480, 584], [0, 0], [319, 389]]


def test_init_writes_the_key_and_plan_and_run_say_when_parts_are_pooled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("pets.csv", index=False)
    assert "test (40)" in cli("init", "pets.csv", "--no-embed").stdout
    spec = Path("sweep.toml").read_text()
    assert 'part = "split"' in spec and 'label = "label"' in spec and "test = 40" in spec
    assert cli("label", "sweep.toml", "--out", "out.csv").exit_code == 0
    assert len(pd.read_csv("out.csv").predicted.dropna()) == 120
    Path("sweep.toml").write_text(spec.replace('part = "split"', ""))
    for output in (cli("plan").stdout, cli("run", "--serial").stderr):
        assert 'set part = "split"' in output
        assert re.search("Warning: (pets: )?Duplicate documents", output)


@pytest.mark.parametrize(
    ("dataset", "grid", "message"),
    [
        ({"source": FRAME.replace("dev", "extra")}, {}, "row 61 is in no part"),
        ({"source": FRAME[:80]}, {}, "both a train and a test part"),
        (
            {"source": FRAME.assign(label=[*LABEL[:-9], *["owls"] * 9])},
            {},
            'no row of the class "owls"',
        ),
        ({}, {"test": 41}, "test part .* has 40 rows"),
        ({}, {"unlabelled": 55}, "60 rows for L and U in its train part"),
        ({"part": False, "label": "label"}, {"validation": "part"}, "no validation part"),
    ],
)
def test_parts_that_cannot_be_are_explained(dataset, grid, message, tmp_path):
    with pytest.raises(cotrain.InputError, match=message):
        sweep(
            tiny_spec({"source": FRAME, "part": "split"} | dataset, **{"unlabelled": 9} | grid),
            tmp_path,
        )


@pytest.mark.slow
def test_settings_are_chosen_on_validation_and_judged_on_test(tmp_path):
    spec = tiny_spec(
        m=[1, 2, 4], k=[0, 2, 6], seed=range(6), validation=40, split=["natural", "random"]
    )
    results = sweep(spec, tmp_path)
    runs = results.runs.query("algorithm == 'co-training'")
    for over, fixed in ((["m", "k"], ["split"]), (["split"], ["m", "k"])):
        best = [
            min(
                group.to_dict("records"),
                key=lambda run, over=over: (-run["validation_accuracy"], *map(run.get, over)),
            )
            for _, group in runs.groupby(["seed", *fixed])
        ]
        chosen = analysis.chosen_runs(tmp_path, over).query("algorithm == 'co-training'")
        assert set(chosen.run_id) == {run["run_id"] for run in best}
    table = (
        analysis.chosen_on_validation(tmp_path, "split", by=["method"])
        .set_index(["method", "measure"])
        .estimate
    )
    assert table["co-training", "accuracy"] == pytest.approx(chosen.accuracy.mean())
    assert chosen.accuracy.mean() < runs.groupby(["seed", *fixed]).accuracy.max().mean()

    by_setting = analysis.chosen_on_validation(tmp_path, "split").query("method == 'co-training'")
    assert by_setting["name"].nunique() == 9

    both = results.runs.query("algorithm == 'supervised-with-validation'")
    assert both.validation_accuracy.isna().all() and set(
        results.iterations.merge(both[["fit_id"]]).n_labelled
    ) == {46}
    lead = table["co-training", "over_supervised_with_validation"]
    assert lead == pytest.approx(chosen.accuracy.mean() - both.accuracy.mean())
    assert cli("report", tmp_path).exit_code == 0 and (tmp_path / "tables/chosen.csv").exists()
