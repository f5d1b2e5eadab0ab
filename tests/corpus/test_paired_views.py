"""The key `pair`: two views of known dependence, made from one text."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cotrain
from cotrain_analysis import Sweep
from cotrain_cluster import bundle
from cotrain_core.common.errors import InputError
from cotrain_core.common.notes import Note, named_notes
from cotrain_corpus import sources
from cotrain_corpus.corpus_file import read_corpus, write_corpus
from cotrain_corpus.diagnostics import find_warnings
from cotrain_corpus.pair_levels import Level
from cotrain_corpus.preparation.partners import choose_partners, count_kinds
from cotrain_sweep.plan.partitions import draw_partition, resolve_sizes
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.replay.replay import replay
from cotrain_sweep.spec import read_spec
from making import assert_same_rows, cli, sweep, tickets, tiny_spec

TICKETS = tickets(n_rows=120, n_labelled=120)[0]
PAIRED_SPEC = '[[dataset]]\nsource = "tickets.csv"\npair = { same = [0, 0.5] }\n'
SHARES = st.sampled_from([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
LEVELS = st.builds(Level, SHARES, SHARES).filter(lambda level: level.rest >= 0)


def block(pair=True, source=TICKETS, **keys):
    return {"source": source, "name": "tickets", "pair": pair, **keys}


def load(pair=True, source=TICKETS, **keys):
    return cotrain.load_corpus(block(pair, source, **keys))


def partners_of(labels, level, copies=None):
    copies = np.arange(len(labels)) if copies is None else copies
    return choose_partners(labels, np.zeros_like(labels), copies, level)


@given(st.lists(st.integers(2, 40), min_size=2, max_size=4), LEVELS)
def test_each_text_stands_once_and_the_shares_are_met_in_each_class(sizes, level):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows, partners = np.arange(len(labels)), partners_of(labels, level)
    assert sorted(partners) == rows.tolist()
    counts = np.array([count_kinds(size, level) for size in sizes])
    assert np.abs(counts - np.outer(sizes, level)).max() <= 1 + 1e-9
    assert not counts[:, np.array(level) == 0].any()
    n_same, n_noise = counts.T
    lone_noise = n_noise if n_noise.sum() == 1 else 0  # it has no other row to exchange with
    n_own = np.bincount(labels[partners == rows], minlength=len(sizes))
    assert (n_own == n_same + lone_noise).all()
    assert (np.bincount(labels[labels[partners] != labels], minlength=len(sizes)) <= n_noise).all()


def test_noise_says_nothing_of_the_class():
    labels = np.repeat([0, 1, 2], [6000, 3000, 1000])
    for noise in (1, 0.6):
        table = pd.crosstab(labels, labels[partners_of(labels, Level(0, noise))], normalize="index")
        expected = (1 - noise) * np.eye(3) + noise * np.array([0.6, 0.3, 0.1])
        assert np.abs(table.to_numpy() - expected).max() < 0.04


@given(st.lists(st.integers(0, 4), min_size=2, max_size=20))
def test_a_row_gets_a_copy_of_its_text_only_where_it_must(texts):
    copies = np.array([texts.index(text) for text in texts])
    partners = partners_of(np.zeros_like(copies), Level(0, 0), copies)
    unavoidable = max(2 * np.bincount(copies).max() - len(texts), 0)
    assert (partners != np.arange(len(texts))).all()
    assert (copies[partners] == copies).sum() == unavoidable


def test_the_pairing_never_changes():
    assert partners_of(np.arange(12) % 2, Level(0.3, 0.3)).tolist() == [
        0,
        1,
        5,
        11,
        6,
        8,
        4,
        2,
        7,
        9,
        10,
        3,
    ]


def test_levels_share_rows_and_one_reading_and_differ_in_the_second_view(monkeypatch):
    datasets = read_spec({"dataset": block({"same": [0, 0.7], "noise": [0, 0.3, 0.6]})}).datasets
    assert [dataset.name.removeprefix("tickets ") for dataset in datasets] == [
        *("same=0 noise=0", "same=0 noise=0.3", "same=0 noise=0.6"),
        *("same=0.7 noise=0", "same=0.7 noise=0.3"),
    ]
    plain, last = load(False), load({"same": 0.7, "noise": 0.3})
    readings, load_raw = [], sources.load_raw
    monkeypatch.setattr(sources, "load_raw", lambda *args: readings.append(1) or load_raw(*args))
    corpora = list(map(sources.CorpusLoader(Path()).load, datasets))
    assert len(readings) == 1 and corpora[-1].id == last.id
    assert len({plain.id, *(corpus.id for corpus in corpora)}) == 6

    def partition(corpus):
        return np.concatenate(draw_partition(corpus, resolve_sizes(corpus, 6, 50, 30, False), 3))

    words = plain.features.block(0).toarray()
    for corpus in corpora:
        assert (corpus.origin, corpus.view_names) == ("tickets", ("first", "second"))
        assert (corpus.features.block(0).toarray() == words).all()
        assert (corpus.features.block(1).toarray() == words[corpus.partners]).all()
        assert corpus.view_feature_names(1) == plain.view_feature_names(0)
        assert (partition(corpus) == partition(plain)).all()
        assert not find_warnings(corpus)


def test_blocks_whose_names_look_like_levels_do_not_share_data():
    blocks = [
        block(name="tickets same=0 noise=0"),
        block({"same": 1}, TICKETS[:80], name="tickets same=1 noise=0"),
    ]
    corpora = map(sources.CorpusLoader(Path()).load, read_spec({"dataset": blocks}).datasets)
    assert [len(corpus.labels) for corpus in corpora] == [120, 80]


def test_a_grid_names_all_levels_or_one():
    blocks = [block({"same": [0, 1]}), {"source": "digits"}]
    grids = [{"dataset": "tickets"}, {"dataset": ["tickets same=1 noise=0", "digits"]}]
    spec = read_spec({"dataset": blocks, "grid": grids})
    assert [len(spec.select_grids(dataset.name)) for dataset in spec.datasets] == [1, 2, 1]
    with pytest.raises(InputError, match='"tickets" is used twice'):
        read_spec({"dataset": [blocks[0], block(False)]})


def test_texts_are_joined_and_paired_within_a_part_after_rows_are_chosen(tmp_path):
    frame = TICKETS.assign(title="heading", part=["train"] * 80 + ["test"] * 40)
    frame.loc[:9, "label"], frame.loc[10:19, "label"] = None, "cellar"
    keys = {"views": ["title", "text"], "part": "part", "classes": ["garden", "kitchen"]}
    corpus = load({"noise": 0.5}, frame, **keys)
    assert corpus.source_rows.tolist() == list(range(20, 120))
    assert (corpus.parts[corpus.partners] == corpus.parts).all()
    assert "heading" in corpus.view_feature_names(1) and len(corpus.view_feature_names(1)) > 1
    assert corpus.notes[-1].text.startswith("10 rows have no label")

    write_corpus(corpus, tmp_path / "sent.npz")
    sent = read_corpus(tmp_path / "sent.npz")
    assert sent.pair == {"same": 0, "noise": 0.5} and (sent.partners == corpus.partners).all()


def test_duplicates_and_missed_shares_are_warned_of():
    (warning,) = find_warnings(load(source=pd.concat([TICKETS, TICKETS[:3]], ignore_index=True)))
    assert "Duplicate documents, once prepared: 3." in warning.text
    *_, note = load({"same": 0.9}, TICKETS.groupby("label").head(3), min_df=1).notes
    assert note.code == "pair-shares" and "same = 1.00" in note.text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pair": {"same": 0.6, "noise": 0.6}}, "add up to more than 1"),
        ({"pair": {"same": [0.6, 0.9], "noise": 0.6}}, "add up to more than 1"),
        ({"pair": {"same": [0, 0.5]}}, "stands for several data sets"),
        *(({"pair": {"same": bad}}, "from 0 to 1") for bad in (30, True, [], "0.3", np.nan)),
        ({"pair": {"nois": 0}}, '"noise"'),
        ({"pair": 0.3}, "a table such as"),
        ({"character_view": 3}, "`character_view` asks for another"),
        ({"votes": "label"}, "`votes` asks for another"),
        ({"class_names": True}, "`class_names` asks for another"),
        ({"views": {"own": {"columns": "text", "raw": True}}}, "`views.own` cannot"),
        ({"views": {"own": {"columns": "text", "embed": True}}}, "`views.own` cannot"),
        ({"source": "digits"}, "pair does not apply"),
        ({"source": (np.eye(4), [0, 0, 1, 1])}, "holds numbers"),
        ({"source": (["aa", "bb", "cc"], list("aab")), "min_df": 1}, '"b" has a single row'),
    ],
)
def test_what_cannot_be_paired_is_refused(keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(**keys)


@pytest.mark.parametrize(
    "command",
    [
        "label paired.toml --out out.csv",
        "label tickets.csv --from paired.toml --out out.csv",
        "label tickets.csv --set pair=true --out out.csv",
        "advise paired.toml",
        "init tickets.csv --set pair={}",
    ],
)
def test_commands_for_unlabelled_data_refuse_it(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TICKETS.to_csv("tickets.csv", index=False)
    Path("paired.toml").write_text(PAIRED_SPEC)
    result = cli(*command.split())
    assert result.exit_code == 2 and "from every row's label" in " ".join(result.stderr.split())


@pytest.mark.slow
def test_with_embed_each_view_embeds_one_text(model):
    corpus = load(embed=True)
    assert corpus.view_names == ("first", "second") and corpus.features.embeddings == (0, 1)
    vectors = load(False, embed=True).features.block(1)
    assert (corpus.features.block(0) == vectors).all()
    assert (corpus.features.block(1) == vectors[corpus.partners]).all()


@pytest.mark.slow
def test_equal_views_have_no_ca_and_no_exchange_like_the_duplicate_split(tmp_path):
    spec = tiny_spec(block({"same": [0, 1]}), split=["natural", "duplicate"])
    results = sweep(spec, tmp_path)
    assert results.datasets["tickets same=1 noise=0"]["pair"] == {"same": 1, "noise": 0}
    runs = results.runs[results.runs.algorithm == "co-training"]
    ca = (
        results.ca.merge(runs[["fit_id", "dataset", "split"]])
        .groupby(["dataset", "split"])
        .ca.max()
    )
    assert ca["tickets same=1 noise=0"].to_dict() == {"duplicate": 0, "natural": 0}
    assert ca["tickets same=0 noise=0", "natural"] > 0

    equal = runs[runs.dataset == "tickets same=1 noise=0"]
    pairs = equal.merge(results.baselines.query("role == 'no-exchange'"))
    without_exchange = results.runs.set_index("run_id").accuracy[pairs.baseline_run_id]
    assert len(pairs) == 4 and pairs.accuracy.tolist() == without_exchange.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", [{"learner": ["multinomial-nb", "ridge"]}, {"algorithm": "blend"}]
)
def test_a_test_rows_text_in_a_training_row_tells_no_learner_its_class(method, tmp_path):
    """Each text is a word of its own, so only a leak between the views can beat chance."""
    words = [a + b + c for a in "bdgkmptz" for b in "aeiou" for c in ("na", "ro", "si", "lu", "ve")]
    dataset = block(source=(words, ["a", "b"] * 100), min_df=1, stop_words=False)
    grid = {"labelled": 100, "unlabelled": 40, "split": ["natural", "random"], **method}
    runs = sweep(tiny_spec(dataset, **grid), tmp_path).runs
    assert "all-labels" in set(runs.algorithm) and runs.accuracy.max() < 0.65


def test_only_the_notes_of_all_levels_are_given_once():
    common, rare = Note("common", "Common."), Note("rare", "Rare.")
    first, second = (f"a{Level(same, 0).suffix}" for same in (0, 0.5))
    notes = named_notes({first: [common], second: [common, rare], "a": [common]})
    assert list(map(str, notes)) == ["a, at every level: Common.", f"{second}: Rare.", "a: Common."]


@pytest.mark.slow
def test_plan_run_and_report_warn_once_for_all_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([TICKETS, TICKETS[:3]]).to_csv("tickets.csv", index=False)
    Path("sweep.toml").write_text(f"{PAIRED_SPEC}[grid]\nseed = 0\nk = 1")
    outputs = [
        cli("plan").output,
        cli("run", "--serial").output,
        str(Sweep("results").data_warnings),
    ]
    for output in outputs:
        assert output.count("Duplicate") == output.count("tickets, at every level: Duplicate") == 1


@pytest.mark.slow
def test_a_replay_shows_both_texts(tmp_path):
    TICKETS.to_csv(tmp_path / "tickets.csv", index=False)
    dataset = block({"noise": [0, 0.5]}, str(tmp_path / "tickets.csv"))
    runs = sweep(tiny_spec(dataset, baselines=False, seed=0), tmp_path / "out").runs
    (run_id,) = runs.run_id[runs.dataset == "tickets same=0 noise=0.5"]
    picks, partners = replay(tmp_path / "out", run_id).picks, load({"noise": 0.5}).partners
    assert set(picks.teacher) == {"first", "second"}
    for row, teacher, text in zip(picks.row - 1, picks.teacher, picks.text, strict=True):
        both = [f"first: {TICKETS.text[row]}", f"second: {TICKETS.text[partners[row]]}"]
        assert sorted(text.splitlines()) == both and text.startswith(teacher)


@pytest.mark.slow
def test_a_bundle_carries_every_level_and_needs_no_file(tmp_path):
    data, spec, folder = tmp_path / "tickets.csv", tmp_path / "sweep.toml", tmp_path / "bundle"
    TICKETS.to_csv(data, index=False)
    spec.write_text(f"{PAIRED_SPEC}[grid]\nseed = 0\nk = 2")
    folder.mkdir()
    bundle.write_bundle(make_plan(read_spec(spec)), folder)
    direct = sweep(spec, tmp_path / "direct")
    data.unlink()
    corpora = list(map(read_corpus, (folder / bundle.CORPORA).iterdir()))
    sent = sweep(folder / bundle.SPEC, tmp_path / "sent", _prepared=corpora)
    assert_same_rows(tmp_path / "sent", tmp_path / "direct")
    assert len(sent.datasets) == 2 and sent.datasets == direct.datasets
