"""A [[dataset]] block of a spec: its keys, their defaults, and the checks of their values."""

import codecs
import os
import re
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
from cotrain_core.common.labels import tidy
from cotrain_corpus.pair_levels import Level, check_pair, has_lists, list_levels
from cotrain_corpus.uris import check_no_secret, is_uri

Column: TypeAlias = str | int  # a name, or a number from 1
# True for the default model, a name or a folder, or a table of `model`, `revision` and `prompt`
Embed: TypeAlias = str | bool | dict[str, str]
# True for the classes' own names, or a table from each class to a description
ClassNames: TypeAlias = bool | dict[str, str]
Share = Annotated[float, Field(ge=0, le=1)]
Model = TypeVar("Model", bound=BaseModel)

# Groups of keys: for any source, for text, for a user's loader, and for the built-in `synthetic`.
COMMON_KEYS = frozenset({"name", "source", "origin", "classes", "class_names", "draws"})
TEXT_KEYS = frozenset(
    {"language", "stem", "stop_words", "ngrams", "characters", "html", "min_df", "max_features"}
)
LOADER_KEYS = frozenset({"path", "params"})
SYNTHETIC_KEYS = frozenset(
    {"rows", "n_classes", "vocabulary", "words", "signal", "dependence", "imbalance"}
)

SHORT_LIST = "short"  # the value of `stop_words` that asks for the short English list
EMBEDDING_VIEW = "meaning"  # the name of the view that the key `embed` adds
CHARACTER_VIEW = "characters"  # the name of the view that the key `character_view` adds
VOTES_VIEW = "votes"  # the name of the view that the key `votes` adds
NAMES_VIEW = "names"  # the name of the view that the key `class_names` adds
VIEW_KINDS = ("embed", "raw", "votes", "class_names")  # the keys that say what a view holds
TABLE_FILE = re.compile(r"(?i).*(/.*|\.(csv|tsv|txt|parquet|xlsx|jsonl?|gz))")
MAX_NGRAM = 10
CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "none": ""}  # for `separator` and `quote`

# The usual names of a column of texts, and of a column of labels.
TEXT_NAMES = ("text", "title", "body", "content", "message", "review", "sentence", "description")
LABEL_NAMES = ("label", "class", "target", "category", "sentiment", "topic", "labels", "y")


class ViewColumns(NamedTuple):
    """The columns of one view, as an entry of the key `views` gives them.

    Attributes:
        columns: The columns that are named one by one.
        first: The first column of a range, which stands in place of `columns`.
        last: The last column of that range.
        source: Another file that holds the columns. If none are named, the view has all of its.
        embed: The model that embeds the columns' text, or False.
        is_raw: True if the text is handed to learners as it is.
        is_votes: True if each column holds a voter's guesses.
        class_names: If set, the view has no columns, and the classes' names vote.
    """

    columns: list[Column]
    first: Column | None = None
    last: Column | None = None
    source: str | None = None
    embed: Embed = False
    is_raw: bool = False
    is_votes: bool = False
    class_names: ClassNames = False

    @property
    def has_voters(self) -> bool:
        """Return True for a view of votes or of class names."""
        return self.is_votes or bool(self.class_names)


class PartFile(NamedTuple):
    """Another file, and its column that gives each row's official part."""

    source: str
    column: Column


def parse_view(value: Any) -> ViewColumns:
    """Return an entry of the key `views` as `ViewColumns`, or raise InputError if it is invalid."""
    if not isinstance(value, Mapping):
        return ViewColumns(_check_columns(value))
    for key in ("revision", "prompt"):
        if key in value:
            raise InputError(
                f'`{key}` goes inside `embed`, as in embed = {{ model = "...", {key} = "..." }}.'
            )
    known_keys = ("columns", "first", "last", "source", *VIEW_KINDS)
    for key in value:
        if key not in known_keys:
            raise InputError(f"`{key}` is not a key of a view. {suggestion(str(key), known_keys)}")
    if "class_names" in value:
        _check_alone(value, "class_names", beside="embed")
        if value["class_names"] is False:
            raise InputError("`class_names = false` leaves the view empty. Remove the view.")
        embed = _check_embed(value.get("embed", False))
        return ViewColumns([], embed=embed, class_names=_check_class_names(value["class_names"]))
    if "votes" in value:
        _check_alone(value, "votes", beside="source")
        source = values.name(value["source"]) if "source" in value else None
        return ViewColumns(_check_columns(value["votes"]), source=source, is_votes=True)
    is_raw = value.get("raw", False)
    if not isinstance(is_raw, bool):
        raise values.expected("true or false for `raw`", is_raw)
    if is_raw and value.get("embed"):
        raise InputError("a view is either `raw` or has `embed`. Make a view for each.")

    column_keys = value.keys() - {"source", "embed", "raw"}
    is_whole_file = "source" in value and not column_keys
    if not is_whole_file and column_keys not in ({"columns"}, {"first", "last"}):
        raise values.expected(
            "columns, or a table with `first` and `last`, `columns` or `source`, and perhaps `embed`",
            value,
        )
    return ViewColumns(
        columns=_check_columns(value["columns"]) if "columns" in value else [],
        first=_check_column(value["first"]) if "first" in value else None,
        last=_check_column(value["last"]) if "last" in value else None,
        source=values.name(value["source"]) if "source" in value else None,
        embed=_check_embed(value.get("embed", False)),
        is_raw=is_raw,
    )


def _check_alone(view: Mapping[str, Any], key: str, beside: str) -> None:
    if others := view.keys() - {key, beside}:
        raise InputError(
            f"a view with `{key}` cannot have `{min(others)}`. Remove it, or make a view for each."
        )


# Each of these checks returns the value of a key in its normal form, or raises InputError.


def _as_list(value: Any) -> list[Any]:
    return list(value) if values.is_list(value) else [value]


def _check_column(value: Any) -> Any:
    is_name = isinstance(value, str) and value != ""
    is_number = type(value) is int and value != 0
    if not (is_name or is_number):
        raise values.expected("a column's name, or its number from 1", value)
    return value


def _check_columns(value: Any) -> list[Column]:
    columns = _as_list(value)
    if not columns:
        raise values.expected("a column's name, or its number from 1", value)
    return [_check_column(column) for column in columns]


def _check_part(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value if isinstance(value, bool) else _check_column(value)
    if not {"source"} <= value.keys() <= {"source", "column"}:
        raise values.expected('a table such as { source = "parts.csv", column = "part" }', value)
    return {
        "source": _check_path(value["source"]),
        "column": _check_column(value.get("column", "part")),
    }


def _check_path(value: Any) -> str:
    path = values.name(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if is_uri(path):
        check_no_secret(path)
    return path


def _check_draws(value: Any) -> Any:
    """The normal form is a list for columns, a string for a file, and a table for a part."""
    if isinstance(value, Mapping):
        if value.keys() != {"part"}:
            raise values.expected('columns, a file, or { part = "train" }', value)
        return {"part": values.name(value["part"])}
    if isinstance(value, os.PathLike) or (isinstance(value, str) and TABLE_FILE.fullmatch(value)):
        return _check_path(value)
    return _check_columns(value)


def _check_class_names(value: Any) -> ClassNames:
    if isinstance(value, bool):
        return value
    if isinstance(value, Mapping) and all(isinstance(text, str) for text in value.values()):
        return {str(name): text for name, text in value.items()} or True
    raise values.expected(
        'true, or a table such as { spam = "an unwanted advertisement" }, for `class_names`', value
    )


def _check_declared_classes(value: Any) -> list[str]:
    names = [tidy(name) for name in _as_list(value)]
    if not all(names):
        raise values.expected("the names of classes", value)
    return names


def _check_views(value: Any) -> dict[str, Any]:
    """A list of columns is short for a view of each, named after it."""
    views = {str(column): column for column in value} if values.is_list(value) else value
    if not isinstance(views, Mapping) or not views:
        raise values.expected('a table such as { title = "headline", body = "story" }', value)
    for view in views.values():
        parse_view(view)
    return dict(views)


def _check_embed(value: Any) -> Embed:
    if isinstance(value, bool | str) and value != "":
        return value
    has_valid_keys = isinstance(value, Mapping) and value.keys() <= {"model", "revision", "prompt"}
    if has_valid_keys and value and all(isinstance(text, str) for text in value.values()):
        return dict(value)
    raise values.expected(
        "true, a model's name or folder, or a table of `model`, `revision` and `prompt`, for `embed`",
        value,
    )


def _check_aliases(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise values.expected('a table such as { kitchn = "kitchen" }', value)
    return {str(alias): str(name) for alias, name in value.items()}


def _check_classes(value: Any) -> list[str]:
    if not values.is_list(value) or len(value) < 2:
        raise values.expected("a list of two or more classes", value)
    return [str(name) for name in value]


def _check_ngram_range(value: Any) -> tuple[int, int]:
    check_length = values.whole_number(1, MAX_NGRAM)
    lengths = [check_length(length) for length in (value if values.is_list(value) else (1, value))]
    if len(lengths) != 2 or lengths[0] > lengths[1]:
        raise values.expected("the longest n-gram, or [shortest, longest]", value)
    return lengths[0], lengths[1]


def _check_header(value: Any) -> Any:
    return value if isinstance(value, bool) else values.whole_number(1)(value)


def _check_character(value: Any) -> str:
    if isinstance(value, str):
        character = CHARACTER_NAMES.get(value, value)
        if len(character) <= 1 and character not in ("\n", "\r"):
            return character
    raise values.expected("one character", value)


def _check_encoding(value: Any) -> str:
    try:
        return codecs.lookup(values.name(value)).name
    except LookupError:
        raise values.expected('an encoding such as "utf-8" or "cp1251"', value) from None


def _check_stop_words(value: Any) -> Any:
    is_word_list = values.is_list(value) and all(isinstance(word, str) for word in value)
    if not (is_word_list or isinstance(value, bool | str)):
        raise values.expected('true, false, "short", a language or a list of words', value)
    return value


class Dataset(BaseModel):
    """A [[dataset]] block: where the data is, how to read it, and how to prepare it.

    Each field is a key of the block. The docs describe them, in `spec.md`, `your-data.md` and
    `file-formats.md`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    source: Any
    name: Annotated[str, Field(min_length=1)]
    origin: str | None = None
    classes: Annotated[list[str] | None, BeforeValidator(_check_classes)] = None
    declared_classes: Annotated[list[str], PlainValidator(_check_declared_classes)] = []

    # Where the labels and the views are.
    label: Annotated[Column | None, PlainValidator(_check_column)] = None
    text: Annotated[list[Column] | None, PlainValidator(_check_columns)] = None
    views: Annotated[dict[str, Any] | None, PlainValidator(_check_views)] = None
    id: Annotated[Column | None, PlainValidator(_check_column)] = None
    votes: Annotated[list[Column] | None, PlainValidator(_check_columns)] = None
    class_names: Annotated[ClassNames, PlainValidator(_check_class_names)] = False
    part: Annotated[Column | bool | dict[str, Any], PlainValidator(_check_part)] = False
    draws: Annotated[list[Column] | str | dict[str, str] | None, PlainValidator(_check_draws)] = (
        None
    )
    unlabelled_mark: Annotated[list[Any] | None, PlainValidator(_as_list)] = None
    aliases: Annotated[dict[str, str], PlainValidator(_check_aliases)] = {}

    # How to read the file. The reader infers what is left as None.
    format: str | None = None  # `readers.formats` has the valid values, and checks this one
    header: Annotated[bool | int | None, PlainValidator(_check_header)] = None
    header_rows: Annotated[int, Field(ge=1)] | None = None
    columns: list[str] | None = None
    separator: Annotated[str | None, PlainValidator(_check_character)] = None
    quote: Annotated[str | None, PlainValidator(_check_character)] = None
    encoding: Annotated[str | None, PlainValidator(_check_encoding)] = None
    decimal: Literal[".", ","] | None = None
    missing: Annotated[float, Field(allow_inf_nan=False)] | None = None
    sheet: str | None = None

    # The arguments of a user's loader function.
    path: str | None = None
    params: dict[str, Any] = {}

    # How to prepare numbers. None scales a user's numbers unless they look like counts.
    scale: bool | None = None

    # How to prepare text. The default of `stop_words` depends on the source and the language.
    embed: Annotated[Embed, PlainValidator(_check_embed)] = False
    language: str = "english"
    stem: bool | str = False
    stop_words: Annotated[bool | str | list[str] | None, PlainValidator(_check_stop_words)] = None
    ngrams: Annotated[tuple[int, int], BeforeValidator(_check_ngram_range)] = (1, 1)
    characters: Annotated[tuple[int, int] | None, BeforeValidator(_check_ngram_range)] = None
    character_view: Annotated[tuple[int, int] | None, BeforeValidator(_check_ngram_range)] = None
    html: bool = False
    min_df: Annotated[int, Field(ge=1)] = 5
    max_features: Annotated[int, Field(ge=1)] | None = None

    # Two views of known dependence, made from the text.
    pair: Annotated[dict[str, Any] | None, PlainValidator(check_pair)] = None

    # The dials of the built-in `synthetic`.
    rows: Annotated[int, Field(ge=10, le=2_000_000)] = 2000
    n_classes: Annotated[int, Field(ge=2, le=100)] = 2
    vocabulary: Annotated[int, Field(ge=10, le=1_000_000)] = 1000
    words: Annotated[int, Field(ge=1, le=1000)] = 30
    signal: Annotated[list[Share], BeforeValidator(_as_list), Field(min_length=1, max_length=2)] = [
        0.3
    ]
    dependence: Share = 0.0
    imbalance: Annotated[float, Field(ge=1, le=1000)] = 1.0

    @model_validator(mode="before")
    @classmethod
    def _check_source_and_fill_in_name(cls, block: Any) -> Any:
        source = block.get("source")
        for location in _as_list(source):
            if is_uri(location):
                check_no_secret(location)
        return {"name": _default_name(source), **block}

    @model_validator(mode="after")
    def _check_text_or_views(self) -> Self:
        views = self.views or {}
        if self.text and not all(parse_view(view).has_voters for view in views.values()):
            raise InputError("`text` makes one view and `views` several. Keep one of the two.")
        for key, name in (("text", "text"), ("votes", VOTES_VIEW), ("class_names", NAMES_VIEW)):
            if getattr(self, key) and name in views:
                raise InputError(f'`{key}` adds a view "{name}", and `views` has one. Rename that.')
        if self.declared_classes and not self.has_voters:
            raise InputError(
                "`declared_classes` needs votes or class names, since nothing else can tell a class "
                "that has no labelled row. Add one of them, or remove it."
            )
        return self

    @model_validator(mode="after")
    def _check_pair_has_plain_text(self) -> Self:
        if not self.pair:
            return self
        others = [self.key_of_voters(name) for name in self.voter_views]
        others += ["character_view"] if self.character_view else []
        if others:
            raise InputError(
                f"`pair` makes the only two views, and `{others[0]}` asks for another. Remove one of "
                "the two keys."
            )
        for name, entry in (self.views or {}).items():
            view = parse_view(entry)
            if view.is_raw or view.embed:
                raise InputError(
                    f"`pair` joins all the text and prepares it in one way, so `views.{name}` cannot "
                    "have `raw` or `embed`. To embed both views, set `embed` beside `pair`."
                )
        return self

    def split_into_levels(self) -> list[Self]:
        """Return a block for each level if `pair` has lists, and else this block alone."""
        if not (self.pair and has_lists(self.pair)):
            return [self]
        return [
            self.model_copy(update={"name": self.name + level.suffix, "pair": level._asdict()})
            for level in list_levels(self.pair)
        ]

    @property
    def level(self) -> Level | None:
        """Return the shares of a `pair` that has no lists, or None if the block is not paired."""
        return Level(**self.pair) if self.pair and not has_lists(self.pair) else None

    @property
    def plain_name(self) -> str:
        """Return the name without what `split_into_levels` has added to it."""
        return self.name.removesuffix(self.level.suffix) if self.level else self.name

    @property
    def voter_views(self) -> dict[str, ViewColumns]:
        """Return the views of votes and of class names, whichever key asks for them, by name."""
        views = {name: parse_view(view) for name, view in (self.views or {}).items()}
        if self.votes:
            views[VOTES_VIEW] = ViewColumns(self.votes, is_votes=True)
        if self.class_names:
            views[NAMES_VIEW] = ViewColumns([], class_names=self.class_names)
        return {name: view for name, view in views.items() if view.has_voters}

    @property
    def has_voters(self) -> bool:
        """Return True if the block has a view of votes or of class names."""
        return bool(self.voter_views)

    def key_of_voters(self, view: str) -> str:
        """Return the key that asks for one of `voter_views`, as a message names it."""
        if view in (self.views or {}):
            return f"views.{view}"
        return "votes" if view == VOTES_VIEW else "class_names"

    @property
    def part_file(self) -> PartFile | None:
        """Return the file that gives the official parts, if they are not in the source itself."""
        return PartFile(**self.part) if isinstance(self.part, dict) else None

    @property
    def other_files(self) -> list[str]:
        """Return the files besides the source that the block reads: of views, parts and draws."""
        paths = [parse_view(view).source for view in (self.views or {}).values()]
        paths.append(self.part_file.source if self.part_file else None)
        paths.append(self.draws if isinstance(self.draws, str) else None)
        return [path for path in paths if path]

    def with_stop_words(self, *, is_built_in: bool) -> Self:
        """Return the block with the default of `stop_words` filled in.

        A user's English text gets the short list. Other text gets its language's full list.
        """
        if self.stop_words is not None:
            return self
        is_english = self.language.strip().casefold() in ("en", "english")
        stop_words = SHORT_LIST if is_english and not is_built_in else True
        return self.model_copy(update={"stop_words": stop_words})

    def for_view(self, name: str) -> Self:
        """Return the block with the keys by which the texts of the view `name` are prepared.

        Only the view that `character_view` adds has keys that differ from the block's.
        """
        if name != CHARACTER_VIEW or not self.character_view:
            return self
        return self.model_copy(
            update={"characters": self.character_view, "stop_words": False, "stem": False}
        )

    @property
    def column_references(self) -> Iterator[tuple[str, Column]]:
        """Yield (key, column) for each column of the source that the block names.

        The columns of a view that comes from another file are not among them.
        """
        if self.label:
            yield "label", self.label
        if self.id:
            yield "id", self.id
        if not isinstance(self.part, bool | dict):
            yield "part", self.part
        for column in self.draws if isinstance(self.draws, list) else ():
            yield "draws", column
        for column in self.votes or ():
            yield "votes", column
        for column in self.text or ():
            yield "text", column
        for name, entry in (self.views or {}).items():
            view = parse_view(entry)
            if not view.source:
                for column in filter(None, (*view.columns, view.first, view.last)):
                    yield f"views.{name}", column

    @property
    def column_names(self) -> list[str]:
        """Return the columns of the source that the block gives by name, and not by number."""
        return [column for _, column in self.column_references if isinstance(column, str)]


def _default_name(source: Any) -> str:
    """Return the last part of a path or URI up to its first dot, or "data" for other sources.

    A pattern such as `reviews/*.csv` is named after its folder.
    """
    if not isinstance(source, str | os.PathLike):
        return "data"
    path = PurePath(str(source).partition("?")[0])  # without a URI's query
    if "*" in path.name:
        return path.parent.name.partition(".")[0].strip("*") or "data"
    return path.name.partition(".")[0] or "data"


def parse_block(
    model: type[Model],
    key: str,
    block: Mapping[str, Any],
    which: str = "",
    misplaced: Mapping[str, str] | None = None,
) -> Model:
    """Return a block of a spec as an instance of `model`, or raise InputError for its first fault.

    Args:
        model: The pydantic model that has the block's keys.
        key: The block's name in the spec: "dataset" or "grid".
        block: The keys and their values.
        which: What a message adds to tell the block from others of its name, such as " (block 2)".
        misplaced: The advice for each key that is valid elsewhere in a spec.
    """
    try:
        return model.model_validate(block)
    except ValidationError as invalid:
        errors = invalid.errors()
    # A misspelt key may be why another is missing, so unknown keys come first.
    unknown_keys = [error for error in errors if error["type"] == "extra_forbidden"]
    error = (unknown_keys or errors)[0]
    name = str(error["loc"][0]) if error["loc"] else ""
    place = f"{key}.{name}".rstrip(".") + which
    if unknown_keys and misplaced and name in misplaced:
        raise InputError(f"{place} {misplaced[name]}")
    if unknown_keys:
        raise InputError(f"{place} is not a known key. {suggestion(name, model.model_fields)}")
    if error["type"] == "missing":
        raise InputError(f"{place} is missing. Add it.")
    if error["type"] == "value_error":  # raised by one of our own checks
        raise InputError(f"{place}: {error['ctx']['error']}")
    raise InputError(f"{place}: {error['msg'].lower()}, got {values.format_value(error['input'])}.")
