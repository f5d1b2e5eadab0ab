import json

import pytest

import cotrain
from making import TINY_TOML, cli, python, tickets


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "sweep.toml"
    path.write_text(TINY_TOML + "[grid]\nseed = { stop = 3 }\nk = [2, 5]\n")
    return path


def test_help_version_and_import_load_neither_ray_nor_numba():
    script = (
        "import sys, cotrain\nfrom cotrain.cli import main\n"
        "for flag in ('--help', '--version'): main([flag], standalone_mode=False)\n"
        "print({'ray', 'numba', 'sklearn'} & set(sys.modules))"
    )
    assert python("-c", script).stdout.splitlines()[-1] == "set()"


def test_plan_run_and_status_agree(spec, tmp_path):
    out = tmp_path / "out"
    before = json.loads(cli("plan", spec, "--out", out, "--json").stdout)
    assert (before["runs"], before["fits"], before["done"]) == (24, 15, 0)
    assert before["estimated_bytes"] > 0 and not out.exists()
    ran = cli("run", spec, "--out", out, "--serial")
    assert ran.exit_code == 0
    assert "95% interval" in ran.stdout and "15 of 15 fits" in ran.stderr
    assert json.loads(cli("plan", spec, "--out", out, "--json").stdout)["done"] == 24
    assert cli("status", out).stdout == "24 done, 0 failed, 0 pending\n"


def test_a_failing_fit_gives_exit_status_1(spec, tmp_path):
    (tmp_path / "broken_split.py").write_text(
        "from cotrain_core.splits.base import Split\n"
        "class Broken(Split):\n    def views(self, task): raise KeyError('no')\n"
    )
    spec.write_text(spec.read_text() + 'split = ["random", "broken_split:Broken"]')
    ran = cli("run", spec, "--out", tmp_path / "out", "--serial")
    assert ran.exit_code == 1 and "12 runs failed" in ran.stderr
    assert "12 runs of 6 fits: KeyError: 'no'" in cli("status", tmp_path / "out").stdout


@pytest.mark.slow
def test_the_demo_needs_no_data(tmp_path, monkeypatch):
    monkeypatch.delenv("COTRAIN_DATA", raising=False)
    assert cli("demo", "--out", tmp_path, "--serial").exit_code == 0
    assert json.loads(cli("status", tmp_path, "--json").stdout)["done"] > 2000
    assert "CA against gain" in (tmp_path / "report.html").read_text()


def test_datasets_says_what_is_at_hand(monkeypatch):
    monkeypatch.delenv("COTRAIN_DATA", raising=False)
    at_hand = dict(line.split()[:2] for line in cli("datasets").stdout.splitlines()[2:7])
    assert at_hand["digits"] == "yes" and at_hand["news-2x2"] == "no"


@pytest.mark.parametrize("command", ["status", "report"])
def test_a_folder_without_results_is_bad_input(command, tmp_path):
    result = cli(command, tmp_path / "nothing")
    assert result.exit_code == 2 and "holds no results" in result.stderr


def test_plan_counts_the_largest_grid_without_walking_through_it(tmp_path, monkeypatch):
    (tmp_path / "huge.toml").write_text(TINY_TOML + "[grid]\nseed = { start = 0, stop = 20000000 }")
    monkeypatch.setattr("cotrain_sweep.plan.plan.Plan.missing", None)
    monkeypatch.setattr("cotrain.heartbeat.SECONDS_TO_FIRST_LINE", 0)
    result = cli("plan", tmp_path / "huge.toml", "--json")
    found = json.loads(result.stdout)
    assert found["runs"] == 10**8 and found["estimated_seconds"] > 0 and "so far" in result.stderr


def test_a_dataset_block_is_read_and_prepared_from_python(tmp_path):
    tickets()[0].to_csv(tmp_path / "tickets.csv", index=False)
    block = {"source": "tickets.csv", "label": "label", "text": "text"}
    raw, corpus = cotrain.read_dataset(block, tmp_path), cotrain.load_corpus(block, tmp_path)
    assert len(raw.views["text"]) == 90 and raw.labels.count(None) == 60
    assert corpus.classes == ("garden", "kitchen") and corpus.sizes_by_part[0].sum() == 30
    with pytest.raises(cotrain.InputError, match='Did you mean "label"'):
        cotrain.load_corpus(block | {"lable": "label"}, tmp_path)
