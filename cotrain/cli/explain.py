"""The command `explain`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cotrain.cli.output import format_cell, print_table, print_to_stderr
from cotrain_core.common.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MAX_PICKS_SHOWN = 15


@click.command()
@click.argument("store", metavar="DIR")
@click.argument("run_id")
@click.option(
    "--out", type=Path, metavar="FILE", help="For all picks: .csv, .tsv, .xlsx, .jsonl or .parquet"
)
@click.option("--spec", metavar="SPEC", help="Where to find the data, if it has moved.")
@click.option(
    "--trust",
    is_flag=True,
    help="Import the modules that the store's spec names. That runs their code.",
)
def explain(store: str, run_id: str, out: Path | None, spec: str | None, trust: bool) -> None:
    """Replay a run, and show which rows it picked, when, by which view, and whether rightly."""
    from cotrain_labelling.output.writers import check_writable
    from cotrain_sweep.replay.replay import replay

    if out:
        check_writable(out)
    replayed = replay(store, run_id, spec=spec, trust=trust)
    click.echo(format_cell(replayed.summary))
    if out is None:
        _print_first_picks(replayed.picks)
    elif replayed.is_read_from(out):
        raise InputError(f"--out {out} is part of the run's data. Choose another place.")
    else:
        _write_picks(replayed.picks, out)


def _write_picks(picks: "pd.DataFrame", out: Path) -> None:
    from cotrain_corpus.tables.table import Table
    from cotrain_labelling.output.writers import check_writable, encode_table
    from cotrain_sweep.store.output_files import locate, write_outputs

    table = Table.from_frame(picks)
    check_writable(out, table)
    encoded = encode_table(table, {}, out)
    folder, name = locate(out)
    write_outputs(folder, {name: encoded.data})
    for note in encoded.notes:
        print_to_stderr(note)
    click.echo(f"Wrote {out}: {len(picks):,} picks.")


def _print_first_picks(picks: "pd.DataFrame") -> None:
    """Print the first wrong picks, or the first of all if none is known to be wrong."""
    if picks.empty:
        return
    wrong = picks[picks.truth.notna() & (picks.truth != picks.given)]
    kind, shown = ("picks", picks) if wrong.empty else ("wrong picks", wrong)
    shown = shown.head(MAX_PICKS_SHOWN)
    click.echo(f"\nThe first {kind}; --out FILE writes all {len(picks):,}.")
    texts = [" ".join(text.split())[:60] for text in shown.text.fillna("")]
    shown = shown.assign(confidence=shown.confidence.round(3), text=texts)
    print_table(list(shown), shown.itertuples(index=False))
