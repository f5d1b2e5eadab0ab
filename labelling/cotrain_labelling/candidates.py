"""The ways to learn that `advise` compares. The study runs the same ones."""

from dataclasses import dataclass
from typing import Any

from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods import defaults

ROUNDS = 10  # each candidate is run five times over, so its rounds are few and large


@dataclass(frozen=True)
class Candidate:
    algorithm: str
    split: str | None = None
    learner: Any = None  # by default Naive Bayes, or ridge where that cannot work
    without_embeddings: bool = False

    def views(self, corpus: Corpus) -> tuple[int, ...]:
        views, embeddings = corpus.views_in(None), corpus.features.embeddings
        others = tuple(view for view in views if view not in embeddings)
        return others if self.without_embeddings and others else views

    def learner_for(self, corpus: Corpus) -> Any:
        usual = {defaults.learner_for(corpus, view) for view in self.views(corpus)}
        return self.learner or ("ridge" if "ridge" in usual else "multinomial-nb")

    def m(self, n_unlabelled: int, n_classes: int) -> int:
        n_pickers = 2 if self.algorithm == "self-training" else 1  # alone, it picks for two
        return n_pickers * defaults.picks_per_class(n_unlabelled, n_classes, ROUNDS)

    def options(self, corpus: Corpus) -> dict[str, Any]:
        """Those of `cotrain label` that run it on the whole corpus."""
        options = {"algorithm": self.algorithm, "learner": self.learner_for(corpus)}
        if self.split:
            options["split"] = self.split
        if "m" in ALGORITHMS[self.algorithm].axes:
            options |= {"m": self.m(corpus.n_unlabelled, len(corpus.classes)), "k": ROUNDS}
        return options


REFERENCE = "supervised"
CANDIDATES = {
    REFERENCE: Candidate("supervised", learner=defaults.REFERENCE_LEARNER),
    "centroid": Candidate("supervised", learner="centroid"),
    "self-training": Candidate("self-training", learner="ridge"),
    "co-training-embedding": Candidate("co-training", "embedding", "ridge"),
    "co-training-natural": Candidate("co-training", "natural", "ridge", True),
    "co-training-random": Candidate("co-training", "random", "ridge", True),
    "co-training-spectral": Candidate("co-training", "spectral", None, True),
    "vct-1": Candidate("vct-1", without_embeddings=True),
    "vct-2": Candidate("vct-2", without_embeddings=True),
    "label-spreading": Candidate("label-spreading", learner=defaults.REFERENCE_LEARNER),
    "smoothed-ridge": Candidate("smoothed-ridge", learner=defaults.REFERENCE_LEARNER),
}
