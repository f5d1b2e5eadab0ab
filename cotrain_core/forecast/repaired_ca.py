"""CA counts the rows that one member could teach the other. These ask if it would teach them rightly."""

from itertools import permutations

import numpy as np

from cotrain_core.algorithms.committee import kappa
from cotrain_core.arrays import Floats, Ints
from cotrain_core.forecast.probe import Probe


def of_members(fit: Probe, truth: Ints, judge: Floats) -> dict[str, Floats]:
    """Each over the iterations, as a mean over pairs. A member is certain of its surer half of U."""
    votes, confidence = fit.unlabelled.votes[:, :-1], fit.unlabelled.confidence
    (n_rows, n_classes), members = judge.shape, range(votes.shape[1])
    if len(members) < 2:
        return {}
    pairs = list(permutations(members, 2))
    is_certain = confidence >= np.median(confidence, axis=2, keepdims=True)
    teaches = {(a, b): is_certain[:, a] & ~is_certain[:, b] for a, b in pairs}
    rightness = judge[np.arange(n_rows), votes]
    by_pair = {
        "agreement": [kappa(votes[:, a], votes[:, b], n_classes) for a, b in pairs],
        "judged-ca": [
            2 * (teaches[a, b] * (rightness[:, a] - rightness[:, b])).mean(axis=1) for a, b in pairs
        ],
    }
    found = {}
    if fit.held_out is not None:
        skill = np.array([kappa(fit.held_out.votes[:, a], truth, n_classes) for a in members])
        found = {"weaker-skill": skill.min(axis=0), "stronger-skill": skill.max(axis=0)}
        by_pair["skilled-ca"] = [
            2 * teaches[a, b].mean(axis=1) * skill[a].clip(0) for a, b in pairs
        ]
    return found | {name: np.mean(values, axis=0) for name, values in by_pair.items()}
