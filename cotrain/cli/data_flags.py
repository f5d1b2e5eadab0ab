"""The flags by which `init`, `advise` and `label` are told how to read their data."""

import functools
import re
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cotrain.cli.output import print_to_stderr
from cotrain_core.common.errors import InputError, Question, located, suggestion

if TYPE_CHECKING:
    from cotrain_corpus.inferred_dataset import OpenedData

DESCRIPTION_SIGN = re.compile(r"(?<=[^<>=])=")

sample_option = click.option(
    "--sample",
    type=click.Choice(["random", "chosen"], case_sensitive=False),
    help="How you picked the first rows to label. [default: chosen if their classes are equal in size]",
)
class_option = click.option(
    "--class",
    "classes",
    metavar="NAME[=DESCRIPTION]",
    multiple=True,
    help="Declare a class. With these or with --votes, no label is needed to start.",
)
votes_option = click.option(
    "--votes", metavar="COLUMN", multiple=True, help="A column of an LLM's or a rule's guesses."
)


def data_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that overrule what is guessed about the data.

    The command receives them all in one argument, `keys`, as they would stand in a [[dataset]] block.
    So it does `--votes`, if `votes_option` stands before this decorator.
    """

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
        if votes := rest.pop("votes", None):  # only commands with `votes_option` have it
            keys["votes"] = list(votes)
        return command(keys=keys | dict(map(parse_setting, settings)), **rest)

    return with_keys


def embed_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--embed` and `--no-embed`.

    The command receives one argument, `embed`: a model's name, True for the default model, False for
    no embedding, or None if neither flag was given.
    """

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
        if no_embed:
            return command(embed=False, **rest)
        return command(embed=True if model == "true" else model, **rest)

    return with_embed


def open_or_ask(
    data: str, keys: dict[str, Any], labels_from: str | None = None, **options: Any
) -> "OpenedData":
    """Read and prepare `data`, a data file or a spec. In a terminal, ask about what is ambiguous.

    `keys` overrule the spec and the guesses. `labels_from` is another file or spec, whose labels
    are learnt from. `options` are passed on to `open_data`.
    """
    from cotrain.progress import ProgressBar
    from cotrain_corpus.inferred_dataset import open_data

    spec_block, labels_spec_block = (
        _read_dataset_block(source, keys.get("name")) if source.lower().endswith(".toml") else None
        for source in (data, labels_from or "")
    )
    try:
        with ProgressBar() as bar:
            return open_data(
                data,
                keys,
                bar.embedding,
                spec_block=spec_block,
                labels_from=labels_from,
                labels_spec_block=labels_spec_block,
                **options,
            )
    except Question as question:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        answer = _ask(question)
    return open_or_ask(data, keys | answer, labels_from, **options)


def _ask(question: Question) -> dict[str, Any]:
    """Put a question to the user, and return the keys that their answer stands for."""
    print_to_stderr(question.prompt[0].upper() + question.prompt[1:])
    for number, description in enumerate(question.choices, 1):
        print_to_stderr(f"  {number}. {description}")
    answers = list(question.choices.values())
    number = click.prompt("Your answer's number", type=click.IntRange(1, len(answers)), err=True)
    return dict(answers[number - 1])


def parse_classes(flags: tuple[str, ...]) -> dict[str, str] | None:
    """Return the description of each class of `--class`. A name such as "<=50K" keeps its sign."""
    from cotrain_corpus.inferred_classes import read_declared_classes

    splits = [DESCRIPTION_SIGN.split(flag, maxsplit=1) for flag in flags]
    with located("--class"):
        return (
            read_declared_classes([(name, "".join(rest)) for name, *rest in splits])
            if flags
            else None
        )


def parse_setting(setting: str) -> tuple[str, Any]:
    """Split the argument of `--set`, as in `header=false`. The value is read as TOML."""
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set {setting}: expected KEY=VALUE, as in --set header=false.")
    key = key.strip().removeprefix("dataset.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # a string, whose quotes the shell has removed
        return key, value
    except RecursionError:
        raise InputError(f"--set {key}: the value is nested too deeply.") from None


def _read_dataset_block(path: str, name: str | None) -> tuple[dict[str, Any], Path]:
    """Return the keys of the spec's data set `name`, or of its only one, and the spec's folder."""
    from cotrain_sweep.spec import read_spec

    spec = read_spec(path)
    datasets = {dataset.plain_name: dataset for dataset in spec.datasets}
    if name is None and len(datasets) > 1:
        raise InputError(
            f"{path} has several data sets. Choose one with --name: {', '.join(datasets)}."
        )
    if name is not None and name not in datasets:
        raise InputError(f'--name: {path} has no "{name}". {suggestion(name, datasets)}')
    dataset = datasets[name or next(iter(datasets))]
    return {key: getattr(dataset, key) for key in dataset.model_fields_set}, spec.folder
