"""The built-in splits, by the names that specs use."""

from cotrain_core.splits.base import Split
from cotrain_core.splits.simple import Duplicate, Embedding, Natural, Noise, Random
from cotrain_core.splits.spectral import Spectral

SPLITS: dict[str, type[Split]] = {
    "natural": Natural,
    "embedding": Embedding,
    "random": Random,
    "duplicate": Duplicate,
    "noise": Noise,
    "spectral": Spectral,
}
