"""The spec that `cotrain init` writes: a first sweep, with sizes and methods that suit the corpus."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from cotrain_core.common.errors import InputError
from cotrain_core.common.values import toml_assignment, toml_value
from cotrain_core.features.corpus import TEST, TRAIN, Corpus
from cotrain_core.methods import defaults
from cotrain_corpus.dataset import VOTES_VIEW, Dataset, parse_block

LABELS_PER_CLASS = (3, 10, 30)
# These keep a first sweep short on a large corpus.
MAX_TEST = 5000
MAX_UNLABELLED = 5000
MAX_UNLABELLED_WITH_EMBEDDING = 2000
# These gained most on the exploring sources of the study in docs/findings.md.
STARTING_M, STARTING_K = 10, 30
# A round that asks for more rows than U has leaves none for the last classes, and loses much.
MAX_SHARE_OF_U_IN_A_ROUND = 0.5
# Quotas are proportional if the largest class is more than so many times the smallest.
MAX_IMBALANCE_FOR_EQUAL_QUOTAS = 1.5

# The sections of the spec, as templates for `str.format`. A blank line goes between two sections.
DATASET = """\
# Check it with `cotrain plan`, run it with `cotrain run`, then see `cotrain report results`.

[[dataset]]
{dataset}
"""
GRID_FOR_COUNTS = """\
# Each axis takes one value or a list. Supervised and other baselines are added for you.
{grid_header}
algorithm = "co-training"{without_votes}
learner = "{learner}"
split = {splits}
seed = {{ start = 0, stop = 20 }}

# Rows that keep their label, rows used without one, and rows to test on.
{sizes}

{rounds}
"""
GRIDS_FOR_EMBEDDINGS = """\
# Each axis takes one value or a list. Supervised and other baselines are added for you.
[[grid]]
algorithm = ["co-training", "co-training-afresh", "smoothed-ridge"]{without_votes}
learner = "ridge"
seed = {{ start = 0, stop = 10 }}

# Rows that keep their label, rows used without one, and rows to test on.
{sizes}

{rounds}
calibrated_alpha = [0.8, 0.6]

# What a reviewer asks first: the embedding alone, with logistic regression, on the same rows.
[[grid]]
algorithm = ["threshold-self-training", "label-spreading"]
views = {views}
learner = {{ name = "logistic", class_weight = "balanced" }}
seed = {{ start = 0, stop = 10 }}
{sizes}
"""
GRID_FOR_BLEND = """\
# What `cotrain label` does by default.
[[grid]]
algorithm = "blend"
views = "all"
learner = "ridge"
seed = {{ start = 0, stop = 10 }}
{sizes}
"""
GRID_FOR_VOTES = """\
# The votes and the other views teach each other, in rounds, and as in `cotrain label --votes`.
[[grid]]
algorithm = ["co-training", "vote-blend"]
views = "all"
learner = "ridge"
seed = {{ start = 0, stop = 10 }}
{sizes}
m = {m}
k = {k}
quota = "proportional"
"""
UNCLAIMED_VOTES = """\
# These columns look like votes. To use them, uncomment this view and the last grid.
# {view}"""
ROUNDS = """\
# In each of k rounds, each classifier labels m rows per class: on average, if proportional.
m = {m}
k = {k}
quota = "{quota}"

# The thresholds of collaborative ability: certain from the first, uncertain below the second.
alpha = [0.8, 0.6]
quantile_alpha = [0.5, 0.5]"""


class _GridSizes(NamedTuple):
    """The values of the three axes of these names."""

    labelled: list[int]
    unlabelled: int
    test: int


def write_starter_spec(
    keys: Mapping[str, Any], corpus: Corpus, unclaimed_votes: Sequence[str | int] = ()
) -> str:
    """Return the TOML text of a spec for `corpus`, which the [[dataset]] keys `keys` give.

    The columns `unclaimed_votes` only look like votes, so their view and its grid are commented out.
    """
    sizes = _choose_sizes(corpus)
    size_lines = "\n".join(toml_assignment(axis, size) for axis, size in sizes._asdict().items())
    m = _starting_m(sizes.unlabelled, len(corpus.classes))
    rounds = _write_rounds(corpus, m)
    has_blend = corpus.n_unlabelled > 0 and defaults.suits_blend(corpus)
    votes = corpus.features.votes
    has_vote_grid = bool(votes or unclaimed_votes)
    # The first grid stays as it would be without the votes, which cannot be split at random.
    other_views = [name for view, name in enumerate(corpus.view_names) if view not in votes]
    pairs = list(map(list, combinations(other_views, 2))) or [other_views]
    without_votes = f"\nviews = {toml_value(pairs)}" if has_vote_grid else ""

    if corpus.features.embeddings:
        each_alone = [[corpus.view_names[view]] for view in corpus.features.embeddings]
        grids = GRIDS_FOR_EMBEDDINGS.format(
            sizes=size_lines,
            rounds=rounds,
            views=toml_value(each_alone),
            without_votes=without_votes,
        )
    else:
        grids = GRID_FOR_COUNTS.format(
            grid_header="[[grid]]" if has_blend or has_vote_grid else "[grid]",
            without_votes=without_votes,
            learner=defaults.default_learner(corpus),
            splits=toml_value(["natural", "random"] if len(other_views) > 1 else "random"),
            sizes=size_lines,
            rounds=rounds,
        )
    sections = [_write_dataset(keys, corpus, [] if votes else unclaimed_votes), grids]
    if has_blend:
        sections.append(GRID_FOR_BLEND.format(sizes=size_lines))
    if has_vote_grid:
        grid = GRID_FOR_VOTES.format(sizes=size_lines, m=m, k=STARTING_K)
        sections.append(grid if votes else re.sub(r"(?m)^(?=[^#\n])", "# ", grid))
    return "\n".join(sections)


def _choose_sizes(corpus: Corpus) -> _GridSizes:
    """Return sizes of L, U and the test set that the corpus has the rows for."""
    n_classes, n_without_label = len(corpus.classes), corpus.n_unlabelled
    n_with_label = int(corpus.sizes_by_part[TRAIN].sum())
    # Rows with a label go into U with that label hidden. U needs one, unless it has other rows.
    min_hidden = 0 if n_without_label else 1
    if n_with_label < 2 * n_classes + min_hidden:
        raise InputError(
            f"{n_with_label} labelled rows in {n_classes} classes are too few to both train and "
            "test. Check the label column, or use `cotrain label`, which needs no test set."
        )

    # L may take half of the labels, or a quarter if U needs some of them too.
    max_labelled = n_with_label // (2 if n_without_label >= n_with_label else 4)
    labelled = [n * n_classes for n in LABELS_PER_CLASS if n * n_classes <= max_labelled]
    if not labelled:
        labelled = [max(max_labelled, n_classes)]
    n_left = n_with_label - labelled[-1]

    max_unlabelled = MAX_UNLABELLED_WITH_EMBEDDING if corpus.features.embeddings else MAX_UNLABELLED
    n_official_test = int(corpus.sizes_by_part[TEST].sum())
    if n_official_test:
        return _GridSizes(labelled, min(n_without_label + n_left, max_unlabelled), n_official_test)

    # Hide as many labels as make U as large as the test set, which keeps a row for each class.
    n_hidden = max(min((n_left - n_without_label) // 2, n_left - n_classes), min_hidden)
    unlabelled = min(n_without_label + n_hidden, max_unlabelled)
    n_hidden = max(unlabelled - n_without_label, 0)
    return _GridSizes(labelled, unlabelled, min(n_left - n_hidden, MAX_TEST))


def _write_dataset(
    keys: Mapping[str, Any], corpus: Corpus, unclaimed_votes: Sequence[str | int]
) -> str:
    def write_view(name: str, view: Any) -> str:
        return f"views.{toml_assignment(name, view)}"

    # Such views are long, so each gets a line of its own. Only then can another line add one.
    if corpus.features.embeddings or corpus.features.votes or unclaimed_votes:
        dataset = parse_block(Dataset, "dataset", keys)
        lines = [
            toml_assignment(key, value)
            for key, value in keys.items()
            if key not in ("views", "votes")
        ]
        lines += [write_view(name, view) for name, view in (dataset.views or {}).items()]
        if dataset.votes:
            lines.append(write_view(VOTES_VIEW, {"votes": dataset.votes}))
    else:
        lines = [toml_assignment(key, value) for key, value in keys.items()]
    if unclaimed_votes:
        view = write_view(VOTES_VIEW, {"votes": list(unclaimed_votes)})
        lines.append(UNCLAIMED_VOTES.format(view=view))
    return DATASET.format(dataset="\n".join(lines))


def _starting_m(n_unlabelled: int, n_classes: int) -> int:
    largest_m = int(MAX_SHARE_OF_U_IN_A_ROUND * n_unlabelled / (2 * n_classes))
    return max(1, min(STARTING_M, largest_m))


def _write_rounds(corpus: Corpus, m: int) -> str:
    class_sizes = corpus.sizes_by_part[TRAIN]
    is_skewed = class_sizes.max() > MAX_IMBALANCE_FOR_EQUAL_QUOTAS * class_sizes.min()
    return ROUNDS.format(m=m, k=STARTING_K, quota="proportional" if is_skewed else "equal")
