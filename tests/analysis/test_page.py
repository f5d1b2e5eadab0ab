"""The report's page in a real browser, and what a paper takes from it.

The expected figures are computed from the Parquet files with pandas alone.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats
from sklearn.metrics import roc_auc_score

import cotrain
import cotrain_analysis as analysis
from cotrain_analysis.export import csv_text, latex_text
from cotrain_analysis.report import page as page_module
from cotrain_analysis.report import plotted
from cotrain_analysis.report.explain_command import public_uri
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.output_files import write_outputs
from making import TINY, TINY_TOML, cli, python, sweep, tiny_spec

AWKWARD = "=</script><img src=x onerror=alert(1)> 5% $x_& |"
CHINESE, LONG = "今日头条新闻标题分类数据集" * 2, "a-name-that-goes-on-" * 5
NAMES = [AWKWARD, CHINESE, LONG]
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
ALPHAS = [[0.8, 0.6], [0.95, 0.6], [0.95, 0.9]]
# Vega-Lite says this of every heat map, since the squares and their texts are two layers.
LAYERS_WARNING = "union domain of the same fields from different source"
# For each mark of a kind in a drawing: its data, its colour and its text
MARKS = """(section, kind) => [...section.querySelectorAll(`.mark-${kind}.role-mark > *`)].map(
    mark => ({...mark.__data__.datum, fill: mark.getAttribute("fill"), shown: mark.textContent}))"""


def make_store(out, **grid):
    datasets = [
        TINY | {"name": name, "origin": name, "signal": 0.2 + number / 20}
        for number, name in enumerate(NAMES)
    ]
    sweep(tiny_spec(datasets, seed=range(4), labelled=[6, 20], **grid), out)
    assert cli("report", out).exit_code == 0
    return out


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("a store"), split=["natural", "random", "noise"])


@pytest.fixture(scope="module")
def grid_store(tmp_path_factory):
    out = tmp_path_factory.mktemp("grid")
    return make_store(out, m=[1, 3], k=[2, 10], pool=[20, "all"], alpha=ALPHAS)


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def opened(browser, folder, viewport=LAPTOP):
    """Yield the page of a report. It must ask for no other file, and complain of nothing."""
    page, url = browser.new_page(viewport=viewport), (folder / "report.html").as_uri()
    requests, trouble = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: trouble.append(str(happening)))
    page.set_default_timeout(60_000)
    page.goto(url)
    wait(page)
    yield page
    assert len([url for url in requests if not url.startswith(("data:", "blob:"))]) == 1
    assert [text for text in trouble if LAYERS_WARNING not in text] == []
    page.close()


def wait(page):
    page.wait_for_selector("body[aria-busy=false]")


def choose(page, within="#filters", **values):
    for name, value in values.items():
        page.select_option(f"{within} [name={name}]", value)
    wait(page)


def shown_table(page, name="results"):
    rows = page.eval_on_selector(
        f"[data-table={name}] table",
        "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))",
    )
    return pd.DataFrame(rows[1:], columns=rows[0])


def marks(page, chart, kind):
    return pd.DataFrame(page.eval_on_selector(f"#{chart}", MARKS, kind))


def downloaded(page, within, button):
    with page.expect_download() as download:
        page.click(f"{within} button:text-is('{button}')")
    return Path(download.value.path()).read_bytes().decode()


def svg_text(svg):
    return "".join("".join(ElementTree.fromstring(svg).itertext()).split())


def runs_with_gains(store):
    """Return each outcome of co-training once, with its gains over its partition's supervised fit."""
    runs = pd.read_parquet(store / "runs").drop_duplicates(["fit_id", "k"])
    supervised = runs[runs.algorithm == "supervised"].set_index("partition_id")
    runs = runs[runs.algorithm == "co-training"]
    gains = {
        f"gain_{metric}": runs[metric] - runs.partition_id.map(supervised[metric])
        for metric in ("accuracy", "macro_f1")
    }
    return runs.assign(**gains, size=runs.labelled.map("{} labels".format))


def assert_fits_the_width(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    overflows = page.eval_on_selector_all(
        "section:not([id^=critical]) .chart",
        "all => all.map(chart => [chart.parentNode.id, chart.scrollWidth - chart.clientWidth])",
    )
    assert [chart for chart, pixels in overflows if pixels] == []


def pasted(command, folder):
    """Run a command of the page in a shell, in a folder that is not the store's."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
    )


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_first_screen_answers_and_the_controls_work(browser, store, viewport):
    with opened(browser, store, viewport) as page:
        assert page.locator("#headlines b").first.inner_text().startswith("co-training")
        assert "10 seeds" in page.inner_text("#what-to-add")
        assert_fits_the_width(page)
        for name in NAMES:
            assert "".join(name.split()) in "".join(page.text_content("#curves svg").split())
        assert "…" not in "".join(page.locator(".chart svg").all_text_contents())

        table, shown = analysis.methods_by_dataset(store), shown_table(page)
        assert set(shown) == {"size", "method", "mean rank", *NAMES}
        ranks = table.dropna(subset="rank").drop_duplicates(["size", "name"])
        on_page = shown[shown["mean rank"] != ""]
        assert on_page.method.tolist() == ranks["name"].tolist()
        assert on_page["mean rank"].tolist() == ranks["rank"].map("{:.1f}".format).tolist()
        assert page.locator("#results .best").count() == table.is_best.sum()
        assert "majority-class †" in set(shown.method)
        colours = dict(marks(page, "curves", "symbol")[["method", "fill"]].to_numpy())
        assert len(set(colours.values())) == len(colours) == 3

        choose(page, dataset=CHINESE, size="20 labels", metric="macro_f1")
        runs = pd.read_parquet(store / "runs").query("labelled == 20 and dataset == @CHINESE")
        scores = 100 * runs.macro_f1[runs.algorithm == "supervised"]
        shown = shown_table(page).set_index("method")
        assert list(shown) == ["size", CHINESE] and set(shown["size"]) == {"20 labels"}
        assert shown[CHINESE]["supervised"] == f"{scores.mean():.1f} ± {scores.std():.1f}"
        for is_rising in (True, False):
            page.locator("#results th").last.click()
            means = shown_table(page)[CHINESE].str.split().str[0].astype(float).tolist()
            assert means == sorted(means, reverse=not is_rising)

        choose(page, method="co-training, random")
        runs = runs.query("algorithm == 'co-training' and split == 'random'")
        curve = marks(page, "curves", "symbol")
        assert curve.mean_macro_f1.iloc[-1] == pytest.approx(runs.macro_f1.mean())
        points = marks(page, "ca-against-gain", "symbol")
        assert set(points.run_id) == set(runs.run_id) and len(shown_table(page)) == 1
        assert {*curve.fill, *points.fill} == {colours["co-training, random"]}
        assert colours["co-training, random"] in (store / "figures/curves.svg").read_text()
        assert "For the whole sweep" in page.inner_text("#regret .remark")
        assert "--metric macro_f1" in page.inner_text("#gains .remark")
        page.locator("#ca-against-gain .mark-symbol.role-mark path").last.click()
        assert page.inner_text("#command") == f"cotrain explain '{store}' {points.run_id.iloc[-1]}"


@pytest.mark.slow
def test_the_heat_maps_show_each_setting_and_threshold_as_the_runs_have_it(browser, grid_store):
    runs = runs_with_gains(grid_store)
    runs = runs.assign(
        m=runs.m.map("{:g}".format),
        k=runs.k.map("{:g}".format),
        pool=runs.pool.map("{:g}".format).replace("nan", "all"),
    )

    def assert_squares(page, x, y, metric, n_squares):
        squares = marks(page, "gain-by-settings", "text")
        setting = ["dataset", "size", "m", "k", "pool"]
        gains = squares.join(
            runs.groupby(setting)[f"gain_{metric}"].mean().rename("true"), on=setting
        )
        np.testing.assert_allclose(gains.shown.astype(float), 100 * gains.true, atol=0.0501)
        assert squares.x.equals(squares[x]) and squares.y.equals(squares[y])
        assert len(squares) == len(squares.drop_duplicates(["panel", "x", "y"])) == n_squares

    with opened(browser, grid_store) as page:
        assert_squares(page, "m", "k", "accuracy", 48)
        exported = (grid_store / "figures/gain-by-m-and-k.svg").read_text()
        on_page = downloaded(page, "#gain-by-settings", "SVG")
        assert svg_text(on_page) == svg_text(exported) and "testset" in svg_text(exported)
        assert (grid_store / "figures/gain-by-k-and-pool.pdf").exists()
        choose(page, "#gain-by-settings", x="pool")
        choose(page, metric="macro_f1", m="3")
        assert_squares(page, "pool", "k", "macro_f1", 24)
        assert "Not filtered by: m" in page.inner_text("#thresholds .remark")
        names = shown_table(page).method
        assert names.str.contains("m=3").any() and not names.str.contains("m=1").any()
        assert "supervised" in set(names)

        choose(page, "#thresholds", target="gain", scale="confidence")
        squares = marks(page, "thresholds", "text").set_index(["title_dataset", "alpha1", "alpha2"])
        fits = runs[runs.k == "10"].set_index("fit_id")
        ca = pd.read_parquet(grid_store / "ca").query(
            "scale == 'confidence' and measured_on == 'test'"
        )
        ca = ca.groupby(["fit_id", "alpha1", "alpha2"]).ca.mean().dropna().round(12).reset_index()
        ca = ca.join(fits[["dataset", "gain_accuracy"]], on="fit_id", how="inner")
        areas = ca.groupby(["dataset", "alpha1", "alpha2"]).apply(
            lambda rows: roc_auc_score(rows.gain_accuracy > 0, rows.ca)
        )
        assert len(areas) == 9 and len(squares) == 12
        np.testing.assert_allclose(squares.shown[areas.index].astype(float), areas, atol=0.00501)
        over_corpora = squares.shown["over all corpora"].astype(float).sort_index()
        np.testing.assert_allclose(over_corpora, areas.groupby(level=[1, 2]).mean(), atol=0.00501)


@pytest.mark.slow
def test_every_table_downloads_as_it_is_exported_and_pages_to_its_end(browser, grid_store):
    with opened(browser, grid_store) as page:
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        names = page.eval_on_selector_all("[data-table]", "all => all.map(t => t.dataset.table)")
        assert {"results", "best_settings", "thresholds", "paired_tests"} < set(names)
        for name in set(names) - {"points"}:
            exported = (grid_store / f"tables/{name}.csv").read_bytes().decode()
            assert downloaded(page, f"[data-table={name}]", "CSV") == exported, name
            page.wait_for_timeout(100)  # Chromium allows ten downloads a second.
        latex = downloaded(page, "[data-table=gains]", "LaTeX")
        assert latex[latex.index(r"\begin") :] in (grid_store / "tables/gains.tex").read_text()

        n_rows, turn = (
            len(shown_table(page, "gains")),
            page.locator("#table-gains .pager button").last,
        )
        while turn.is_enabled():
            turn.click()
            n_rows += len(shown_table(page, "gains"))
        gains = pd.read_csv(grid_store / "tables/gains.csv")
        assert n_rows == len(gains) > 50

        choose(page, dataset=LONG, k="10")
        filtered = pd.read_csv(io.StringIO(downloaded(page, "[data-table=gains]", "CSV")))
        expected = gains[(gains.dataset == LONG) & (gains.k != 2)].reset_index(drop=True)
        pd.testing.assert_frame_equal(filtered, expected, check_dtype=False)


def test_the_script_writes_numbers_and_names_as_python_does(browser, store):
    ties = [0.03125, 0.09375, 1234565.0, 999999.5, 0.5, 2.0, -0.0, 1e-5, 1.5e-300, -1e-9, 0.0001]
    numbers = [*ties, *np.random.default_rng(0).normal(size=20) * 10.0 ** np.arange(-10, 10)]
    texts = ["=1+1", "-1.5e3", " @a", "\ta", 'a,"b"', "a\nb", "[x]*~^\\", "+", CHINESE, AWKWARD]
    table = pd.DataFrame({"number": numbers, "=text": np.resize(texts, len(numbers))})
    data = re.search('id="data">(.*?)</script>', (store / "report.html").read_text())[1]
    script = f"""rows => {{
        const data = {{escapes: {json.dumps(json.loads(data)["escapes"])}}};
        {Path(page_module.__file__).with_name("page_exports.js").read_text()}
        const columns = [{{name: "number", kind: "float"}}, {{name: "=text", kind: "text"}}];
        const cells = rows.map(row => columns.map(({{name, kind}}) => latexCell(row[name], kind)));
        return [csvText(columns, rows), tabular("rl", ["number", "=text"], cells)];
    }}"""
    page = browser.new_page()
    csv, latex = page.evaluate(script, table.to_dict("records"))
    page.close()
    assert csv.partition("\n")[2] == csv_text(table).partition("\n")[2]
    assert latex == latex_text(table)


@pytest.mark.slow
def test_a_bound_says_what_it_leaves_out(browser, store, tmp_path, monkeypatch):
    for name, bound in {"MAX_ROWS": 18, "MAX_CURVES": 12, "MAX_POINTS": 5}.items():
        monkeypatch.setattr(plotted, name, bound)
    monkeypatch.setattr(page_module, "PANELS_PER_PAGE", 4)
    monkeypatch.setattr("cotrain_analysis.report.charts.PANELS_PER_PAGE", 4)
    assert cli("report", store, "--out", tmp_path).exit_code == 0
    assert "4 of 6 panels" in (tmp_path / "figures/curves.svg").read_text()
    with opened(browser, tmp_path) as page:
        assert "tables/results.csv has them all" in page.inner_text("#results .remark")
        cells = pd.read_csv(io.StringIO(downloaded(page, "#results", "CSV")))
        assert cells.groupby(["size", "dataset"]).size().tolist() == [3] * 6
        assert "5 of 48 fits" in page.inner_text("#ca-against-gain .remark")
        assert "12 of 18 curves" in page.inner_text("#curves .remark")
        panels = set(marks(page, "curves", "symbol").panel)
        page.click("#curves [aria-label='Next panels']")
        wait(page)
        assert len(panels) == 4 and len(panels | set(marks(page, "curves", "symbol").panel)) == 6


@pytest.mark.slow
def test_a_tiny_sweep_shows_its_flags_and_its_command_works_as_pasted(
    browser, tmp_path, monkeypatch
):
    home = tmp_path / "Ada's $work"
    home.mkdir()
    monkeypatch.chdir(home)
    Path("constant_learner.py").write_text(
        "from sklearn.dummy import DummyClassifier\n\nclass Constant(DummyClassifier):\n    pass\n"
    )
    for m in (1, 2):
        grid = f'[grid]\nseed = [0, 1]\nk = 3\nm = {m}\nlearner = "constant_learner:Constant"\n'
        Path("sweep.toml").write_text(TINY_TOML + grid)
        done = pasted("cotrain run sweep.toml --out results --serial", home)
        assert done.returncode == 0, done.stderr
    assert cli("report", "results").exit_code == 0
    with opened(browser, home / "results", PHONE) as page:
        assert_fits_the_width(page)
        scores = shown_table(page).set_index("method").iloc[:, 1]
        assert scores["co-training, natural, m=1"].endswith("⚠ ‡")
        assert scores["co-training, natural, m=2"].endswith("⚠")
        assert "not in the spec" in page.inner_text("#notes")
        assert "constant_learner" in page.inner_text("#trust")
        done = pasted(page.inner_text("#command"), tmp_path)
        assert done.returncode == 0, done.stderr
    notes = json.loads(Path("results/report.json").read_text())["notes"]
    assert "not-in-last-spec" in {note["code"] for note in notes}


def test_the_command_for_a_uri_keeps_its_address_and_no_other_option():
    uri = "s3://bucket/a?endpoint_override=host:9000&impersonate=ada&scheme=http"
    assert public_uri(uri) == "s3://bucket/a?endpoint_override=host:9000&scheme=http"
    assert public_uri("s3://bucket/a?endpoint_override=ada:word%40host") == "s3://bucket/a"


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
    pairs = (
        pd.DataFrame(tables["paired_tests"])
        .query("size == '6 labels' and test == 'Wilcoxon'")
        .sort_values("p")
    )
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


@pytest.mark.slow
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
    assert {"[few]", "[many]"} <= {line["subject"].split()[-1] for line in headlines}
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
    best_settings = pd.read_csv("results/tables/best_settings.csv")
    for row in best_settings.itertuples():
        assert f"| {row.size} | {row.method} | {row.m}, {row.k} | {100 * row.gain:+.1f} |" in manual
    assert len(best_settings) == 4 and Path("results/figures/thresholds.svg").exists()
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
