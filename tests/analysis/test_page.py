"""The report's page in a real browser, and what a paper takes from it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats

import cotrain
import cotrain_analysis as analysis
from cotrain_analysis.report import plotted
from cotrain_analysis.report.content import content_of
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.output_files import write_outputs
from making import TINY, cli, python, sweep, tiny_spec

AWKWARD = "=</script><img src=x onerror=alert(1)> 5% $x_& |"
NAMES = [AWKWARD, "今日头条新闻标题分类数据集", "a-name-that-goes-on-" * 5]
GRID = {"split": ["natural", "random", "noise"], "seed": range(4), "labelled": [6, 20]}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    out = tmp_path_factory.mktemp("a store")
    datasets = [TINY | {"name": name, "signal": 0.2 + n / 10} for n, name in enumerate(NAMES)]
    sweep(tiny_spec(datasets, **GRID), out)
    assert cli("report", out).exit_code == 0
    return out


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(params=[(1280, 800), (390, 844)], ids=["laptop", "phone"])
def page(request, browser, store, tmp_path):
    """Moved away from its folder. It must ask for nothing, and complain of nothing."""
    page = browser.new_page(viewport=dict(zip(("width", "height"), request.param, strict=True)))
    alone, requests, trouble = shutil.copy(store / "report.html", tmp_path), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: trouble.append(str(happening)))
    page.goto(f"file://{alone}")
    page.wait_for_selector("body[aria-busy=false]")
    yield page
    assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
    assert trouble == []
    page.close()


def choose(page, **filters):
    for name, value in filters.items():
        page.select_option(f"#{name}", value)
    page.wait_for_selector("body[aria-busy=false]")


def results(page):
    rows = page.evaluate(
        "[...results.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return pd.DataFrame(rows[1:], columns=rows[0])


def test_the_first_screen_answers_and_the_controls_work(page, store):
    assert page.locator("#headlines b").first.inner_text().startswith("co-training ")
    assert page.locator("#headlines b").last.inner_text().startswith("CA ")
    assert (
        page.locator("#results tbody tr").nth(2).bounding_box()["y"] < page.viewport_size["height"]
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    widths = "all => all.map(chart => chart.scrollWidth - chart.clientWidth)"
    assert set(page.eval_on_selector_all(".chart", widths)) == {0}
    assert page.locator(".chart svg").count() == 7 and "10 seeds" in page.inner_text("#what-to-add")

    table, shown = analysis.methods_by_dataset(store), results(page)
    assert set(shown) == {"size", "method", "mean rank", *NAMES}
    ranks = table.dropna(subset="rank").drop_duplicates(["size", "method"])
    on_page = shown[shown["mean rank"] != ""]
    assert on_page.method.tolist() == ranks.method.tolist()
    assert on_page["mean rank"].astype(float).tolist() == pytest.approx(
        ranks["rank"].tolist(), abs=0.051
    )
    assert page.locator("#results .best").count() == table.is_best.sum()

    choose(page, dataset=NAMES[1], size="20 labels", metric="macro_f1")
    runs = cotrain.load_results(store).runs
    plain = runs.query("algorithm == 'supervised' and labelled == 20 and dataset == @NAMES[1]")
    shown = results(page).set_index("method")
    assert list(shown) == ["size", NAMES[1]] and set(shown["size"]) == {"20 labels"}
    assert (
        shown[NAMES[1]]["supervised"]
        == f"{100 * plain.macro_f1.mean():.1f} ± {100 * plain.macro_f1.std():.1f}"
    )
    assert "macro-F1" in page.text_content("#curves svg") and AWKWARD[:9] not in page.text_content(
        "#curves svg"
    )
    for is_rising in (True, False):
        page.locator("#results th").last.click()
        means = results(page)[NAMES[1]].str.split().str[0].astype(float).tolist()
        assert means == sorted(means, reverse=not is_rising)

    choose(page, method="co-training, natural")
    points = page.locator("#ca-against-gain .mark-symbol.role-mark path")
    assert points.count() == 4 and len(results(page)) == 1
    points.last.hover()
    tip = page.inner_text("#vg-tooltip-element")
    points.last.click()
    command = page.inner_text("#command")
    assert command in tip and command.startswith(f"cotrain explain '{store}' ")
    run = cotrain.replay(store, command.split()[-1]).run
    assert (run["dataset"], run["split"], run["labelled"]) == (NAMES[1], "natural", 20)


def test_the_table_and_the_tests_are_those_of_the_plain_runs(store):
    runs = pd.read_parquet(store / "runs").query("labelled == 6 and split != 'noise'")
    runs = runs[runs.algorithm != "all-labels"]
    method = (runs.algorithm + (", " + runs.split).fillna("")).rename("method")
    means = runs.accuracy.groupby([runs.dataset, method]).mean().unstack().round(12)
    table = analysis.methods_by_dataset(store).query("size == '6 labels' and is_ranked")
    np.testing.assert_allclose(table.pivot(index="dataset", columns="method", values="mean"), means)
    tables = json.loads((store / "report.json").read_text())["tables"]
    assert tables["friedman"][0]["p"] == pytest.approx(
        stats.friedmanchisquare(*means.to_numpy().T).pvalue
    )
    pairs = pd.DataFrame(tables["paired_tests"]).query("size == '6 labels'").sort_values("p")
    leads = [(means[pair.method] - means[pair.against]).round(12) for pair in pairs.itertuples()]
    assert len(pairs) == 15 and pairs.p.tolist() == [stats.wilcoxon(lead).pvalue for lead in leads]
    np.testing.assert_allclose(
        pairs.p_holm, (pairs.p * np.arange(15, 0, -1)).cummax().clip(upper=1)
    )
    assert (store / "figures/critical-difference-6-labels.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_under_a_limit_on_address_space_the_report_names_the_diagrams_that_it_lacks(
    store, tmp_path
):
    script = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33)); import cotrain.__main__"
    process = python("-c", script, "report", store, "--out", tmp_path)
    assert process.returncode == 0 and "critical-difference-6-labels" in process.stderr
    assert (tmp_path / "tables/paired_tests.csv").exists()


def test_the_pages_rows_are_bounded_and_every_data_set_keeps_its_best(store, monkeypatch):
    for name, most in {
        "MOST_CELLS": 18,
        "MOST_CURVES": 6,
        "MOST_POINTS": 5,
        "MOST_STEPS": 3,
    }.items():
        monkeypatch.setattr(plotted, name, most)
    content = content_of(analysis.Sweep(store))
    rows = plotted.plotted(
        content, {name: content.outcomes.cells(name) for name in plotted.METRICS}
    )
    assert rows["cells"].groupby(["size", "dataset"]).size().tolist() == [3] * 6
    assert 0 < len(rows["curves"]) <= 18 and len(rows["points"]) == 5


def test_two_sweeps_stand_side_by_side_and_other_settings_are_never_averaged(tmp_path):
    sweep(tiny_spec(m=1), tmp_path / "few")
    sweep(tiny_spec(m=4, pool=[16, "all"]), tmp_path / "many")
    assert cli("report", tmp_path / "few", tmp_path / "many", "--compare").exit_code == 0
    table = pd.read_csv(tmp_path / "few/tables/results.csv").set_index("method")["mean"]
    assert table["supervised [few]"] == table["supervised [many]"]
    runs = cotrain.load_results(tmp_path / "many").runs.query("algorithm == 'co-training'")
    assert table["co-training, natural (pool=16) [many]"] == pytest.approx(
        runs.accuracy[runs.pool == 16].mean(), abs=1e-5
    )
    headlines = json.loads((tmp_path / "few/report.json").read_text())["headlines"]
    assert {"co-training [few]", "co-training [many]"} <= {line["subject"] for line in headlines}
    assert cli("report", tmp_path / "few", "--compare").exit_code == 2


@pytest.mark.slow
def test_variants_are_no_data_sets_and_fewer_seeds_are_marked_and_stale_files_go(tmp_path):
    grid = tiny_spec(seed=range(4), unlabelled=[40, 60, 80], test=80)["grid"]
    sweep({"dataset": TINY, "grid": [grid, grid | {"algorithm": "em", "seed": 0}]}, tmp_path)
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/mine.csv").write_text("old")
    earlier = {"tables/friedman.csv": b"old", "report.json": b'{"files": ["tables/friedman.csv"]}'}
    write_outputs(Folder(tmp_path), earlier)
    assert cli("report", tmp_path).exit_code == 0
    assert (tmp_path / "tables/mine.csv").exists() and not (
        tmp_path / "tables/friedman.csv"
    ).exists()
    pairs = pd.read_csv(tmp_path / "tables/paired_tests.csv")
    assert (set(pairs.test), set(pairs.n), len(pairs)) == ({"t"}, {4}, 3 * 6)
    runs = pd.read_parquet(tmp_path / "runs").query("unlabelled == 40")
    by_seed = runs.pivot(index="seed", columns="algorithm", values="accuracy")
    tested = pairs[
        pairs.over.str.contains("=40")
        & (pairs.method + pairs.against).isin(
            ["supervisedself-training", "self-trainingsupervised"]
        )
    ]
    assert tested.p.item() == pytest.approx(
        stats.ttest_rel(by_seed.supervised, by_seed["self-training"]).pvalue, rel=1e-4
    )
    assert re.search(r"\| em \|[^|]*\(1\)", (tmp_path / "tables/results.md").read_text())
    assert "em cannot be judged yet" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_tutorial_leads_to_a_paper_that_compiles(corpora, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    corpus = pd.read_parquet(corpora / "text/tweet-emotion.parquet")
    corpus.assign(label=corpus.label.astype(str)).to_csv("tweets.csv", index=False)
    Path("sweep.toml").write_text(blocks["toml"].replace('"tweets"', '"tweets_50% & more"'))
    for line in re.findall(r"^cotrain ([^#\n]*)", manual, re.MULTILINE):
        assert cli(*line.split(), *["--serial"] * line.startswith("run")).exit_code == 0, line
    exec(blocks["python"], scope := {})
    assert len(scope["replayed"].picks)

    runs = cotrain.load_results("results").runs.query(
        "algorithm == 'co-training' and labelled == 20"
    )
    best = runs.sort_values(["validation_macro_f1", "m", "k"], ascending=[False, True, True])
    chosen = 100 * best.drop_duplicates("seed").macro_f1
    assert (
        rf"{chosen.mean():.1f} $\pm$ {chosen.std():.1f}"
        in Path("results/tables/results.tex").read_text()
    )
    paragraph = Path("results/methods.md").read_text()
    assert "chosen on the validation set" in paragraph
    assert "official training and test parts" in paragraph
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    others = "".join(rf"\input{{{path}}}" for path in Path("results/tables").glob("*.tex"))
    Path("paper.tex").write_text(
        blocks["latex"].replace(r"\end{document}", others + r"\end{document}")
    )
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True
    )
    assert compiled.returncode == 0, compiled.stdout[-2000:]
