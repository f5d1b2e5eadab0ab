"""The signals of the forecast. Each is an array with a value for every iteration of a fit.

Four compare the fit with a supervised baseline. These are their stored names:

- `stay` is Cohen's kappa between the two on U: how far the fit stays with the baseline.
- `change` is the share of U on which they differ, which bounds the gain in accuracy there.
- `cross-validation` is the fit's lead over the baseline on held-out rows of L.
- `judge` is its lead on U, where the probabilities of another model stand in for the true labels.
  `judge.py` defines that model, the *judge*.

The others compare the fit's members with each other; see `member_signals`.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from cotrain_core.algorithms.committee import cohen_kappa, sums_by_class
from cotrain_core.arrays import Floats, Ints
from cotrain_core.common.metrics import METRICS
from cotrain_core.forecast.judge import Judgement
from cotrain_core.forecast.probe import Predictions, Probe

HALF_WEIGHT_LABELS = 40  # a lead in cross-validation on so many labels is shrunk by half


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the signals of one fit are computed from.

    Attributes:
        fit: The probe of the fit.
        supervised: The probe of `supervised`, with the fit's learner and views.
        reference: The probe of `supervised`, with the reference learner on all views.
        judge: The judge's probabilities for rows of U.
        n_labelled: The number of rows in L.
        held_out_labels: The labels of the probes' held-out rows.
    """

    fit: Probe
    supervised: Probe
    reference: Probe
    judge: Judgement
    n_labelled: int
    held_out_labels: Ints


def all_signals(evidence: Evidence) -> dict[str, Floats]:
    """Return every signal by its stored name."""
    against_reference = _baseline_signals(evidence, evidence.reference)
    return {
        **_baseline_signals(evidence, evidence.supervised),
        **{f"reference-{name}": values for name, values in against_reference.items()},
        **member_signals(evidence.fit, evidence.held_out_labels, evidence.judge),
    }


def _baseline_signals(evidence: Evidence, baseline: Probe) -> dict[str, Floats]:
    fit, (judged_rows, probabilities) = evidence.fit, evidence.judge
    n_classes = probabilities.shape[1]
    votes, baseline_votes = fit.unlabelled.combined_votes, baseline.unlabelled.combined_votes[-1]
    signals = {
        "stay": cohen_kappa(votes, baseline_votes, n_classes),
        "change": (votes != baseline_votes).mean(axis=1),
    }
    judged = fit.unlabelled.at(judged_rows), baseline.unlabelled.at(judged_rows)
    for metric, lead in _leads(*judged, probabilities).items():
        signals[_stored_name("judge", metric)] = lead
    if fit.held_out and baseline.held_out:
        one_hot = np.eye(n_classes)[evidence.held_out_labels]
        shrinkage = evidence.n_labelled / (evidence.n_labelled + HALF_WEIGHT_LABELS)
        for metric, lead in _leads(fit.held_out, baseline.held_out, one_hot).items():
            signals[_stored_name("cross-validation", metric)] = shrinkage * lead
    return signals


def _stored_name(signal: str, metric: str) -> str:
    """Return a name such as "judge-macro-f1". In accuracy, a signal has its plain name."""
    return signal if metric == "accuracy" else f"{signal}-{metric.replace('_', '-')}"


def _leads(fit: Predictions, baseline: Predictions, truth: Floats) -> dict[str, Floats]:
    """Return by metric the lead of each of the fit's iterations over the baseline's last."""
    of_fit = expected_metrics(fit.combined_votes, truth)
    of_baseline = expected_metrics(baseline.combined_votes[-1:], truth)
    return {metric: of_fit[metric] - of_baseline[metric] for metric in METRICS}


def expected_metrics(votes: Ints, truth: Floats) -> dict[str, Floats]:
    """Return each of `METRICS` at each iteration, from the expected counts of a confusion matrix.

    Args:
        votes: The predicted classes, of shape [iteration, row].
        truth: The probability that each row is of each class, of shape [row, class].
    """
    n_rows, n_classes = truth.shape
    n_correct = sums_by_class(votes, n_classes, truth[np.arange(n_rows), votes])
    n_predicted = sums_by_class(votes, n_classes)
    n_actual = truth.sum(axis=0)
    is_present = n_actual > 0
    recall = n_correct[:, is_present] / n_actual[is_present]
    f1 = 2 * n_correct[:, is_present] / (n_actual + n_predicted)[:, is_present]
    return {
        "accuracy": n_correct.sum(axis=1) / n_rows,
        "balanced_accuracy": recall.mean(axis=1),
        "macro_f1": f1.mean(axis=1),
    }


def member_signals(fit: Probe, held_out_labels: Ints, judge: Judgement) -> dict[str, Floats]:
    """Return the signals that compare a fit's members, as means over their pairs.

    CA counts the rows of which one member is certain and the other is not. Here a member is certain
    of its more confident half of U, and its *skill* is its kappa with the held-out labels.

    - `weaker-skill` and `stronger-skill` are the lowest and the highest skill.
    - `agreement` is kappa between two members on U.
    - `judged-ca` weights each row of CA by how much likelier the judge finds the certain member's
      class than the other's.
    - `skilled-ca` weights each row of CA by the skill of the certain member.

    A fit of one member has none of them, and one without held-out rows has none that needs a skill.
    """
    votes, confidence = fit.unlabelled.member_votes, fit.unlabelled.confidence
    n_rows, n_classes = judge.probabilities.shape
    members = range(votes.shape[1])
    if len(members) < 2:
        return {}
    is_certain = confidence >= np.median(confidence, axis=2, keepdims=True)
    chance_of_being_right = judge.probabilities[np.arange(n_rows), votes[:, :, judge.rows]]
    signals, skill = {}, None
    if fit.held_out:
        held_out_votes = fit.held_out.member_votes
        skill = np.array(
            [
                cohen_kappa(held_out_votes[:, member], held_out_labels, n_classes)
                for member in members
            ]
        )
        signals = {"weaker-skill": skill.min(axis=0), "stronger-skill": skill.max(axis=0)}

    by_pair: dict[str, list[Floats]] = defaultdict(list)
    for teacher, student in permutations(members, 2):
        can_teach = is_certain[:, teacher] & ~is_certain[:, student]
        advantage = chance_of_being_right[:, teacher] - chance_of_being_right[:, student]
        by_pair["agreement"].append(cohen_kappa(votes[:, teacher], votes[:, student], n_classes))
        # CA adds the two directions of a pair, so it is twice their mean.
        by_pair["judged-ca"].append(2 * (can_teach[:, judge.rows] * advantage).mean(axis=1))
        if skill is not None:
            by_pair["skilled-ca"].append(2 * can_teach.mean(axis=1) * skill[teacher].clip(0))
    return signals | {name: np.mean(values, axis=0) for name, values in by_pair.items()}
