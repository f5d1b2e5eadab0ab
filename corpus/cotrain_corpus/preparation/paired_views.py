"""The key `pair`: two views of known dependence from one text, after Nigam and Ghani (2000).

The texts are prepared once, as a corpus of one view. The second view is that view with its rows
permuted, in columns of its own. So a test row's text may be the second view of a training row, but
no column ever holds one text for two rows. Nothing may be made of a row's two texts together, since
such a view would carry the texts of test rows into training.
"""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from cotrain_core.arrays import Ints
from cotrain_core.common.errors import InputError
from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import PARTS, TRAIN, Corpus
from cotrain_core.features.features import Features
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.pair_levels import Level
from cotrain_corpus.preparation.corpus_id import ID_LENGTH
from cotrain_corpus.preparation.partners import choose_partners, count_kinds
from cotrain_corpus.raw_data import RawData

PAIRED_VIEWS = ("first", "second")
SHARE_TOLERANCE = 0.03  # A share that is missed by more than this is warned of.


def with_one_text(raw: RawData, dataset: Dataset) -> RawData:
    """Return the data with its texts joined into the view `first`, skipping rows without a label."""
    texts = raw.joined_texts()
    if texts is None or not raw.is_all_text:
        name = next(name for name in raw.views if name not in raw.text_views)
        raise InputError(
            f'dataset.pair needs text alone, and the view "{name}" holds numbers. Name the columns '
            "of text in dataset.text, or remove `pair`."
        )
    unlabelled = {row for row, label in enumerate(raw.labels) if label is None}
    notes = list(raw.notes)
    if n_dropped := len(unlabelled - {*raw.skipped, *raw.repeats}):
        text = f"{n_dropped:,} rows have no label, which `pair` needs, and are not used."
        notes.append(Note("unlabelled-not-paired", text))
    first = PAIRED_VIEWS[0]
    return replace(
        raw,
        views={first: texts},
        embeddings={first: dataset.embed} if dataset.embed else {},
        column_names={first: [name for names in raw.column_names.values() for name in names]},
        skipped={*raw.skipped, *unlabelled},
        notes=notes,
    )


@dataclass(frozen=True, eq=False)
class Unpaired:
    """What all levels of a paired data set share.

    Attributes:
        corpus: The corpus with its first view alone.
        copies: For each of its rows, the first row with the same text, but for case and spacing.
    """

    corpus: Corpus
    copies: Ints

    @classmethod
    def of(cls, corpus: Corpus, raw: RawData) -> "Unpaired":
        """Return it for the corpus that was prepared from `raw`, a result of `with_one_text`."""
        texts = raw.views[PAIRED_VIEWS[0]]
        first_rows: dict[str, int] = {}
        copies = [
            first_rows.setdefault(" ".join(texts[source_row].casefold().split()), row)
            for row, source_row in enumerate(corpus.source_rows.tolist())
        ]
        return cls(corpus, np.array(copies, dtype=np.int64))

    def paired(self, dataset: Dataset) -> Corpus:
        """Return the corpus with both views, at the level and under the name of `dataset`."""
        corpus, level = self.corpus, dataset.level
        assert level
        _check_single_rows(corpus, level)
        parts = np.full_like(corpus.labels, TRAIN) if corpus.parts is None else corpus.parts
        partners = choose_partners(corpus.labels, parts, self.copies, level)

        first = corpus.features.block(0)
        features = Features.of(
            [first, first[partners]],
            (0, 1) if corpus.features.embeddings else (),
            None if corpus.parts is None else np.flatnonzero(parts == TRAIN),
        )
        digest = hashlib.sha256(f"{corpus.id} paired".encode() + partners.astype("<i8").tobytes())
        feature_names = b"\n".join([corpus.feature_names.tobytes()] * 2)
        return replace(
            corpus,
            id=digest.hexdigest()[:ID_LENGTH],
            name=dataset.name,
            features=features,
            view_names=PAIRED_VIEWS,
            feature_names=np.frombuffer(feature_names, dtype=np.uint8),
            notes=(*corpus.notes, *self._check_shares(partners, level)),
            models=tuple(
                {**model, "view": view} for model in corpus.models for view in PAIRED_VIEWS
            ),
            pair=level._asdict(),
            partners=partners,
        )

    def _check_shares(self, partners: Ints, level: Level) -> list[Note]:
        """Return a warning if small classes, or many copies, keep the pairing from its level."""
        sizes = self.corpus.sizes_by_part
        n_noise = sum(count_kinds(size, level)[1] for size in sizes[sizes > 0].tolist())
        same, noise = np.mean(self.copies[partners] == self.copies), n_noise / len(partners)
        if max(abs(same - level.same), abs(noise - level.noise)) <= SHARE_TOLERANCE:
            return []
        text = (
            f"The pairing has same = {same:.2f} and noise = {noise:.2f}, not {level.same:g} and "
            f"{level.noise:g}, since classes are small or many texts are copies."
        )
        return [Note("pair-shares", text, "warning")]


def _check_single_rows(corpus: Corpus, level: Level) -> None:
    """Raise InputError if a row must get another text of its class, and there is none."""
    single = np.argwhere(corpus.sizes_by_part == 1)
    if len(single) and level.rest:
        part, label = single[0]
        where = "" if corpus.parts is None else f" in the {PARTS[part]} part"
        pool = "" if corpus.parts is None else ", or pool the parts with part = false"
        raise InputError(
            f'dataset.pair: the class "{corpus.classes[label]}" has a single row{where}, and so no '
            f"other text to pair it with. Leave it out with dataset.classes{pool}."
        )
