"""Opens the data that `init`, `advise` or `label` is pointed at: a data file, or a spec."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cotrain_core.common.errors import InputError, located
from cotrain_core.common.notes import Note
from cotrain_core.common.values import shown
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.dataset import (
    CHARACTER_VIEW,
    EMBEDDING_VIEW,
    Dataset,
    parse_block,
    view_columns,
)
from cotrain_corpus.official_splits import are_official
from cotrain_corpus.preparation.corpus_builder import prepare
from cotrain_corpus.preparation.embedding_models import ModelUnavailable
from cotrain_corpus.preparation.embeddings import Progress, looks_english
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.readers import formats
from cotrain_corpus.readers.files import resolve
from cotrain_corpus.sources import is_read_from, load_raw, users_data
from cotrain_corpus.tables.added_columns import without_added_columns
from cotrain_corpus.tables.column_roles import guess_embedding, guess_preparation, has_content
from cotrain_corpus.tables.columns import taken_by
from cotrain_corpus.tables.label_column import sure_label
from cotrain_corpus.tables.label_exports import minus_one_is_no_label
from cotrain_corpus.tables.saved_forms import Dialect
from cotrain_corpus.tables.table import Table

READER_KEYS = {
    "format",
    "encoding",
    "header",
    "header_rows",
    "columns",
    "separator",
    "quote",
    "sheet",
}
CHARACTERS = [1, 4]  # the n-grams of the second view, where there is no model for the language


@dataclass(frozen=True, eq=False)
class Opened:
    keys: dict[str, Any]  # of a [[dataset]] block that gives this corpus with no guessing
    raw: RawData
    corpus: Corpus
    folder: Path  # that its paths are relative to
    dataset: Dataset

    def has_the_source(self, path: Path) -> bool:
        """Whether that one file is all of it."""
        source = self.keys["source"]
        return (
            isinstance(source, str)
            and Path(resolve(source, self.folder)).resolve() == path.resolve()
        )

    def is_read_from(self, path: Path) -> bool:
        return is_read_from(path, self.dataset, self.folder)


def open_data(
    data: str,
    overrides: Mapping[str, Any],
    progress: Progress | None = None,
    *,
    spec_block: tuple[dict[str, Any], Path] | None = None,
    for_a_sweep: bool = False,
    for_blend: bool = False,
    embed: str | bool | None = False,
) -> Opened:
    """`overrides` are keys of a [[dataset]] block; they go before those of `spec_block`,
    which has the keys and the folder of a block that was read from a spec.

    `for_a_sweep` keeps official parts apart; labelling learns from all rows. `for_blend` prepares text
    as suits that algorithm, as is also done for a sweep on partly labelled text. Both join the text
    columns that stand beside an embedding. `embed` is the model for one more view; None takes the
    default for English text, if it can be had.
    """
    is_spec = spec_block is not None
    keys, folder = spec_block or ({"source": data}, Path())
    if {"text", "views"} & overrides.keys():
        keys = {key: value for key, value in keys.items() if key not in ("text", "views")}
    # Not in `Dataset`: a spec's default name stands in stored results, and must stay what it was.
    if not is_spec and "*" in Path(data).name:
        keys["name"] = Path(data).parent.name.partition(".")[0].strip("*") or "data"
    keys = {**keys, **overrides}
    keys, dataset, raw = read_data(
        keys, folder, may_guess=not is_spec, has_rows_to_label=not for_a_sweep
    )
    may_have_a_mark = not is_spec and "unlabelled_mark" not in keys
    if (
        may_have_a_mark
        and raw.table
        and minus_one_is_no_label(raw.labels, must_have_unlabelled=not for_a_sweep)
    ):
        keys = {**keys, "unlabelled_mark": -1}
        dataset = parse_block(Dataset, "dataset", keys)
        raw.table.notes.append(
            Note(
                "guessed-unlabelled-mark",
                "-1 is taken to mean unlabelled. If it is a class, set unlabelled_mark = [].",
                "warning",
            )
        )
        raw = users_data(raw.table, dataset, folder)

    def picked_anew(block: Dataset) -> RawData:
        return users_data(raw.table, block, folder)

    def opened(more: Mapping[str, Any]) -> Opened:
        own = {"name": dataset.name, **keys, **raw.settled, **keys, **more}
        own = {key: value for key, value in own.items() if key != "text" or "views" not in more}
        block = parse_block(Dataset, "dataset", {**keys, **more} if "views" not in more else own)
        read = raw
        if "views" in more:
            made_of = {
                name: view_columns(view).columns for name, view in (block.views or {}).items()
            }
            said = "; ".join(f"{name} = {', '.join(map(str, of))}" for name, of in made_of.items())
            read = replace(picked_anew(block), notes=[*raw.notes, Note("views", f"Views: {said}.")])
        block = block if for_a_sweep else block.model_copy(update={"part": False})
        read = read if for_a_sweep else _without_rows_that_lack_text(read)
        with located(data):
            return Opened(own, read, prepare(read, block, folder, progress), folder, block)

    if for_a_sweep and "part" not in keys and raw.parts and are_official(raw.parts, raw.labels):
        keys = {**keys, "part": raw.part_key}
        if raw.part_key is not True:  # its column is no label
            raw = picked_anew(parse_block(Dataset, "dataset", keys))
    texts = [view for view in raw.views.values() if isinstance(view, list)]
    if raw.table and not is_spec:
        keys |= guess_preparation(texts, dataset)
    for_blend = bool(texts) and not is_spec and (for_blend or (for_a_sweep and None in raw.labels))
    if for_blend:
        keys |= _every_word(dataset, keys)
    is_joined = for_a_sweep or (for_blend and raw.table is not None and not dataset.views)
    is_chosen = is_spec or "embed" in keys or (for_a_sweep and dataset.views)
    if embed is None and (is_chosen or raw.embeddings or not _is_text(raw)):
        embed = False
    second = {} if embed is False else _second_view(raw, dataset, embed, is_joined)
    if embed is None and not second:
        if for_blend and CHARACTER_VIEW not in raw.views and not _is_english(dataset, texts):
            keys = {**keys, "character_view": keys.get("character_view", CHARACTERS)}
        hint = Note(
            "no-embedding",
            "No embedding: the default model is for English. --embed MODEL names another.",
        )
        raw = replace(raw, notes=[*raw.notes, hint] if raw.table else raw.notes)
    try:
        return opened(second)
    except ModelUnavailable as error:
        if embed is not None or dataset.embed or raw.embeddings:
            raise
        raw = replace(
            raw,
            notes=[
                *raw.notes,
                Note(
                    "model-unavailable",
                    f"Going on with words alone: {str(error).partition(': ')[2]}",
                ),
            ],
        )
        return opened({})


def read_data(
    keys: dict[str, Any], folder: Path, *, may_guess: bool, has_rows_to_label: bool
) -> tuple[dict[str, Any], Dataset, RawData]:
    """Return the keys that were used, their block, and the data. `may_guess` is about the label."""
    if keys.keys() & READER_KEYS and (output := read_as_output(keys, folder)):
        keys = output[0]
    dataset = parse_block(Dataset, "dataset", keys)

    def with_label(table: Table) -> Table:
        if not may_guess or dataset.label or "label" in table.settled:
            return table
        place = sure_label(table, taken_by(dataset, table), has_rows_to_label=has_rows_to_label)
        label = table.reference(place)
        note = Note("guessed-label", f"The labels are taken to be in {shown(label)}.")
        return replace(table, settled=table.settled | {"label": label}, notes=[*table.notes, note])

    return keys, dataset, load_raw(dataset, folder, with_label)


def read_as_output(keys: Mapping[str, Any], folder: Path) -> tuple[dict[str, Any], Table] | None:
    """If the source is an output of `label`, return the keys that read it, and its table.

    Those may be fewer than the first input needed: an output has a header, and may have another
    format or have been saved again.
    """
    if not isinstance(keys["source"], str):
        return None
    layout = {"header", "header_rows", "columns"}
    choices = [READER_KEYS, READER_KEYS - {"encoding"}, layout, set()]
    for dropped in dict.fromkeys(frozenset(choice & keys.keys()) for choice in choices):
        fewer = {key: value for key, value in keys.items() if key not in dropped}
        with suppress(InputError):
            dataset = parse_block(Dataset, "dataset", fewer)
            table = formats.read([keys["source"]], dataset, folder)
            if (
                isinstance(table, Table)
                and (table := without_added_columns(table, dataset.column_names)).earlier
            ):
                saved_as = table.saved_as
                is_unicode = not isinstance(saved_as, Dialect) or saved_as.encoding.startswith(
                    "utf"
                )
                if is_unicode or "encoding" not in dropped:
                    return fewer, table
    return None


def _without_rows_that_lack_text(raw: RawData) -> RawData:
    """Such a row has nothing to learn from, and any label for it would be made up."""
    if not _is_text(raw):
        return raw
    rows = zip(*raw.views.values(), strict=True)
    skipped = {row for row, texts in enumerate(rows) if not any(map(has_content, texts))}
    if not 0 < len(skipped) < len(raw.labels):
        return raw
    note = Note(
        "rows-without-text",
        f"{len(skipped):,} rows have no text. They get no label, and count for nothing.",
    )
    return replace(raw, skipped=skipped, notes=[*raw.notes, note])


def n_answered(raw: RawData, since: int = 1) -> int:
    passes = raw.table.asked if raw.table else ()
    return sum(
        own >= since and label is not None for own, label in zip(passes, raw.labels, strict=False)
    )


def _every_word(dataset: Dataset, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Small words carry sentiment and style, and rare ones join neighbours. What the user set stays."""
    given = dataset.model_fields_set
    return ({} if {"stop_words", "language"} & given else {"stop_words": False}) | (
        {} if "min_df" in keys else {"min_df": 2}
    )


def _is_english(dataset: Dataset, texts: list[list[str]]) -> bool:
    return (
        dataset.language.strip().casefold() in ("en", "english")
        and "characters" not in dataset.model_fields_set
        and all(map(looks_english, texts))
    )


def _is_text(raw: RawData) -> bool:
    return all(isinstance(view, list) for view in raw.views.values())


def _second_view(
    raw: RawData, dataset: Dataset, embed: str | bool | None, is_joined: bool
) -> dict[str, Any]:
    """The keys that set words beside an embedding: the file's own, or a model's."""
    texts = [name for name, view in raw.views.items() if isinstance(view, list)]
    if (raw.embeddings or dataset.embed) and embed is True:
        return {}
    can_be_added = raw.table is not None or len(texts) == 1 or not is_joined
    is_english = can_be_added and _is_english(dataset, [raw.views[name] for name in texts])
    by_key = {"embed": embed or True} if embed or is_english else {}
    if raw.table is None or dataset.views or not texts:
        return by_key
    own = {texts[0]: raw.settled["text"]} if "text" in raw.settled else raw.settled["views"]
    columns = [column for view in own.values() for column in view_columns(view).columns]
    words = {"words": columns} if is_joined else own
    is_open = embed is None or (embed is True and not is_joined)
    if is_open and (vectors := guess_embedding(raw.table)) is not None:
        return {"views": {**words, EMBEDDING_VIEW: vectors}}
    if by_key and is_joined:
        return {"views": {**words, EMBEDDING_VIEW: {"columns": columns, **by_key}}}
    return by_key
