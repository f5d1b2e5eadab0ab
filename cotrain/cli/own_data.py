"""Commands that start from a user's data."""

import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cotrain.cli.output import json_option, metric_option, print_corpus, print_json
from cotrain_sweep.errors import InputError

if TYPE_CHECKING:
    from cotrain_sweep.labelling.opening import Opened

SPEC = Path("sweep.toml")


def data_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Flags that overrule what is guessed. The command gets them as `keys` of a [[dataset]] block."""

    @click.option("--label", metavar="COLUMN", help="The column of labels.")
    @click.option(
        "--text", metavar="COLUMN", multiple=True, help="A column of the one view's text."
    )
    @click.option(
        "--view", metavar="COLUMN", multiple=True, help="A column that is a view by itself."
    )
    @click.option("--language", help="For stop words and stemming. [default: english]")
    @click.option("--name", help="The data set's name; of a spec, the one to use.")
    @click.option(
        "--set",
        "settings",
        metavar="KEY=VALUE",
        multiple=True,
        help="Any key of a [[dataset]] block.",
    )
    @functools.wraps(command)
    def with_keys(
        label: Any, text: Any, view: Any, language: Any, name: Any, settings: Any, **rest: Any
    ) -> Any:
        flags = {
            "label": label,
            "text": list(text),
            "views": list(view),
            "language": language,
            "name": name,
        }
        keys = {key: value for key, value in flags.items() if value}
        return command(keys=keys | dict(map(_key_and_value, settings)), **rest)

    return with_keys


def embed_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets `embed`: a model, True for the default one, False, or None if neither is said."""

    @click.option(
        "--embed",
        "model",
        metavar="MODEL",
        help="For the second view. [default: all-MiniLM-L6-v2, for English]",
    )
    @click.option("--no-embed", is_flag=True, help="Words alone.")
    @functools.wraps(command)
    def with_embed(model: str | None, no_embed: bool, **rest: Any) -> Any:
        if model and no_embed:
            raise InputError("--embed and --no-embed contradict each other. Drop one.")
        return command(embed=False if no_embed else model == "true" or model, **rest)

    return with_embed


def _opened(data: str, keys: dict[str, Any], **options: Any) -> "Opened":
    from cotrain.progress import ProgressBar
    from cotrain_sweep.labelling.opening import open_data

    with ProgressBar() as bar:
        return open_data(data, keys, bar.embedding, **options)


def _key_and_value(setting: str) -> tuple[str, Any]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set {setting}: expected KEY=VALUE, as in --set header=false.")
    key = key.strip().removeprefix("dataset.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # the shell has taken its quotes
        return key, value


@click.command()
@click.argument("data", default="synthetic")
@data_options
@embed_options
def init(data: str, keys: dict[str, Any], embed: str | bool | None) -> None:
    """Look at DATA, and write a sweep.toml for it. Without DATA, write an example."""
    from cotrain_sweep.labelling.starter import starter_spec

    if SPEC.exists() or SPEC.is_symlink():
        raise InputError(f"{SPEC} exists already. Move it away, or work in another folder.")
    if data.lower().endswith(".toml"):
        raise InputError(f"{data} is a spec already. Run it with `cotrain run {data}`.")
    opened = _opened(data, keys, for_a_sweep=True, embed=embed)
    print_corpus(opened.corpus)
    text = starter_spec(opened.keys, opened.corpus)
    try:
        with SPEC.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{SPEC} cannot be written here ({error.strerror}).") from None
    click.echo(f"Wrote {SPEC}. Next: cotrain run")


@click.command()
@click.argument("data")
@click.option(
    "--out", required=True, type=Path, metavar="FILE", help=".csv, .tsv, .xlsx, .jsonl or .parquet"
)
@data_options
@embed_options
@click.option(
    "--algorithm", help="[default: the advisor's choice; co-training beside --split or --learner]"
)
@click.option("--split", help="[default: natural, or random for one view]")
@click.option(
    "--learner",
    help="A name, or a TOML table. [default: multinomial-nb, linear-svm for negative values, ridge with an embedding]",
)
@click.option(
    "--m", type=click.IntRange(1, 10**9), help="Picks per class and round. [default: by size]"
)
@click.option("--k", type=click.IntRange(0, 10**9), help="Rounds. [default: 30]")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0)
def label(
    data: str, out: Path, keys: dict[str, Any], embed: str | bool | None, seed: int, **choice: Any
) -> None:
    """Learn from the labels in DATA (a file or a spec), and write its rows with a label for each."""
    from cotrain.cli.advice import advice_for, in_words
    from cotrain_sweep.labelling.candidates import CANDIDATES
    from cotrain_sweep.labelling.predicting import label_rows, labelled_table, method_for
    from cotrain_sweep.labelling.writers import check_writable, write_table
    from cotrain_sweep.plan import defaults

    check_writable(out)
    is_open = not any(choice[key] for key in ("algorithm", "split", "learner"))
    is_wanted = is_open or choice["split"] == "embedding"
    opened = _opened(data, keys, embed=embed if is_wanted else embed or False)
    if opened.is_read_from(out):
        raise InputError(
            f"--out {out} is part of the input. Choose another place, so that nothing is lost."
        )
    check_writable(out, opened.raw.table)
    corpus = opened.corpus.without_embeddings() if embed is False else opened.corpus
    print_corpus(corpus, err=True)
    if not corpus.n_unlabelled:
        click.echo(
            "Warning: every row has a label. Check --label, or --set unlabelled_mark=...", err=True
        )
    if is_open:
        advice = advice_for(corpus, seed)
        click.echo(in_words(advice), err=True)
        chosen = CANDIDATES[advice["candidates"][0]["name"]]
        corpus = corpus.without_embeddings() if chosen.without_embeddings else corpus
        given = {key: choice[key] for key in ("m", "k") if choice[key] is not None}
        choice |= chosen.options(corpus) | ({"m": None, "k": None} | given if given else {})
    elif (choice["learner"] or "").startswith("{"):
        choice["learner"] = _key_and_value(f"learner={choice['learner']}")[1]
    algorithm, k = choice.pop("algorithm") or "co-training", choice.pop("k")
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
    labelling = label_rows(corpus, method, defaults.ROUNDS if k is None else k, seed)
    write_table(labelled_table(opened.raw, corpus, labelling), out)
    how = method.algorithm.name + (f" on the {method.split.name} split" if method.split else "")
    click.echo(
        f"Wrote {out}: {corpus.n_unlabelled:,} rows labelled by {how}, in {labelling.n_rounds} rounds."
    )


@click.command()
@click.argument("data")
@data_options
@embed_options
@metric_option
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0)
@json_option
def advise(
    data: str, keys: dict[str, Any], embed: str | bool | None, metric: str, seed: int, as_json: bool
) -> None:
    """Which way to learn from the partly labelled DATA (a file or a spec) should gain most?"""
    from cotrain.cli.advice import advice_for, print_advice

    corpus = _opened(data, keys, embed=embed).corpus
    corpus = corpus.without_embeddings() if embed is False else corpus
    print_corpus(corpus, err=True)
    advice = advice_for(corpus, seed, metric, embed if isinstance(embed, str) else None)
    (print_json if as_json else print_advice)(advice)


COMMANDS = [advise, init, label]
