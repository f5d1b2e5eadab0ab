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

VERDICTS = {
    "shen": {
        ("Single view: CA is 0", "length mean"): "holds",
        ("CA is higher for independent views than a random split", "length 5"): "holds",
        ("Independent views: CA is 0.5 to 0.6 (45 to 65)", "length mean"): "does not hold",
        ("VCT-1: CA is lower than for independent views", "length mean"): "does not hold",
    },
    "fader": {
        ("Co-training beats supervised", "multinomial, mean length"): "holds",
        ("Self-training falls to near chance (46 to 56)", "multinomial, raw"): "does not hold",
    },
    "blum-mitchell": {
        ("Co-training ends at about 5% error (3 to 7)", "Bernoulli"): "does not hold"
    },
}


@pytest.mark.parametrize("name", PAPERS)
@pytest.mark.slow
def test_each_paper_gets_its_table_its_figures_and_the_verdicts_of_the_manual(
    name, corpora, tmp_path, capsys
):
    spec = tomllib.loads(preset(name).read_text())
    for grid in spec["grid"] if isinstance(spec["grid"], list) else [spec["grid"]]:
        assert grid["seed"]["stop"] >= 30
        grid["seed"] = range(6)  # the fewest that give a median an interval
        if name == "fader":
            grid["split"] = ["random", {"name": "spectral", "features": 200}]
    results, paper = sweep(spec, tmp_path), PAPERS[name]
    curves = paper.curves(results)
    table = paper.table(curves)
    assert len(table) == len(paper.systems) * len(paper.variants) and set(table.seeds) == {6}
    verdicts = paper.verdicts(curves).set_index(["claim", "variant"]).verdict
    assert {claim: verdicts[claim] for claim in VERDICTS[name]} == VERDICTS[name]
    print_reproduction(name, tmp_path)
    assert capsys.readouterr().out.count("does not hold") == (verdicts == "does not hold").sum()
    for suffix in ("png", "svg", "pdf"):
        assert {path.stem for path in tmp_path.glob(f"figures/*.{suffix}")} == set(paper.figures)
    print_reproduction(name, tmp_path)  # it replaces its own figures


def test_a_verdict_needs_the_whole_interval():
    above, about = Claim("", None), Claim("", None, (0.25, 0.35))
    intervals = [(0.26, 0.3), (0, 0.3), (-0.1, 0)]
    expected = ["holds", "cannot tell", "does not hold"]
    for claim in (above, about):
        assert [claim.verdict(*interval) for interval in intervals] == expected


def test_the_interval_of_a_median_is_the_textbooks():
    assert median_interval(pd.Series(np.arange(1.0, 31))) == (15.5, 10, 21, "30 seeds")
