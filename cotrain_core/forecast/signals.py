"""Stay, cross-validation and the judge: each sets a fit against a supervised model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cotrain_core.algorithms.calibration import fit_factor, shift_to_shares
from cotrain_core.algorithms.committee import kappa
from cotrain_core.arrays import Floats, Ints
from cotrain_core.forecast.agreement import METRICS, scored
from cotrain_core.forecast.probe import Opinions, Probe
from cotrain_core.forecast.repaired_ca import of_members

HALF_TRUSTED = 40  # labels: cross-validation on so many counts half


def judge_probabilities(probe: Probe, labels: Ints, truth: Ints) -> Floats:
    """[row of U, class]: as sharp as its held-out rows bear out, and in the class shares of L."""
    factor = fit_factor(probe.held_out.scores, truth) if probe.held_out else 1.0
    scores = factor * probe.unlabelled.scores
    counts = np.bincount(labels, minlength=scores.shape[1]) + 1
    found: Floats = softmax(scores + shift_to_shares(counts / counts.sum(), scores), axis=1)
    return found


@dataclass(frozen=True, eq=False)
class Evidence:
    fit: Probe
    supervised: Probe  # with the fit's own learner and views
    reference: Probe  # the best supervised model
    judge: Floats
    labels: Ints  # of L
    truth: Ints  # of the held-out rows


def signals(evidence: Evidence) -> dict[str, Floats]:
    """By name, each over the iterations."""
    against_reference = _against(evidence.reference, evidence)
    return {
        **_against(evidence.supervised, evidence),
        **{f"reference-{name}": values for name, values in against_reference.items()},
        **of_members(evidence.fit, evidence.truth, evidence.judge),
    }


def _against(other: Probe, evidence: Evidence) -> dict[str, Floats]:
    fit, judge, n_labelled = evidence.fit, evidence.judge, len(evidence.labels)
    n_classes = judge.shape[1]
    found = {"stay": kappa(fit.unlabelled.votes[:, -1], other.unlabelled.votes[-1, -1], n_classes)}
    found |= _leads("judge", fit.unlabelled, other.unlabelled, judge)
    if fit.held_out and other.held_out:
        truth, trust = np.eye(n_classes)[evidence.truth], n_labelled / (n_labelled + HALF_TRUSTED)
        found |= _leads("cross-validation", fit.held_out, other.held_out, truth, trust)
    return found


def _leads(
    name: str, ours: Opinions, theirs: Opinions, truth: Floats, trust: float = 1.0
) -> dict[str, Floats]:
    leads = trust * (scored(ours.votes[:, -1], truth) - scored(theirs.votes[-1:, -1], truth))
    names = [name, *(f"{name}-{metric}" for metric in METRICS[1:])]
    return dict(zip(names, leads, strict=True))
