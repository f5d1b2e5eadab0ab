"""What a paper needs: the main table to paste, critical-difference diagrams, and a paragraph on method."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cotrain_analysis.export import LATEX_ESCAPES, csv_text, markdown_text, tabular
from cotrain_analysis.report.content import Content
from cotrain_analysis.report.critical_difference import critical_difference_chart
from cotrain_analysis.statistics.comparison import CELL
from cotrain_analysis.sweeps.settings import BASELINES, names_with_params
from cotrain_core.common.metrics import METRICS

MOST_LISTED = 12
FEWER_SEEDS = " In brackets are the seeds of a mean that has fewer than its column, and so is not on the same rows."
UNRANKED = "is given more labels, or is a control, and is not ranked."


def caption(content: Content) -> str:
    return (
        f"Test {METRICS[content.sweep.metric]} in percent, as mean and standard deviation over seeds, "
        f"with the best of each column in bold. {content.outcomes.about_settings}"
    ).strip()


def _blocks(
    cells: pd.DataFrame, text: Callable[[str], str], bold: str, plus_minus: str, dagger: str
) -> tuple[list[str], list[list[list[str]]]]:
    """The header, and for each size its rows."""
    datasets, blocks = sorted(cells.dataset.unique()), []
    has_ranks = len(datasets) > 1
    for size, own in cells.groupby("size", sort=False):
        rows: dict[str, list[str]] = {}
        for cell in own.itertuples():
            rank = ["" if pd.isna(cell.rank) else f"{cell.rank:.1f}"] * has_ranks
            first = [text(size), text(cell.method) + dagger * (not cell.is_ranked)]
            row = rows.setdefault(cell.method, [*first, *[""] * len(datasets), *rank])
            said = f"{100 * cell.mean:.1f}" + f"{plus_minus}{100 * cell.sd:.1f}" * (cell.seeds > 1)
            said += f" ({cell.seeds})" * cell.lacks_seeds
            row[2 + datasets.index(cell.dataset)] = bold.format(said) if cell.is_best else said
        blocks.append(list(rows.values()))
    return ["size", "method", *map(text, datasets), *["mean rank"] * has_ranks], blocks


def main_table(content: Content, cells: pd.DataFrame) -> dict[str, str]:
    """By suffix."""
    has_unranked, said = (
        not cells.is_ranked.all(),
        caption(content) + FEWER_SEEDS * bool(cells.lacks_seeds.any()),
    )
    header, blocks = _blocks(
        cells, lambda own: own.translate(LATEX_ESCAPES), r"\textbf{{{}}}", r" $\pm$ ", r"$^\dagger$"
    )
    latex = f"% {said}" + rf" $^\dagger$ {UNRANKED}" * has_unranked + "\n"
    latex += tabular("ll" + "r" * (len(header) - 2), header, blocks)
    header, blocks = _blocks(cells, markdown_text, "**{}**", " ± ", " †")
    rows = [
        header,
        ["---"] * 2 + ["--:"] * (len(header) - 2),
        *(row for own in blocks for row in own),
    ]
    markdown = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    markdown += f"\n{said}" + f" † {UNRANKED}" * has_unranked + "\n"
    return {"tex": latex, "md": markdown, "csv": csv_text(cells.drop(columns="size_order"))}


class Diagram(NamedTuple):
    """A critical-difference diagram: the name of its files, its labelled size and its chart."""

    name: str
    size: str
    chart: dict[str, Any]


def diagrams(content: Content) -> Iterator[Diagram]:
    """Yield a critical-difference diagram for each size that Friedman's test was run on."""
    if "friedman" not in content.tables:
        return
    sizes, pairs = list(content.tables["friedman"]["size"]), content.tables["paired_tests"]
    for family in (own for own in content.families if own.size in sizes):
        ending = f"-{re.sub('[^a-z0-9]+', '-', family.size)}" * (len(sizes) > 1)
        chart = critical_difference_chart(family.ranks, pairs[pairs["size"] == family.size])
        yield Diagram(f"critical-difference{ending}", family.size, chart)


def _listed(values: Iterable[object], last: str = "and") -> str:
    names = [
        f"{own:,.12g}" if isinstance(own, float | int | np.number) else str(own) for own in values
    ]
    if len(names) > MOST_LISTED + 1:
        names = [*names[:MOST_LISTED], f"{len(names) - MOST_LISTED} others"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _amounts(values: pd.Series) -> str:
    found = sorted(values.dropna().unique())
    return _listed(found, "or") if len(found) <= 4 else _listed([found[0], found[-1]], "to")


def methods_paragraph(content: Content) -> str:
    sweep, runs = content.sweep, content.sweep.runs
    facts = {own["corpus_id"]: own for store in sweep.stores for own in store.datasets.values()}
    corpora = {
        name: facts.get(own, {}) for name, own in runs.groupby("dataset").corpus_id.first().items()
    }
    described = [
        f"{name} ({own['rows']:,} rows, {len(own['classes'])} classes)" if "rows" in own else name
        for name, own in corpora.items()
    ]
    kinds = runs.drop_duplicates(
        [f"{a}{end}" for a in ("algorithm", "split", "learner") for end in ("", "_params")]
    )
    named = {
        a: _listed(sorted(names_with_params(kinds, a).dropna().unique()))
        for a in ("split", "learner")
    }
    algorithms, is_baseline = names_with_params(kinds, "algorithm"), kinds.algorithm.isin(BASELINES)
    compared = (_listed(sorted(algorithms[own].unique())) for own in (~is_baseline, is_baseline))
    draws = {
        "stratified": "in the classes' proportions",
        "random": "at random, with at least one of each class",
    }
    how = runs.draw.map(draws).mask(runs.balanced.astype(bool), "in equal numbers from each class")
    said = [
        f"We ran {' against the baselines '.join(filter(None, compared))}, with {named['learner']}, on "
        f"{_listed(described)}.",
        f"The splits of features into views were: {named['split']}." * bool(named["split"]),
        f"Each seed, of {_amounts(content.outcomes.rows.groupby(CELL).seed.nunique())} for a mean, drew "
        f"{_amounts(runs.labelled)} labelled rows {_listed(sorted(how.unique()), 'or')}; "
        f"{_amounts(runs.unlabelled)} unlabelled rows; "
        + f"{_amounts(runs.validation)} for validation; " * bool(runs.validation.any())
        + f"and {_amounts(runs.test)} test rows. All methods saw the same rows under a seed.",
    ]
    if official := [name for name, own in corpora.items() if "parts" in own]:
        said.append(f"The official training and test parts of {_listed(official)} were kept apart.")
    said += _on_embeddings(corpora.values())
    if runs.k.notna().any():
        picking = runs.m[~runs.algorithm.isin(BASELINES)] if not is_baseline.all() else runs.m
        picks = f", with m = {_amounts(picking)} picks per class and round" * bool(picking.count())
        said.append(f"Fits ran for at most k = {_amounts(runs.k)} rounds{picks}.")
    said += [content.outcomes.about_settings, *_on_tests(content), _on_software(content)]
    return " ".join(filter(None, said))


def _on_embeddings(corpora: Iterable[dict[str, Any]]) -> list[str]:
    models = {
        model["model"]
        + f" (exported as {model.get('export')})" * ("export" in model)
        + f" at revision {model['revision']}"
        + f', with the prompt "{model.get("prompt")}"' * ("prompt" in model)
        for facts in corpora
        for model in facts.get("embeddings", ())
    }
    return [f"Texts were embedded with {model}." for model in sorted(models)]


def _on_tests(content: Content) -> Iterator[str]:
    yield f"We report test {METRICS[content.sweep.metric]} as mean and standard deviation over seeds."
    if "friedman" in content.tables:
        yield "Methods were compared over data sets with Friedman's test."
    if "paired_tests" in content.tables:
        tests = {
            "Wilcoxon": "Wilcoxon's signed-rank test over data sets",
            "t": "paired t-tests over seeds",
        }
        used = _listed(tests[own] for own in content.tables["paired_tests"].test.unique())
        yield f"Pairs of methods were compared by {used}, with Holm's correction."
    runs = content.sweep.runs
    if "friedman" in content.tables and runs.origin.nunique() < runs.dataset.nunique():
        yield "Some data sets share a source, and so are less independent than those tests assume."


def _on_software(content: Content) -> str:
    versions: dict[str, set[str]] = {}
    for folder in (store.folder for store in content.sweep.stores):
        for attempt in (
            folder.read_json(f"provenance/{name}") for name in folder.names("provenance")
        ):
            if "spec" in attempt:  # it ran fits
                for name, own in {**attempt["versions"], "Python": attempt["python"]}.items():
                    versions.setdefault(name, set()).update(filter(None, [own]))
    wanted = [
        own for own in ("cotrain", "Python", "numpy", "scipy", "scikit-learn") if versions.get(own)
    ]
    each = (f"{name} {' or '.join(sorted(versions[name]))}" for name in wanted)
    return f"The experiments used {_listed(each)}." * bool(wanted)
