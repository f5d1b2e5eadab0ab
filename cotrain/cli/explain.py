"""The command `explain`."""

from pathlib import Path

import click

from cotrain.cli.output import cell, print_table
from cotrain_core.common.errors import InputError

MOST_SHOWN = 15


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
    from cotrain_corpus.tables.table import Table
    from cotrain_labelling.output.writers import check_writable, encode_table
    from cotrain_sweep.replay.replay import replay
    from cotrain_sweep.store.output_files import locate, write_outputs

    if out:
        check_writable(out)
    found = replay(store, run_id, spec=spec, trust=trust)
    picks = found.picks
    click.echo(cell(found.summary))
    if out:
        if found._is_read_from(out):
            raise InputError(f"--out {out} is part of the run's data. Choose another place.")
        check_writable(out, table := Table.of_frame(picks))
        folder, name = locate(out)
        encoded = encode_table(table, {}, out)
        write_outputs(folder, {name: encoded.data})
        for note in encoded.notes:
            click.echo(note, err=True)
        return click.echo(f"Wrote {out}: {len(picks):,} picks.")
    wrong = picks[picks.truth.notna() & (picks.truth != picks.given)]
    if len(shown := (wrong if len(wrong) else picks).head(MOST_SHOWN)):
        click.echo(
            f"\nThe first {'wrong ' * bool(len(wrong))}picks; --out FILE writes all {len(picks):,}."
        )
        texts = [" ".join(text.split())[:60] for text in shown.text.fillna("")]
        shown = shown.assign(confidence=shown.confidence.round(3), text=texts)
        print_table(list(shown), shown.itertuples(index=False))
