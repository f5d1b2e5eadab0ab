"""The keys of a [[dataset]] block."""

import codecs
import os
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from cotrain_core.common import values
from cotrain_core.common.errors import InputError, suggestion
from cotrain_corpus.uris import check_no_secret, is_uri

Column: TypeAlias = str | int
# True for the default model, a name or a folder, or a table of `model`, `revision` and `prompt`
Embed: TypeAlias = str | bool | dict[str, str]
Share = Annotated[float, Field(ge=0, le=1)]

COMMON_KEYS = frozenset({"name", "source", "origin", "classes"})
TEXT_KEYS = frozenset(
    {"language", "stem", "stop_words", "ngrams", "characters", "html", "min_df", "max_features"}
)
SHORT_LIST = "short"  # as a value of `stop_words`
LOADER_KEYS = frozenset({"path", "params"})
EMBEDDING_VIEW = "meaning"  # what the key `embed` adds
CHARACTER_VIEW = "characters"  # what the key `character_view` adds
DIALS = frozenset({"rows", "n_classes", "vocabulary", "words", "signal", "dependence", "imbalance"})
TEXT_NAMES = ("text", "title", "body", "content", "message", "review", "sentence", "description")
LABEL_NAMES = ("label", "class", "target", "category", "sentiment", "topic", "labels", "y")


class ViewColumns(NamedTuple):
    """Some columns, a range of them or, given only another file, all of that file's."""

    columns: list[Column]
    first: Column | None = None
    last: Column | None = None
    source: str | None = None
    embed: Embed = False


def view_columns(value: Any) -> ViewColumns:
    if not isinstance(value, Mapping):
        return ViewColumns(_columns(value))
    for key in value.keys() & {"revision", "prompt"}:
        raise InputError(
            f'`{key}` goes inside `embed`, as in embed = {{ model = "...", {key} = "..." }}.'
        )
    forms: tuple[set[str], ...] = ({"first", "last"}, {"columns"}, set())
    if not value.keys() - {"embed"} or value.keys() - {"source", "embed"} not in forms:
        raise values.expected(
            "columns, or a table with `first` and `last`, `columns` or `source`, and perhaps `embed`",
            value,
        )
    return ViewColumns(
        _columns(value["columns"]) if "columns" in value else [],
        _column(value["first"]) if "first" in value else None,
        _column(value["last"]) if "last" in value else None,
        values.name(value["source"]) if "source" in value else None,
        _model(value.get("embed", False)),
    )


def _model(value: Any) -> Embed:
    if isinstance(value, bool | str) and value != "":
        return value
    is_a_table = isinstance(value, Mapping) and value.keys() <= {"model", "revision", "prompt"}
    if not (is_a_table and value and all(isinstance(text, str) for text in value.values())):
        raise values.expected(
            "true, a model's name or folder, or a table of `model`, `revision` and `prompt`, for `embed`",
            value,
        )
    return dict(value)


def _aliases(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise values.expected('a table such as { kitchn = "kitchen" }', value)
    return {str(alias): str(name) for alias, name in value.items()}


def _listed(value: Any) -> list[Any]:
    return list(value) if values.is_list(value) else [value]


def _column(value: Any) -> Any:
    if not (isinstance(value, str) and value) and not (type(value) is int and value):
        raise values.expected("a column's name, or its number from 1", value)
    return value


def _part(value: Any) -> Any:
    return value if isinstance(value, bool) else _column(value)


def _columns(value: Any) -> list[Column]:
    return [_column(one) for one in _listed(value) or [value]]


def _views(value: Any) -> dict[str, Any]:
    views = {str(column): column for column in value} if values.is_list(value) else value
    if not isinstance(views, Mapping) or not views:
        raise values.expected('a table such as { title = "headline", body = "story" }', value)
    for view in views.values():
        view_columns(view)
    return dict(views)


def _class_names(value: Any) -> Any:
    if not values.is_list(value) or len(value) < 2:
        raise values.expected("a list of two or more classes", value)
    return [str(one) for one in value]


def _ngram_range(value: Any) -> tuple[int, int]:
    sizes = [values.whole(1, 10)(one) for one in (value if values.is_list(value) else (1, value))]
    if len(sizes) != 2 or sizes[0] > sizes[1]:
        raise values.expected("the longest n-gram, or [shortest, longest]", value)
    return sizes[0], sizes[1]


def _header(value: Any) -> Any:
    return value if isinstance(value, bool) else values.whole(1)(value)


def _mark(value: Any) -> str:
    mark = (
        {"tab": "\t", "\\t": "\t", "none": ""}.get(value, value) if isinstance(value, str) else None
    )
    if mark is None or len(mark) > 1 or mark in ("\n", "\r"):
        raise values.expected("one character", value)
    return str(mark)


def _encoding(value: Any) -> str:
    try:
        return codecs.lookup(values.name(value)).name
    except LookupError:
        raise values.expected('an encoding such as "utf-8" or "cp1251"', value) from None


def _stop_words(value: Any) -> Any:
    if not isinstance(value, bool | str) and not (
        values.is_list(value) and all(isinstance(w, str) for w in value)
    ):
        raise values.expected('true, false, "short", a language or a list of words', value)
    return value


class Dataset(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    source: Any
    name: Annotated[str, Field(min_length=1)]
    origin: str | None = None
    classes: Annotated[list[str] | None, BeforeValidator(_class_names)] = None

    # Where the labels and the views are.
    label: Annotated[Column | None, PlainValidator(_column)] = None
    text: Annotated[list[Column] | None, PlainValidator(_columns)] = None
    views: Annotated[dict[str, Any] | None, PlainValidator(_views)] = None
    id: Annotated[Column | None, PlainValidator(_column)] = None
    part: Annotated[Column | bool, PlainValidator(_part)] = False
    unlabelled_mark: Annotated[list[Any] | None, PlainValidator(_listed)] = None
    aliases: Annotated[dict[str, str], PlainValidator(_aliases)] = {}

    # What a file may not say of itself.
    format: str | None = None
    header: Annotated[bool | int | None, PlainValidator(_header)] = None
    header_rows: Annotated[int, Field(ge=1)] | None = None
    columns: list[str] | None = None
    separator: Annotated[str | None, PlainValidator(_mark)] = None
    quote: Annotated[str | None, PlainValidator(_mark)] = None
    encoding: Annotated[str | None, PlainValidator(_encoding)] = None
    decimal: Literal[".", ","] | None = None
    missing: Annotated[float, Field(allow_inf_nan=False)] | None = None
    sheet: str | None = None

    # For a loader.
    path: str | None = None
    params: dict[str, Any] = {}

    # Numbers. None leaves it to `preparation.numbers`.
    scale: bool | None = None

    # Text.
    embed: Annotated[Embed, PlainValidator(_model)] = False
    language: str = "english"
    stem: bool | str = False
    # None leaves it to `with_stop_words`.
    stop_words: Annotated[bool | str | list[str] | None, PlainValidator(_stop_words)] = None
    ngrams: Annotated[tuple[int, int], BeforeValidator(_ngram_range)] = (1, 1)
    characters: Annotated[tuple[int, int] | None, BeforeValidator(_ngram_range)] = None
    character_view: Annotated[tuple[int, int] | None, BeforeValidator(_ngram_range)] = None
    html: bool = False
    min_df: Annotated[int, Field(ge=1)] = 5
    max_features: Annotated[int, Field(ge=1)] | None = None

    # The dials of `synthetic`.
    rows: Annotated[int, Field(ge=10, le=2_000_000)] = 2000
    n_classes: Annotated[int, Field(ge=2, le=100)] = 2
    vocabulary: Annotated[int, Field(ge=10, le=1_000_000)] = 1000
    words: Annotated[int, Field(ge=1, le=1000)] = 30
    signal: Annotated[list[Share], BeforeValidator(_listed), Field(min_length=1, max_length=2)] = [
        0.3
    ]
    dependence: Share = 0.0
    imbalance: Annotated[float, Field(ge=1, le=1000)] = 1.0

    @model_validator(mode="before")
    @classmethod
    def _name_after_source(cls, block: Any) -> Any:
        source = block.get("source")
        for own in filter(is_uri, _listed(source)):
            check_no_secret(own)
        name = (
            PurePath(str(source).partition("?")[0]).name.partition(".")[0]
            if isinstance(source, str | os.PathLike)
            else ""
        )
        return {"name": name or "data", **block}

    @model_validator(mode="after")
    def _text_or_views(self) -> Self:
        if self.text and self.views:
            raise InputError("`text` makes one view and `views` several. Keep one of the two.")
        return self

    def with_stop_words(self, *, is_built_in: bool) -> Self:
        """Return the block with `stop_words` settled: the short list for a user's English text."""
        if self.stop_words is not None:
            return self
        is_english = self.language.strip().casefold() in ("en", "english")
        return self.model_copy(
            update={"stop_words": SHORT_LIST if is_english and not is_built_in else True}
        )

    def for_view(self, name: str) -> Self:
        """With the keys by which that view's texts are prepared."""
        if name != CHARACTER_VIEW or not self.character_view:
            return self
        own = {"characters": self.character_view, "stop_words": False, "stem": False}
        return self.model_copy(update=own)

    @property
    def column_references(self) -> Iterator[tuple[str, Column]]:
        """The columns of the source itself that this block names, each with its key."""
        yield from ((key, getattr(self, key)) for key in ("label", "id") if getattr(self, key))
        if not isinstance(self.part, bool):
            yield "part", self.part
        yield from (("text", column) for column in self.text or ())
        for name, view in (self.views or {}).items():
            columns, first, last, source, _ = view_columns(view)
            if not source:
                yield from ((f"views.{name}", own) for own in (*columns, first, last) if own)

    @property
    def column_names(self) -> list[str]:
        return [column for _, column in self.column_references if isinstance(column, str)]


Model = TypeVar("Model", bound=BaseModel)


def parse_block(
    model: type[Model],
    key: str,
    block: Mapping[str, Any],
    which: str = "",
    misplaced: Mapping[str, str] | None = None,
) -> Model:
    """Return the block `key` of a spec as an instance of `model`, or raise InputError.

    `which` tells the block from others of its name. `misplaced` has the advice for each key that
    belongs elsewhere in a spec.
    """
    try:
        return model.model_validate(block)
    except ValidationError as invalid:
        # A misspelt key explains a missing one, so it is told first.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    name = str(error["loc"][0]) if error["loc"] else ""
    place = f"{key}.{name}".rstrip(".") + which
    if error["type"] == "extra_forbidden":
        advice = (misplaced or {}).get(
            name
        ) or f"is not a known key. {suggestion(name, model.model_fields)}"
        raise InputError(f"{place} {advice}")
    if error["type"] == "missing":
        raise InputError(f"{place} is missing. Add it.")
    if error["type"] == "value_error":
        raise InputError(f"{place}: {error['ctx']['error']}")
    raise InputError(f"{place}: {error['msg'].lower()}, got {values.shown(error['input'])}.")
