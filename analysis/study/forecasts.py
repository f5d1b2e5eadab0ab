"""How good the forecast is.

The functions after `evaluate` take the table of `held_out_forecasts`: fits with their true `gain`,
and with a forecast by a rule that has not seen their source.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from cotrain import CANDIDATES
from cotrain_analysis import (
    METRICS,
    auc,
    auc_within,
    best_elsewhere,
    fit_forecast,
    held_out_forecasts,
    interval_chart,
    mean_interval,
    signals_and_gains,
)

REFERENCE = "supervised"  # the advisor's name for the best supervised model
ANCHORS = ("supervised", "reference")  # what a gain is measured against
PREDICTORS = {
    "ca_start": "CA at iteration 0",
    "ca_whole": "CA over the fit",
    "settings": "the settings alone",
    "cross_validation": "cross-validation",
    "judge": "the judge",
    "forecast": "the forecast gain",
    "chance": "the forecast chance",
}
CA_THRESHOLD = 0.3  # Shen et al. find co-training useful from about this CA
CA_RULE = f"CA > {CA_THRESHOLD}"
# A fixed rule that co-trains takes the first of these that the data set allows.
USUAL_CO_TRAINING = ["co-training-embedding", "co-training-natural", "co-training-random"]


def read_fits(stores):
    """Return the `signals_and_gains` of the fits that have the forecast's signals, by their id.

    They gain the advisor's name for the method, if it has one (`candidate`), the `labels` per class,
    and their lead in each metric "over reference".
    """
    fits = signals_and_gains(stores).dropna(subset="change").set_index("fit_id")
    fits = fits.assign(candidate=candidate_names(fits), labels=fits.labelled // fits.n_classes)
    reference = fits[fits.candidate == REFERENCE].set_index("partition_id")
    for metric in METRICS:
        fits[f"{metric} over reference"] = fits[metric] - fits.partition_id.map(reference[metric])
    return fits


def candidate_names(fits):
    """Return the name that `cotrain advise` has for each fit's method, or None."""
    names = pd.Series(None, index=fits.index, dtype=object)
    for name, candidate in CANDIDATES.items():
        matches = fits.algorithm == candidate.algorithm
        matches &= fits.split.fillna("") == (candidate.split or "")
        if isinstance(candidate.learner, dict):
            matches &= fits.learner == candidate.learner["name"]
        elif candidate.learner:
            matches &= fits.learner == candidate.learner
        names[matches] = name
    return names


def with_gain(fits, anchor, metric):
    """Return the fits with their `gain` over the anchor, without the anchor itself."""
    is_anchor = fits.algorithm == "supervised"
    if anchor == "reference":
        is_anchor = fits.candidate == REFERENCE
    return fits.assign(gain=fits[f"{metric} over {anchor}"])[~is_anchor]


def held_out(fits, anchor, metric, training_fits):
    """Return `held_out_forecasts`, with the forecast from the settings alone in further columns."""
    fits = with_gain(fits, anchor, metric)
    if training_fits is not None:
        training_fits = with_gain(training_fits, anchor, metric)
    rival = held_out_forecasts(fits, anchor, metric, training_fits, signals=False)
    return held_out_forecasts(fits, anchor, metric, training_fits).assign(
        settings=rival.forecast, settings_low=rival.low, settings_high=rival.high
    )


def evaluate(trials):
    """Return the tables on the forecast by name.

    `trials` maps the name of a group of sources to its fits, and to the fits that its rule is fitted
    to. Where those are None, each source is left out in turn.
    """
    tables = defaultdict(list)
    for sources, (fits, training_fits) in trials.items():
        for metric in ("accuracy", "balanced_accuracy"):
            rows = held_out(fits, "supervised", metric, training_fits)
            parts = {
                "forecast_auc": forecast_auc(rows),
                "forecast_intervals": forecast_intervals(rows, "supervised"),
                "co_train_or_not": co_train_or_not(rows),
            }
            if (fits.candidate == REFERENCE).any():
                rows = held_out(fits, "reference", metric, training_fits)
                parts["advisor_intervals"] = forecast_intervals(rows, "reference")
                parts["choice_among_all"] = choice_among_all(rows)
            for name, part in parts.items():
                tables[name].append(part.assign(sources=sources, metric=metric))
    return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}


def shipped_rule(fits):
    """Return the rule that is fitted to all these fits, with its record on sources left out."""
    by_target = {
        (anchor, metric): with_gain(fits, anchor, metric)
        for anchor in ANCHORS
        for metric in METRICS
    }
    track_records = {
        metric: track_record(held_out(fits, "reference", metric, None)) for metric in METRICS
    }
    return fit_forecast(by_target, track_records)


def forecast_auc(fits):
    """Return each predictor's AUC for a gain, among fits of one split and learner.

    It is given for each algorithm, and for co-training of words against the embedding with ridge.
    """
    groups = [
        *fits.groupby("algorithm"),
        *fits.groupby(fits.candidate.where(fits.split == "embedding")),
    ]
    records = []
    for name, group in groups:
        predictors = [
            predictor
            for predictor in PREDICTORS
            if not (predictor.startswith("ca_") and group.is_alone.all())
        ]
        within = auc_within(group, predictors, "gain", ["dataset", "method"]).set_index("predictor")
        for predictor in predictors:
            areas = {
                "pooled": auc(group, predictor, "gain", within="method")._asdict(),
                "within corpora": within.loc[predictor, "estimate":"over"].to_dict(),
            }
            for scope, area in areas.items():
                records.append({"fits": name, "scope": scope, "predictor": predictor, **area})
    return pd.DataFrame(records)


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
            "coverage, settings alone": group.gain.between(group.settings_low, group.settings_high),
            "width, settings alone": group.settings_high - group.settings_low,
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
        **intervals.estimate[["coverage", "width"]].to_dict(),
    }


def chart(areas):
    """Return the figure of `forecast_auc`, for co-training's gain in accuracy."""
    rows = areas.query("fits == 'co-training' and metric == 'accuracy'")
    return interval_chart(
        rows.assign(predictor=rows.predictor.map(PREDICTORS)),
        y="predictor",
        color="sources",
        facet="scope",
        reference=0.5,
        title="Will co-training raise accuracy, on views as they come?",
        x_title="AUC; a coin has 0.5",
    )
