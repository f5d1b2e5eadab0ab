"""The methods that the advisor compares. The study that its forecast is fitted on runs the same ones."""

from dataclasses import dataclass
from typing import Any

from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.common.errors import InputError
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods import defaults
from cotrain_core.methods.view_rules import views_without_embeddings
from cotrain_labelling.method_builder import build_method, default_m

ROUNDS = 10  # each candidate is fitted five times over, so its iterations are few and large


@dataclass(frozen=True)
class Candidate:
    """A method by name, with its settings left to the corpus.

    Attributes:
        algorithm: The name of the algorithm.
        split: The name of the split, if the algorithm takes one.
        learner: A name or a mapping with parameters. None takes the default of the views.
        without_embeddings: If True, the method leaves out the views that are embeddings.
    """

    algorithm: str
    split: str | None = None
    learner: Any = None
    without_embeddings: bool = False

    def views(self, corpus: Corpus) -> tuple[int, ...]:
        """Return the positions of the corpus's views that this candidate learns from."""
        return (
            views_without_embeddings(corpus) if self.without_embeddings else corpus.views_in(None)
        )

    def learner_for(self, corpus: Corpus) -> Any:
        """Return the candidate's learner, or else the default one for its views of this corpus."""
        return self.learner or defaults.default_learner(corpus, self.views(corpus))

    def ignores_votes(self, corpus: Corpus) -> bool:
        """Return True if the corpus has no votes, or `label` would run this method without them."""
        if not corpus.features.votes:
            return True
        learner = self.learner_for(corpus.without_votes())
        if self.without_embeddings:
            corpus = corpus.without_embeddings()
        try:
            method = build_method(corpus, self.algorithm, self.split, learner)
        except InputError:  # such as a random split, which cannot take votes
            return False
        return set(corpus.features.votes).isdisjoint(corpus.views_in(method.views))

    def m(self, n_unlabelled: int, n_classes: int) -> int:
        """Return the picks per class and iteration for a U of this size."""
        return default_m(self.algorithm, n_unlabelled, n_classes, ROUNDS)

    def options(self, corpus: Corpus) -> dict[str, Any]:
        """Return the parameters with which `TextLabeller` runs this candidate on the whole corpus."""
        options = {"algorithm": self.algorithm, "learner": self.learner_for(corpus.without_votes())}
        if self.algorithm == "supervised" and corpus.features.votes:
            # That would learn from the votes too. Self-training starts as it does without them.
            return options | {"algorithm": "self-training", "k": 0}
        if self.split:
            options["split"] = self.split
        if "m" in ALGORITHMS[self.algorithm].axes:
            options["m"] = self.m(corpus.n_unlabelled, len(corpus.classes))
            options["k"] = ROUNDS
        return options


REFERENCE = "supervised"  # the candidate over which all gains are measured
CANDIDATES = {
    REFERENCE: Candidate("supervised", learner=defaults.REFERENCE_LEARNER),
    "centroid": Candidate("supervised", learner="centroid"),
    "self-training": Candidate("self-training", learner="ridge"),
    "co-training-embedding": Candidate("co-training", "embedding", "ridge"),
    "co-training-natural": Candidate("co-training", "natural", "ridge", without_embeddings=True),
    "co-training-random": Candidate("co-training", "random", "ridge", without_embeddings=True),
    "co-training-spectral": Candidate("co-training", "spectral", without_embeddings=True),
    "vct-1": Candidate("vct-1", without_embeddings=True),
    "vct-2": Candidate("vct-2", without_embeddings=True),
    "label-spreading": Candidate("label-spreading", learner=defaults.REFERENCE_LEARNER),
    "smoothed-ridge": Candidate("smoothed-ridge", learner=defaults.REFERENCE_LEARNER),
}
