"""How good the forecast is.

Except for `fits_to_forecast`, each function takes the table of `held_out_forecasts`: fits with their
true `gain`, and with a forecast by a rule that has not seen their source.
"""

import numpy as np
import pandas as pd
from outcomes import REFERENCE

from cotrain import CANDIDATES
from cotrain_analysis import auc, best_elsewhere, mean_interval

SIGNALS = ["forecast", "chance", "judge", "cross_validation", "stay"]
CA_SIGNALS = ["ca_start", "ca_whole"]
LIKE_WITH_LIKE = "co-training, like with like"  # only fits of one split and learner are compared
CA_THRESHOLD = 0.3  # Shen et al. find co-training useful from about this CA
CA_RULE = f"CA > {CA_THRESHOLD}"
# A fixed rule that co-trains takes the first of these that the data set allows.
USUAL_CO_TRAINING = ["co-training-embedding", "co-training-natural", "co-training-random"]


def fits_to_forecast(fits, anchor, metric):
    """Return the main fits with their `gain` over the anchor, without the controls and the anchor."""
    fits = fits.assign(gain=fits[f"{metric} over {anchor}"])
    is_anchor = {
        "supervised": fits.algorithm == "supervised",
        "reference": fits.candidate == REFERENCE,
    }
    return fits[fits.has_forecast & ~fits.is_control & ~is_anchor[anchor]]


def forecast_auc(fits):
    """Return each signal's AUC for a gain: for each algorithm, and each method of co-training."""
    co_training = fits[fits.algorithm == "co-training"]
    groups = [*fits.groupby("algorithm"), *co_training.groupby("method")]
    groups.append((LIKE_WITH_LIKE, co_training))
    records = []
    for name, group in groups:
        if group.origin.nunique() < 2:
            continue
        within = "method" if name == LIKE_WITH_LIKE else None
        has_ca = not group.is_alone.all()
        for signal in [*SIGNALS, *CA_SIGNALS] if has_ca else SIGNALS:
            area = auc(group, signal, "gain", within)
            records.append({"algorithm": name, "signal": signal, **area._asdict()})
    return pd.DataFrame(records).dropna()


def forecast_intervals(fits, anchor):
    """Return how often the forecast's 80% intervals hold the true gain, and their mean width."""
    groups = [("all", fits)]
    if anchor == "reference":
        # The forecast of the candidate that is ranked first is the likeliest to flatter.
        candidates = fits[fits.candidate.notna()].sort_values("forecast")
        groups.append(("ranked first", candidates.drop_duplicates("partition_id", keep="last")))
    groups += fits.groupby("algorithm")
    groups += fits.groupby(fits.labels.astype(str) + " labels per class")
    records = []
    for name, group in groups:
        measures = {
            "coverage": group.gain.between(group.low, group.high),
            "width": group.high - group.low,
        }
        for measure, values in measures.items():
            mean = mean_interval(group, values, bounds=(0, 1))
            records.append({"fits": name, "measure": measure, **mean._asdict()})
    return pd.DataFrame(records)


def co_train_or_not(fits):
    """Return the gain and the regret of rules that decide, for each fit, whether to co-train."""
    fits = fits[fits.algorithm == "co-training"]
    gains_by_rule = {
        "advisor": fits.gain * (fits.forecast > 0),
        "always": fits.gain,
        "never": 0 * fits.gain,
        "always or never, by method": gain_of_always_or_never(fits),
        CA_RULE: fits.gain * (fits.ca_whole > CA_THRESHOLD),
    }
    return compare_rules(fits, gains_by_rule, hindsight=fits.gain.clip(lower=0))


def gain_of_always_or_never(fits):
    """Return each fit's gain if a method is used only where it gained on the other sources."""
    gains = []
    for _, group in fits.groupby("method"):
        never_and_always = np.column_stack([np.zeros(len(group)), group.gain])
        gains.append(pd.Series(best_elsewhere(group, never_and_always), group.index).fillna(0))
    return pd.concat(gains).reindex(fits.index)


def choice_among_all(fits):
    """Return the gain and the regret of rules that choose a candidate for each partition.

    A fixed choice that a data set does not allow falls back on the reference, whose gain is 0.
    """
    fits = fits[fits.candidate.notna()]
    gain, forecast, ca = (
        fits.pivot(index="partition_id", columns="candidate", values=column)
        for column in ("gain", "forecast", "ca_whole")
    )
    gain[REFERENCE] = forecast[REFERENCE] = 0.0
    usual = gain[USUAL_CO_TRAINING].notna().idxmax(axis=1)
    gains_by_rule = {
        "advisor": chosen_values(gain, forecast.idxmax(axis=1)),
        "never": gain[REFERENCE],
        "always co-train": chosen_values(gain, usual),
        CA_RULE: chosen_values(gain, usual) * (chosen_values(ca, usual) > CA_THRESHOLD),
        **{f"always {name}": gain[name].fillna(0) for name in CANDIDATES if name != REFERENCE},
    }
    partitions = fits.groupby("partition_id")[["origin", "seed"]].first()
    return compare_rules(partitions, gains_by_rule, hindsight=gain.max(axis=1))


def chosen_values(table, choices):
    """Return, from each row of the table, the value in the column that `choices` names."""
    values = table.to_numpy()[range(len(table)), table.columns.get_indexer(choices)]
    return pd.Series(values, table.index)


def compare_rules(decisions, gains_by_rule, hindsight):
    """Return each rule's mean gain, its regret, and the advisor's lead over it.

    Args:
        decisions: A row for each decision, with its `origin` and `seed`.
        gains_by_rule: What each rule gains in each decision.
        hindsight: The best possible gain in each decision.
    """
    records = []
    for rule, gains in gains_by_rule.items():
        means = {
            "gain": mean_interval(decisions, gains),
            "regret": mean_interval(decisions, hindsight - gains, bounds=(0, np.inf)),
            "advisor_less_rule": mean_interval(decisions, gains_by_rule["advisor"] - gains),
        }
        for measure, mean in means.items():
            records.append({"rule": rule, "measure": measure, **mean._asdict()})
    return pd.DataFrame(records)


def track_record(fits):
    """Return the figures that `cotrain advise` quotes about itself."""
    fits = fits[fits.candidate.notna()]
    regrets = choice_among_all(fits).query("measure == 'regret'").set_index("rule")
    intervals = forecast_intervals(fits, "reference").query("fits == 'all'").set_index("measure")
    return {
        "corpora": fits.origin.nunique(),
        "regret": regrets.estimate.to_dict(),
        **intervals.estimate.to_dict(),
    }
