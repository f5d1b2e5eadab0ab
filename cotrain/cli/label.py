"""The command `label`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cotrain.cli.data_flags import data_options, embed_options, key_and_value, opened_data
from cotrain.cli.output import MAX_LISTED, json_option, print_corpus, print_json, print_table
from cotrain_core.common.errors import InputError

if TYPE_CHECKING:
    from cotrain_core.features.corpus import Corpus
    from cotrain_core.methods.method import Method

MOST_SUSPECTS_SHOWN = 10


@click.command()
@click.argument("data")
@click.option(
    "--out", required=True, type=Path, metavar="FILE", help=".csv, .tsv, .xlsx, .jsonl or .parquet"
)
@click.option(
    "--ask", type=click.IntRange(1), metavar="N", help="Mark the N rows most worth labelling next."
)
@click.option(
    "--sample",
    type=click.Choice(["random", "chosen"], case_sensitive=False),
    help="How you picked the first rows to label. [default: chosen if their classes are equal in size]",
)
@data_options
@embed_options
@click.option(
    "--algorithm",
    help="[default: blend for text, else the advisor's choice; co-training beside --split or --learner]",
)
@click.option("--split", help="[default: natural, or random for one view]")
@click.option(
    "--learner",
    help="A name, or a TOML table. [default: multinomial-nb, ridge for measurements or with an embedding]",
)
@click.option(
    "--m", type=click.IntRange(1, 10**9), help="Picks per class and round. [default: by size]"
)
@click.option("--k", type=click.IntRange(0, 10**9), help="Rounds. [default: 30]")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0)
@json_option
def label(
    data: str,
    out: Path,
    ask: int | None,
    sample: str | None,
    keys: dict[str, Any],
    embed: str | bool | None,
    seed: int,
    as_json: bool,
    **choice: Any,
) -> None:
    """Learn from the labels in DATA (a file or a spec), and write its rows with a label for each."""
    from cotrain_core.methods.defaults import suits_blend
    from cotrain_corpus.inferred_dataset import n_answered
    from cotrain_labelling.model_selection import BLEND
    from cotrain_labelling.output.columns import added_columns, may_be_asked, passes_of, users_table
    from cotrain_labelling.output.destination import check_destination
    from cotrain_labelling.output.writers import check_writable, encode_table
    from cotrain_labelling.predictions import Sample, label_rows, rows_to_ask
    from cotrain_labelling.summary import summary_of
    from cotrain_sweep.store.output_files import locate, read_existing, replace_if_unchanged

    check_writable(out)
    folder, name = locate(out)
    seen = read_existing(folder, name)  # before it is read as the input, or found safe to replace
    is_plain = all(value is None for value in choice.values())
    for_blend = is_plain or (choice["algorithm"] or "").strip().casefold() == BLEND
    is_open = not any(choice[key] for key in ("algorithm", "split", "learner"))
    is_wanted = is_open or for_blend or choice["split"] == "embedding"
    opened = opened_data(
        data, keys, for_blend=for_blend, embed=embed if is_wanted else embed or False
    )
    check_destination(out, opened, may_be_the_input=bool(ask))
    corpus = opened.corpus.without_embeddings() if embed is False else opened.corpus
    print_corpus(corpus, err=True, for_a_study=False)
    if not corpus.n_unlabelled:
        click.echo(
            "Warning: every row has a label. Check --label, or --set unlabelled_mark=...", err=True
        )
    if is_plain and suits_blend(corpus):
        choice["algorithm"] = BLEND
    elif is_open:
        corpus, choice = _as_advised(corpus, choice, seed)
    corpus, method, k = _method(corpus, **choice)
    passes = passes_of(opened.raw, corpus)
    if passes.any() and not n_answered(opened.raw, since=passes.max()):
        click.echo(
            "Warning: none of the rows last asked for has a label. Was the file saved?", err=True
        )
    labelling = label_rows(corpus, method, k, seed, Sample.of(corpus, passes > 0, sample))
    wanted = (
        rows_to_ask(corpus, labelling, ask, may_be_asked(passes, corpus), seed) if ask else None
    )
    encoded = encode_table(
        users_table(opened.raw), added_columns(opened.raw, corpus, labelling, wanted), out
    )
    replace_if_unchanged(folder, name, encoded.data, seen)
    for note in encoded.notes:
        click.echo(note, err=True)
    summary = summary_of(opened.raw, corpus, labelling)
    summary["ask"] = None if wanted is None else len(wanted)
    if as_json:
        return print_json(summary)
    _print_summary(summary, out, is_guessed=sample is None)


def _as_advised(
    corpus: "Corpus", choice: dict[str, Any], seed: int
) -> tuple["Corpus", dict[str, Any]]:
    from cotrain.cli.advice import advice_for, in_words
    from cotrain_labelling.candidates import CANDIDATES

    advice = advice_for(corpus, seed)
    click.echo(in_words(advice), err=True)
    chosen = CANDIDATES[advice["candidates"][0]["name"]]
    corpus = corpus.without_embeddings() if chosen.without_embeddings else corpus
    given = {key: choice[key] for key in ("m", "k") if choice[key] is not None}
    return corpus, choice | chosen.options(corpus) | (
        {"m": None, "k": None} | given if given else {}
    )


def _method(
    corpus: "Corpus", algorithm: str | None, k: int | None, **choice: Any
) -> tuple["Corpus", "Method", int]:
    from cotrain_core.methods import defaults
    from cotrain_labelling.model_selection import method_for

    if isinstance(choice["learner"], str) and choice["learner"].startswith("{"):
        choice["learner"] = key_and_value(f"learner={choice['learner']}")[1]
    algorithm = algorithm or "co-training"
    try:
        method = method_for(corpus, algorithm, **choice)
    except InputError:
        if not corpus.features.embeddings:
            raise
        corpus = corpus.without_embeddings()
        method = method_for(corpus, algorithm, **choice)
        click.echo(
            "This method cannot take an embedding, so it learns from the other views.", err=True
        )
    for axis in ("split", "m"):
        if choice[axis] and axis not in method.algorithm.component.axes:
            click.echo(f"Warning: {method.algorithm.name} has no use for --{axis}.", err=True)
    return corpus, method, defaults.ROUNDS if k is None else k


def _print_summary(summary: dict[str, Any], out: Path, *, is_guessed: bool) -> None:
    n_rows, accuracy, accept = summary["unlabelled"], summary["accuracy"], summary["accept"]
    how = summary["method"] + (f" on the {summary['split']} split" if summary["split"] else "")
    rounds = f"{summary['rounds']} round{'s' * (summary['rounds'] != 1)}"
    click.echo(f"Wrote {out}: {n_rows:,} rows labelled by {how}, in {rounds}.\n")
    counts = summary["counts"]
    shown = (
        counts if len(counts) <= MAX_LISTED else sorted(counts, key=counts.get)[::-1][:MAX_LISTED]
    )
    print_table(
        ["class", "predicted", "share", "share of your labels", "words that mark it"],
        (
            [
                *(name, f"{counts[name]:,}", f"{counts[name] / max(n_rows, 1):.0%}"),
                *(f"{summary['label_shares'][name]:.0%}", ", ".join(summary["words"][name])),
            ]
            for name in shown
        ),
    )
    if len(shown) < len(counts):
        click.echo(f"--json has the other {len(counts) - len(shown):,} classes.")
    if accuracy:
        click.echo(
            "\nExpected accuracy: {estimate:.0%} (80% interval {low:.0%} to {high:.0%}).".format(
                **accuracy
            )
        )
        click.echo(
            f"{accept['rows']:,} rows can be accepted at {accept['precision']:.0%} precision: those "
            f"with a confidence of {accept['confidence']} or more."
            if accept["rows"]
            else f"No rows can be accepted at {accept['precision']:.0%} precision. Label more."
        )
    if is_guessed:
        click.echo(
            "Your first labels are about equal in number, so they are not taken to tell how common each "
            "class is. If you drew them at random, say --sample random."
            if summary["sample"] == "chosen"
            else "Your first labels are taken for a random sample. If you sought out examples of "
            "each class, say --sample chosen."
        )
    _print_suspects(summary["suspect_labels"])
    if summary["ask"]:
        click.echo(
            f'Next: label the {summary["ask"]:,} rows that are numbered in the column "ask", in your '
            f"own column of labels. Then run the same command on {out}."
        )


def _print_suspects(suspects: list[dict[str, Any]]) -> None:
    if not suspects:
        return click.echo("None of your labels looks wrong.")
    click.echo(
        f"\nLabels of yours that look wrong: {len(suspects):,}. Rows count from below the header."
    )
    print_table(
        ["row", "given", "likely", "chance", "text"],
        (
            [
                one["row"],
                one["given"],
                one["likely"],
                f"{one['confidence']:.0%}",
                (one["text"] or "")[:60],
            ]
            for one in suspects[:MOST_SUSPECTS_SHOWN]
        ),
    )
