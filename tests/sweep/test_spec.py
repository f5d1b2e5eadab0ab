import pytest

from cotrain import InputError
from cotrain_sweep.spec import read_spec
from making import TINY_TOML, cli, snapshot, sweep, tiny_spec


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    out = tmp_path_factory.mktemp("store")
    sweep(tiny_spec(), out)
    return out


def grid(line):
    return f"{TINY_TOML}[grid]\n{line}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (grid("labeled = 6"), ["grid.labeled", 'Did you mean "labelled"']),
        (grid("alpha = [0.6, 0.8]"), ["grid.alpha", "larger one first"]),
        (grid("alpha = [[0.8, 0.6], [80, 60]]"), ["grid.alpha", "from 0 to 1"]),
        (grid("alpha = 0.8"), ["grid.alpha", "a pair"]),
        (grid("k = [5, -1]"), ["grid.k", "0 or more", "-1"]),
        (grid("k = true"), ["grid.k", "whole number"]),
        (grid("m = []"), ["grid.m", "empty"]),
        (grid("seed = { start = 3, stop = 3 }"), ["grid.seed", "empty"]),
        (grid("seed = { stop = 2000000000 }"), ["2,000,000,000 points", "limits"]),
        (grid("labelled = 5000"), ["grid.labelled = 5000", "200 rows"]),
        (grid("labelled = 100\nunlabelled = 100"), ["grid.labelled", "grid.unlabelled"]),
        (grid("labelled = { per_class = [0, 5] }"), ["grid.labelled", "per_class", "1 label or"]),
        (grid("labelled = { per_class = [] }"), ["grid.labelled", "per_class", "empty"]),
        (grid("labelled = { perclass = 5 }"), ["grid.labelled", "{ per_class = [...] }"]),
        (grid("labelled = { per_class = 80 }"), ["grid.labelled = { per_class = 80 }", "200 rows"]),
        (grid("m = { share = 50 }"), ["grid.m", "share", "at most 1"]),
        (grid("m = { share = 0.5 }\nk = 0"), ["grid.m = { share = 0.5 }", "Raise k"]),
        (grid("sample = 0"), ["grid.sample", "1 or more"]),
        ("sample = 5\n" + TINY_TOML, ["sample", "under [grid]"]),
        ("predictions = 1\n" + TINY_TOML, ["predictions", "true or false"]),
        (grid('algorithm = "without-unlabelled"'), ["grid.algorithm", "there is no"]),
        (grid("labelled = 1"), ["grid.labelled", "fewer labels", "Raise"]),
        (grid("unlabelled = 0.001"), ["grid.unlabelled", "no row"]),
        (grid("test = 1"), ["grid.test", "fewer rows"]),
        (TINY_TOML + 'origin = "other"', ["dataset.origin", '"synthetic"']),
        (grid("labelled = 20.0"), ["grid.labelled", "no decimal point"]),
        (grid('unlabelled = "rest"\ntest = "rest"'), ["grid.unlabelled", "grid.test"]),
        (grid('algorithm = "cotraining"'), ["grid.algorithm", 'Did you mean "co-training"']),
        (grid('learner = { name = "multinomial-nb", smooth = 1 }'), ["grid.learner", "smoothing"]),
        (grid('learner = { name = "multinomial-nb", smoothing = 0 }'), ["above 0"]),
        (grid('split = "nowhere:Split"'), ["grid.split", "cannot import"]),
        (grid('dataset = "other"'), ["grid.dataset", "other"]),
        (grid("baselines = false"), ["grid.baselines", "top of the file"]),
        (TINY_TOML + "k = 3", ["dataset.k", "under [grid]"]),
        (TINY_TOML + "stem = true", ["dataset.stem", "does not apply"]),
        (TINY_TOML + "classes = [0, 7]", ["dataset.classes", '"7"']),
        (TINY_TOML + "dependence = 0.5", ["dataset.name", "from other data"]),
        (TINY_TOML + TINY_TOML, ["dataset.name", "twice"]),
        (TINY_TOML + "[[grid]]\n[[grid]]\nk = -2", ["grid.k (block 2)"]),
        ('[[dataset]]\nsource = "news-2x2"', ["20news-bydate.tar.gz", "COTRAIN_DATA"]),
        ('[[dataset]]\nsource = "webkb-course"', ["course-cotrain-data.tar.gz", "COTRAIN_DATA"]),
        ('[[dataset]]\nsource = "digit"', ["dataset.source", 'Did you mean "digits"']),
        ('[[dataset]]\nname = "x"', ["dataset.source is missing"]),
        ("[grid]\nk = 3", ["dataset is missing"]),
        ("[grid\n", ["not valid TOML", "line 1"]),
    ],
)
def test_bad_input_exits_2_names_the_key_and_touches_nothing(
    text, words, store, tmp_path, monkeypatch
):
    monkeypatch.delenv("COTRAIN_DATA", raising=False)
    monkeypatch.setattr("cotrain_cluster.launch.open_ray", pytest.fail)
    (tmp_path / "sweep.toml").write_text(text)
    before = snapshot(store)
    result = cli("run", tmp_path / "sweep.toml", "--out", store)
    assert result.exit_code == 2
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert snapshot(store) == before


def test_a_bad_spec_leaves_no_folder_behind(tmp_path):
    (tmp_path / "sweep.toml").write_text(grid("labelled = 5000"))
    assert cli("run", tmp_path / "sweep.toml", "--out", tmp_path / "out").exit_code == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_is_read_as_windows_saves_it(encoding, tmp_path):
    text = "# Größe\n" + grid('algorithm = "Co-Training"\nseed = [1, 2]\nk = 2')
    (tmp_path / "sweep.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert "10 runs from 10 fits" in cli("plan", tmp_path / "sweep.toml").stdout


@pytest.mark.parametrize(
    "text",
    ["x = " + "[" * 3000 + "]" * 3000, "x = " + "[" * 99 + "]" * 99, "a" + ".a" * 999 + " = 1"],
)
def test_deep_nesting_is_refused(text, tmp_path):
    (tmp_path / "deep.toml").write_text(text)
    with pytest.raises(InputError, match="nested more than"):
        read_spec(tmp_path / "deep.toml")
