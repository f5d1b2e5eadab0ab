"""The files for a paper: the main table in three formats, the other tables, and the method."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from cotrain_analysis.export import (
    LATEX_ESCAPES,
    csv_text,
    latex_comment,
    latex_text,
    markdown_text,
    tabular,
)
from cotrain_analysis.report.content import CAPTIONS, Content
from cotrain_analysis.report.methods_text import methods_paragraph
from cotrain_analysis.statistics.comparison import MAIN_TABLE_COLUMNS, MOSTLY
from cotrain_core.common.metrics import METRICS


class Markup(NamedTuple):
    """How a format writes users' text, a best cell, and the signs of the main table."""

    escape: Callable[[str], str]
    bold: str
    plus_minus: str
    unranked: str
    earlier_spec: str
    collapsed: str


LATEX = Markup(
    escape=lambda text: text.translate(LATEX_ESCAPES),
    bold=r"\textbf{{{}}}",
    plus_minus=r" $\pm$ ",
    unranked=r"$^\dagger$",
    earlier_spec=r"$^\ddagger$",
    collapsed=r"$^\S$",
)
MARKDOWN = Markup(markdown_text, "**{}**", " ± ", " †", " ‡", " §")


def caption(content: Content) -> str:
    """Return the caption of the main table as plain text, without the notes."""
    cells = content.cells[content.sweep.metric]
    return " ".join(_legend(content, cells, MARKDOWN._replace(escape=str)))


def paper_files(content: Content) -> dict[str, bytes]:
    """Return the content of methods.md and of each file in tables/, by its path."""
    texts = {"methods.md": markdown_text(methods_paragraph(content)) + "\n"}
    for name, table in content.tables.items():
        texts[f"tables/{name}.csv"] = csv_text(table)
        texts[f"tables/{name}.tex"] = latex_comment(CAPTIONS[name]) + latex_text(table)
    cells = content.cells[content.sweep.metric]
    texts["tables/results.csv"] = csv_text(cells[MAIN_TABLE_COLUMNS])
    texts["tables/results.tex"] = _main_table_in_latex(content, cells)
    texts["tables/results.md"] = _main_table_in_markdown(content, cells)
    texts["tables/best_settings.tex"] = _best_settings_in_latex(content)
    return {path: text.encode() for path, text in texts.items()}


def _main_table_in_latex(content: Content, cells: pd.DataFrame) -> str:
    header, blocks = _main_table(cells, LATEX)
    comment = latex_comment(" ".join(_caption(content, cells, LATEX)))
    return comment + tabular("ll" + "r" * (len(header) - 2), header, blocks)


def _main_table_in_markdown(content: Content, cells: pd.DataFrame) -> str:
    header, blocks = _main_table(cells, MARKDOWN)
    alignments = ["---"] * 2 + ["--:"] * (len(header) - 2)
    rows = [header, alignments, *(row for block in blocks for row in block)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{table}\n{' '.join(_caption(content, cells, MARKDOWN))}\n"


def _caption(content: Content, cells: pd.DataFrame, markup: Markup) -> list[str]:
    return [*_legend(content, cells, markup), *(markup.escape(str(note)) for note in content.notes)]


def _legend(content: Content, cells: pd.DataFrame, markup: Markup) -> Iterator[str]:
    yield (
        f"Test {METRICS[content.sweep.metric]} in percent, as mean and standard deviation over seeds, "
        "with the best of each column in bold."
    )
    if content.about_settings:
        yield markup.escape(content.about_settings)
    if cells.lacks_seeds.any():
        yield (
            "In brackets are the seeds of a mean that has fewer than its column, and so is not on "
            "the same rows."
        )
    if not cells.is_ranked.all():
        yield (
            f"{markup.unranked.strip()} is given more labels, or is a control or the majority class, "
            "and is not ranked."
        )
    if not cells.in_last_spec.all():
        yield f"{markup.earlier_spec.strip()} is not in the spec that was run last."
    if (cells.collapsed > 0).any():
        yield (
            f"{markup.collapsed.strip()} gave nearly all rows one class at some seeds; from "
            f"{MOSTLY:.0%} of them, it is not in bold."
        )


def _main_table(cells: pd.DataFrame, markup: Markup) -> tuple[list[str], list[list[list[str]]]]:
    """Return the header, and for each labelled size its rows."""
    datasets = sorted(cells.dataset.unique())
    header = ["size", "method", *map(markup.escape, datasets)]
    has_ranks = len(datasets) > 1
    blocks = []
    for size, cells_of_size in cells.groupby("size", sort=False):
        by_name: dict[str, dict[str, Any]] = {}
        for cell in cells_of_size.itertuples():
            by_name.setdefault(cell.name, {})[cell.dataset] = cell
        block = []
        for name, by_dataset in by_name.items():
            first = next(iter(by_dataset.values()))
            row = [
                markup.escape(size),
                markup.escape(name) + ("" if first.is_ranked else markup.unranked),
            ]
            row += [_format_cell(by_dataset.get(dataset), markup) for dataset in datasets]
            if has_ranks:
                row.append("" if pd.isna(first.rank) else f"{first.rank:.1f}")
            block.append(row)
        blocks.append(block)
    return [*header, "mean rank"] if has_ranks else header, blocks


def _format_cell(cell: Any, markup: Markup) -> str:
    if cell is None:
        return ""
    text = f"{100 * cell.mean:.1f}"
    if cell.seeds > 1:
        text += f"{markup.plus_minus}{100 * cell.sd:.1f}"
    if cell.lacks_seeds:
        text += f" ({cell.seeds})"
    if cell.is_best:
        text = markup.bold.format(text)
    signs = [markup.collapsed] if cell.collapsed > 0 else []
    if not cell.in_last_spec:
        signs.append(markup.earlier_spec)
    return text + "".join(signs)


def _best_settings_in_latex(content: Content) -> str:
    """Return the best settings narrow enough for a page, with gains in points."""
    table = content.tables["best_settings"]

    def pair(m: float, k: float) -> str:
        return ", ".join(f"{value:g}" if pd.notna(value) else "--" for value in (m, k))

    shown = table[["dataset", "size", "method", "chosen_on"]].rename(
        columns={"chosen_on": "best on"}
    )
    shown["m, k"] = list(map(pair, table.m, table.k))
    shown["gain"] = (100 * table.gain).map("{:+.1f}".format, na_action="ignore")
    if table.worst_gain.notna().any():
        shown["of"] = table.settings
        shown["worst"] = (100 * table.worst_gain).map("{:+.1f}".format, na_action="ignore")
    comment = (
        f"The best m and k, with gains in points of {METRICS[content.sweep.metric]}. On validation, "
        "the pair is the one that most seeds chose, and the gain is that of choosing for each seed. "
        "The best on the test set is flattered by the choice. Baselines, and methods with one "
        "setting, are left out."
    )
    return latex_comment(comment) + latex_text(shown)
