"""The map of the exchange step, and the charts of tidy tables."""

import numpy as np
import pandas as pd
import pytest

import cotrain_analysis as analysis
from cotrain import InputError
from cotrain_analysis.report.content import content_of
from cotrain_analysis.report.page import report_files
from cotrain_analysis.report.paired_map import paired_maps
from cotrain_analysis.statistics.exchange_map import PAIRED_SETTINGS, PLACING_COLUMNS
from cotrain_analysis.sweeps.settings import SETTING_COLUMNS
from making import sweep, tickets

LEVELS = [(0, 0), (0.4, 0), (0.8, 0), (0, 0.4), (0.4, 0.4), (0, 0.8)]


def simulated(levels=LEVELS):
    """Cases whose exchange step and CA are planes over the map, apart from each source's offset."""
    rows = pd.DataFrame(
        [(*level, source, seed) for level in levels for source in range(5) for seed in range(2)],
        columns=["same", "noise", "origin", "seed"],
    )
    return rows.assign(
        dataset=rows.origin.astype(str) + rows.same.astype(str) + rows.noise.astype(str),
        split="natural",
        views=None,
        learner="multinomial",
        k=10,
        exchange=0.05 - 0.04 * rows.same - 0.06 * rows.noise + 0.01 * (rows.origin - 2),
        quantile_ca_whole=0.5 - 0.4 * rows.same,
        **dict(zip(PLACING_COLUMNS, [rows.same / 2, 0.6 * (1 - rows.noise), 0.6], strict=True)),
    )


def real_rows():
    return simulated([(0.2, 0.5)]).assign(same=np.nan, noise=np.nan, split="random")


def layers(chart):
    return [
        (layer["mark"]["type"], pd.DataFrame(layer["data"]["values"]))
        for layer in chart["vconcat"][0]["layer"]
    ]


def test_the_table_has_each_levels_interval_over_sources_and_each_real_data_set():
    rows = simulated()
    table = analysis.exchange_map(rows, real_rows())
    levels = table[table.same.notna() & (table.measure == "exchange")]
    assert len(levels) == len(LEVELS) and set(levels.over) == {"5 corpora"}
    for level in levels.itertuples():
        own = rows[(rows.same == level.same) & (rows.noise == level.noise)]
        naive = analysis.mean_interval(own, own.exchange)
        assert (level.estimate, level.low, level.high) == pytest.approx(naive[:3])
    real = table[table.kind == "random"].pivot(
        index="dataset", columns="measure", values="estimate"
    )
    assert real[["dependence", "quality"]].to_numpy() == pytest.approx(np.tile([0.1, 0.5], (5, 1)))


def test_each_set_of_views_of_a_real_data_set_is_a_point():
    real = real_rows()
    both = pd.concat([real, real.assign(views="text+voter", exchange=0.2)])
    points = layers(analysis.exchange_map_chart(simulated(), both))[3][1]
    assert len(points) == 10 and points.lead[points.views == "text+voter"].tolist() == [0.2] * 5


def test_colours_and_contours_lie_on_the_planes_that_made_the_rows():
    chart = analysis.exchange_map_chart(simulated(), real_rows())
    (_, tiles), (_, contours), (_, labels), (_, real), *_ = layers(chart)
    plane = 0.05 - 0.08 * tiles.x - 0.06 * (1 - tiles.y)
    assert tiles.lead.to_numpy() == pytest.approx(plane.to_numpy(), abs=0.001)
    assert (2 * tiles.x <= tiles.y - 0.18).all()  # Nothing is drawn beyond the levels.
    for end in ("x", "x2"):
        assert contours.label.astype(float).tolist() == pytest.approx(
            list(0.5 - 0.8 * contours[end])
        )
    assert sorted(labels.label) == sorted(set(contours.label)) and len(labels) >= 6
    assert real.lead.tolist() == pytest.approx([-0.008, 0.002, 0.012, 0.022, 0.032])


def test_levels_on_a_line_stand_at_their_shares_and_get_no_surface():
    rows = simulated(LEVELS[:3]).drop(columns=PLACING_COLUMNS)
    (mark, dots), _ = layers(analysis.exchange_map_chart(rows))
    assert (mark, dots.x.tolist(), dots.y.tolist()) == ("point", [0, 0.4, 0.8], [1, 1, 1])


def test_rows_that_make_no_map_are_refused():
    rows, real = simulated(), real_rows()
    for message, arguments in {
        "paired_rows differ in k": [rows.assign(k=rows.origin)],
        "paired_rows differ in pool": [rows.assign(pool=rows.seed)],
        "paired_rows differ in pool,": [rows.assign(pool=np.where(rows.same > 0, 50, np.nan))],
        "paired_rows differ in learner_params": [rows.assign(learner_params=rows.noise)],
        "paired_rows and real_rows differ in select": [
            rows.assign(select="confident"),
            real.assign(select="random"),
        ],
        "paired_rows and real_rows differ in k": [rows, real.assign(k=3)],
        "and no others": [pd.concat([rows, real])],
        "view-quality": [rows, real.drop(columns=PLACING_COLUMNS)],
        "have no exchange": [rows.assign(exchange=np.nan)],
    }.items():
        with pytest.raises(InputError, match=message):
            analysis.exchange_map_chart(*arguments)


def test_a_map_without_ca_says_so():
    chart = analysis.exchange_map_chart(simulated().assign(quantile_ca_whole=np.nan))
    assert "the rows have no quantile_ca_whole" in chart["vconcat"][0]["title"]["text"][1]


@pytest.mark.parametrize("axis", ["pool", "learner_params", "draw", "unlabelled"])
def test_the_report_draws_every_level_at_the_same_setting(axis):
    rows = simulated().drop(columns=PLACING_COLUMNS)
    unset = [name for name in (*SETTING_COLUMNS, *PAIRED_SETTINGS) if name not in rows]
    rows = rows.assign(**dict.fromkeys([*unset, "method", "labels"], 1))
    cases = pd.concat([rows.assign(**{axis: value}, exchange=value / 100) for value in (1, 2)])
    (diagram,) = paired_maps(cases.sample(frac=1, random_state=0, ignore_index=True))
    _, dots = layers(diagram.chart)[-1]
    assert len(dots) == len(LEVELS) and set(dots.label) in ({"+1.0"}, {"+2.0"})


@pytest.mark.slow
def test_a_paired_sweep_has_its_levels_its_measures_and_a_map_in_its_report(tmp_path):
    texts, truth = tickets(160)
    texts.assign(label=truth).to_csv(tmp_path / "tickets.csv", index=False)
    plain = {"source": str(tmp_path / "tickets.csv"), "label": "label", "name": "plain"}
    paired = plain | {"name": "paired", "pair": {"same": [0, 0.6], "noise": [0, 0.6]}}
    grid = {"seed": range(4), "labelled": 10, "unlabelled": 80, "k": [2, 4]}
    sweep(
        {"dataset": [plain, paired], "grid": grid, "measures": ["view-quality"]}, tmp_path / "out"
    )
    opened = analysis.Sweep(tmp_path / "out")
    shares = opened.fits.groupby("dataset")[["same", "noise"]].first()
    assert shares.loc["paired same=0.6 noise=0"].tolist() == [0.6, 0]
    assert shares.loc["plain"].isna().all()

    table = analysis.predictors(opened, by="k")
    assert set(table.window[table.predictor == "held-out-skill"]) == {"start"}
    assert not table.predictor.str.startswith("true-").any()
    files, _ = report_files(content_of(opened), library="")
    assert b"Shapes are real data sets" in files["figures/exchange-map.svg"]
    assert b"Nigam and Ghani" in files["methods.md"]


ESTIMATES = pd.DataFrame(
    {
        "ca 0.5": ["late", "early", "late"],
        "m": [10, 10, 3],
        "estimate": [0.61, 0.42, 0.53],
        "low": [0.5, np.nan, 0.4],
        "high": [0.7, np.nan, 0.6],
    }
)


@pytest.mark.slow
def test_charts_of_a_table_draw_each_row_in_order(tmp_path):
    def drawn(chart):
        analysis.save_chart(chart, tmp_path / "chart.svg")
        return (tmp_path / "chart.svg").read_text()

    svg = drawn(analysis.interval_chart(ESTIMATES, "ca 0.5", facet="m", reference=0.5, title="AUC"))
    assert svg.count('aria-roledescription="circle"') == 3 and ">AUC<" in svg
    assert svg.index(">m = 3<") < svg.index(">m = 10<") and svg.index(">late<") < svg.index(
        ">early<"
    )
    svg = drawn(analysis.heat_chart(ESTIMATES, "m", "ca 0.5", centre=0.5))
    assert all(f">{estimate}<" in svg for estimate in ESTIMATES.estimate)
    assert svg.index(">3<") < svg.index(">10<")


def test_rows_that_would_hide_each_other_are_refused():
    with pytest.raises(InputError, match="Several rows of the table agree in m"):
        analysis.interval_chart(ESTIMATES, "m")
    with pytest.raises(InputError, match='no column "k"'):
        analysis.heat_chart(ESTIMATES, "m", "k")
