"""The rules for views of votes and raw views, which are never split or joined to other features."""

from collections.abc import Iterator, Sequence

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.blend.algorithm import Blend
from cotrain_core.algorithms.vote_baselines import TrainedOnVotes, VotesAlone
from cotrain_core.features.corpus import Corpus
from cotrain_core.learners.base import Learner
from cotrain_core.learners.votes import Votes


def joinable_views(corpus: Corpus, views: Sequence[int]) -> tuple[int, ...]:
    """Return those of `views` whose features may be joined and split: all but votes and strings."""
    return tuple(view for view in views if corpus.features.view_kind(view) not in ("votes", "raw"))


def views_without_embeddings(corpus: Corpus) -> tuple[int, ...]:
    """Return the positions of all views but the embeddings, or of all if there is no other view."""
    all_views = corpus.views_in(None)
    return tuple(view for view in all_views if view not in corpus.features.embeddings) or all_views


def views_read_by(algorithm: Algorithm, corpus: Corpus, views: tuple[int, ...]) -> tuple[int, ...]:
    """Return those of `views` that the algorithm reads, or all if it reads none and is refused."""
    votes = corpus.features.votes
    if isinstance(algorithm, Blend):
        views = tuple(view for view in views if view not in corpus.features.raw) or views
    if isinstance(algorithm, VotesAlone):
        return tuple(view for view in views if view in votes) or views
    if _takes_votes(algorithm):
        return views
    return tuple(view for view in views if view not in votes) or views


def algorithm_refusals(algorithm: Algorithm, corpus: Corpus, views: Sequence[int]) -> Iterator[str]:
    """Yield the reasons why the algorithm cannot work on these kinds of views."""
    kinds = {corpus.features.view_kind(view) for view in views}
    if algorithm.needs_votes and "votes" not in kinds:
        yield "it needs a view of votes or class names"
    if "votes" in kinds and not _takes_votes(algorithm):
        yield "it takes no votes, and there is no other view"
    if isinstance(algorithm, TrainedOnVotes) and kinds == {"votes"}:
        yield "it needs a view to train on, beside the votes"
    if "raw" in kinds and algorithm.draws_subspaces:
        yield "a raw view cannot be split into subspaces; set features = 1"


def split_refusal(split_name: str, corpus: Corpus, views: Sequence[int]) -> str | None:
    """Return the reason why this split cannot be made of these kinds of views, or None."""
    joinable = joinable_views(corpus, views)
    apart = [view for view in views if view not in joinable]
    if not apart or (split_name == "natural" and len(views) > 1):
        return None
    content = "votes" if apart[0] in corpus.features.votes else "strings"
    return (
        f'the view "{corpus.view_names[apart[0]]}" holds {content}, which are never split or joined '
        'to other features; use it beside another view, with the split "natural"'
    )


def learner_refusal(learner: Learner, corpus: Corpus, view: int) -> str | None:
    """Return the reason why the learner cannot read this kind of view, or None if it can."""
    kind, name = corpus.features.view_kind(view), corpus.view_names[view]
    way_out = f"name one for it, as in learner = {{ by_view = {{ {name} = ... }} }}"
    if isinstance(learner, Votes) and kind != "votes":
        return f'the learner "votes" reads only votes, and the view "{name}" holds none'
    if kind == "raw" and not learner.takes_text:
        return (
            f'the view "{name}" holds strings, and needs a learner that reads them, such as a '
            f"pipeline that starts with a vectoriser; {way_out}"
        )
    if kind != "raw" and not learner.takes_numbers:
        return (
            f'it reads strings, and the view "{name}" holds numbers; give the view raw = true, or '
            "choose each view's learner with by_view"
        )
    return None


def _takes_votes(algorithm: Algorithm) -> bool:
    return algorithm.takes_votes or "split" in algorithm.axes
