import json
import re
from pathlib import Path

import pytest

import cotrain
from making import python


@pytest.mark.slow
def test_the_examples_of_the_manual_run_on_ray(tmp_path):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    for name, language in (("mine.py", "python"), ("sweep.toml", "toml")):
        (tmp_path / name).write_text(
            "\n\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))
        )
    ran = python("-m", "cotrain", "run", tmp_path / "sweep.toml", "--out", tmp_path / "out")
    assert ran.returncode == 0, ran.stderr
    runs = cotrain.load_results(tmp_path / "out").runs
    unanimous = runs.query("algorithm == 'mine:Unanimous'")
    assert (
        len(unanimous) == 8
        and {json.loads(text)["threshold"] for text in unanimous.algorithm_params} == {0.95}
        and unanimous.m.isna().all()
    )
    measures = cotrain.load_results(tmp_path / "out").measures
    assert set(measures.fit_id) == set(runs.fit_id) and 0 < measures.value.max() < 0.7
    assert (unanimous.iterations == 5).all() and unanimous.accuracy.mean() > 0.6
