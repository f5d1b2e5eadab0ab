"""Holm's correction, the critical-difference diagram, and charts as files."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from cotrain import InputError
from cotrain_analysis import save_chart
from cotrain_analysis.report.critical_difference import joined_spans
from cotrain_analysis.statistics.rank_tests import holm_corrected
from making import python

CHART = {"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": {"x": {"field": "x"}}}


def test_holms_correction_gives_the_values_of_statsmodels():
    p_values = np.array([0.04, 0.001, 0.6, 0.011, 0.01, 0.04, 0.0, 0.7])
    assert holm_corrected(p_values).tolist() == [0.16, 0.007, 1.0, 0.06, 0.06, 0.16, 0.0, 1.0]


@pytest.mark.parametrize(
    ("ranks", "differing", "spans"),
    [
        ([1, 2, 3, 4], [], [(1, 4)]),
        ([1, 2, 3, 4], ["ad"], [(1, 3), (2, 4)]),
        ([1, 2, 3, 4], ["ab", "ac", "ad", "bc", "bd", "cd"], []),
        # a and c are alike, but a bar between them would also join b, which differs from c.
        ([1, 2, 3, 4], ["bc"], [(1, 2), (3, 4)]),
        # A bar that reached b would reach c too, which has the same rank.
        ([1, 2.5, 2.5, 4], ["ac"], [(2.5, 4)]),
        ([1, 2.5, 2.5, 4], ["ab", "cd"], [(2.5, 2.5)]),
    ],
)
def test_a_bar_joins_only_methods_of_which_no_pair_differs(ranks, differing, spans):
    pairs = pd.DataFrame(combinations("abcd", 2), columns=["method", "against"])
    pairs["p_holm"] = np.where((pairs.method + pairs.against).isin(differing), 0.01, 0.5)
    assert joined_spans(pd.Series(ranks, index=list("abcd")), pairs) == spans


def test_a_chart_is_not_saved_in_an_unknown_format(tmp_path):
    with pytest.raises(InputError, match=r"\.svg, \.png or \.pdf"):
        save_chart(CHART, tmp_path / "chart.jpg")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_a_chart_is_saved_in_the_format_of_its_suffix(suffix, start, tmp_path):
    save_chart(CHART, tmp_path / f"chart.{suffix}")
    assert (tmp_path / f"chart.{suffix}").read_bytes().startswith(start)


@pytest.mark.slow
def test_a_limit_on_address_space_gives_an_error_and_no_abort(tmp_path):
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33)); "
        f"import cotrain_analysis; cotrain_analysis.save_chart({CHART}, sys.argv[1])"
    )
    process = python("-c", script, tmp_path / "chart.png")
    assert process.returncode == 1 and "ulimit -v" in process.stderr
