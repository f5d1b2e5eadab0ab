"""The flags by which `init`, `advise` and `label` are told how to read their data."""

import functools
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cotrain.cli.output import cell
from cotrain_core.common.errors import InputError, Question, suggestion

if TYPE_CHECKING:
    from cotrain_corpus.inferred_dataset import Opened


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
        return command(keys=keys | dict(map(key_and_value, settings)), **rest)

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


def opened_data(data: str, keys: dict[str, Any], **options: Any) -> "Opened":
    from cotrain.progress import ProgressBar
    from cotrain_corpus.inferred_dataset import open_data

    spec_block = _from_spec(data, keys.get("name")) if data.lower().endswith(".toml") else None
    try:
        with ProgressBar() as bar:
            return open_data(data, keys, bar.embedding, spec_block=spec_block, **options)
    except Question as question:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        prompt, choices = question.prompt, question.choices
    click.echo(cell(prompt[0].upper() + prompt[1:]), err=True)
    for number, description in enumerate(choices, 1):
        click.echo(f"  {number}. {cell(description)}", err=True)
    number = click.prompt("Your answer's number", type=click.IntRange(1, len(choices)), err=True)
    return opened_data(data, keys | dict(list(choices.values())[number - 1]), **options)


def key_and_value(setting: str) -> tuple[str, Any]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set {setting}: expected KEY=VALUE, as in --set header=false.")
    key = key.strip().removeprefix("dataset.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # the shell has taken its quotes
        return key, value
    except RecursionError:
        raise InputError(f"--set {key}: the value is nested too deeply.") from None


def _from_spec(path: str, name: str | None) -> tuple[dict[str, Any], Path]:
    from cotrain_sweep.spec import read_spec

    spec = read_spec(path)
    datasets = {dataset.name: dataset for dataset in spec.datasets}
    if name is None and len(datasets) > 1:
        raise InputError(
            f"{path} has several data sets. Choose one with --name: {', '.join(datasets)}."
        )
    if name is not None and name not in datasets:
        raise InputError(f'--name: {path} has no "{name}". {suggestion(name, datasets)}')
    dataset = datasets[name or next(iter(datasets))]
    return {key: getattr(dataset, key) for key in dataset.model_fields_set}, spec.folder
