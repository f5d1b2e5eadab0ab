import tomllib

import numpy as np
import pandas as pd
import pytest

from cotrain.cli.reproduction import print_reproduction
from cotrain_analysis.intervals import median_interval
from cotrain_analysis.papers import PAPERS
from cotrain_analysis.papers.paper import Claim
from cotrain_sweep.presets import preset
from making import sweep


@pytest.mark.parametrize("name", PAPERS)
def test_each_preset_has_every_system_that_its_paper_needs(name, corpora, tmp_path, capsys):
    spec = tomllib.loads(preset(name).read_text())
    for grid in spec["grid"] if isinstance(spec["grid"], list) else [spec["grid"]]:
        assert grid["seed"]["stop"] >= 30
        grid["seed"] = 0
    results, paper = sweep(spec, tmp_path), PAPERS[name]
    table = paper.table(paper.curves(results))
    assert len(table) == len(paper.systems) * len(paper.variants)
    assert set(table["mean"]) <= set(results.runs.accuracy)
    print_reproduction(name, tmp_path)
    printed = capsys.readouterr().out
    assert printed.count("cannot tell") == len(paper.claims) * len(paper.variants)  # one seed
    assert {path.stem for path in tmp_path.glob("figures/*.png")} == set(paper.figures)


def test_a_verdict_needs_the_whole_interval():
    above, about = Claim("", None), Claim("", None, (0.25, 0.35))
    intervals = [(0.26, 0.3), (0, 0.3), (-0.1, 0)]
    for claim in (above, about):
        assert [claim.verdict(*i) for i in intervals] == ["holds", "cannot tell", "does not hold"]


def test_the_interval_of_a_median_is_the_textbooks():
    assert median_interval(pd.Series(np.arange(1.0, 31))) == (15.5, 10, 21, "30 seeds")
