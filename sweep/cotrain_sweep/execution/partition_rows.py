"""The rows of the `partitions` table, which the driver makes.

Several workers fit on one partition, so none of them could tell whether its row is stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa

from cotrain_core.features.corpus import Corpus, Partition
from cotrain_sweep.plan.fits import PartitionKey, fit_id, fit_identity
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import Plan
from cotrain_sweep.store.list_columns import class_name_lists, number_lists
from cotrain_sweep.store.part_files import encode_partitions
from cotrain_sweep.store.stored_fits import StoredFit
from cotrain_sweep.store.writer import Writer

MAX_ROW_NUMBERS_PER_PART = 5_000_000


class PartitionRecorder:
    """Adds partitions to a store, each once."""

    def __init__(self, corpora: Mapping[str, Corpus], writer: Writer) -> None:
        self._corpora = corpora
        self._writer = writer
        self._stored_ids = writer.store.stored_partitions()

    def add(self, keys: Iterable[PartitionKey]) -> None:
        """Commit those of the partitions that the store lacks."""
        new_keys: dict[str, dict[str, PartitionKey]] = defaultdict(dict)
        for key in keys:
            if key.id not in self._stored_ids:
                new_keys[key.corpus_id][key.id] = key
        for corpus_id, keys_by_id in new_keys.items():
            corpus, pending = self._corpora[corpus_id], list(keys_by_id.values())
            n_per_part = max(1, MAX_ROW_NUMBERS_PER_PART // len(corpus.labels))
            for start in range(0, len(pending), n_per_part):
                rows = _partitions_table(corpus, pending[start : start + n_per_part])
                self._writer.commit(encode_partitions(rows))
            self._stored_ids.update(keys_by_id)

    def restore(self, plan: Plan, stored: Mapping[str, StoredFit]) -> None:
        """Commit the plan's partitions that have stored predictions, but whose rows were lost."""
        if any(fit.predictions for fit in stored.values()):
            self.add(self._lost_partitions(plan, stored))

    def _lost_partitions(
        self, plan: Plan, stored: Mapping[str, StoredFit]
    ) -> Iterator[PartitionKey]:
        for block in plan.blocks:
            identities = [fit_identity(method, block.sizes) for method, _ in block.methods]
            for key in block.partitions():
                fits = (stored.get(fit_id(key.id, identity)) for identity in identities)
                if key.id not in self._stored_ids and any(fit and fit.predictions for fit in fits):
                    yield key


def _partitions_table(corpus: Corpus, keys: Sequence[PartitionKey]) -> pa.Table:
    partitions = [draw_partition(corpus, key.sizes, key.seed) for key in keys]
    columns = {"partition_id": [key.id for key in keys], "corpus_id": [corpus.id] * len(keys)}
    for name in Partition._fields:
        source_rows = [corpus.source_rows[getattr(rows, name)] + 1 for rows in partitions]
        columns[f"{name}_rows"] = number_lists(source_rows)
    test_labels = [corpus.labels[rows.test] for rows in partitions]
    columns["test_labels"] = class_name_lists(test_labels, corpus.classes)
    return pa.table(columns)
