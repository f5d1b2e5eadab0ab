"""Measures how well `TextLabeller` labels the exploring or the confirming sources.

PYTHONPATH=benchmarks python benchmarks/labelling/quality.py explore|confirm [ROWS.csv]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from calibration_error import calibration_error
from corpora import text_samples
from joblib import Parallel, delayed
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_fscore_support

from cotrain import TextLabeller
from cotrain_corpus.preparation.embedding_models import make_embedder
from cotrain_corpus.preparation.embeddings import embed_texts

N_SEEDS = 5
N_PASSES = 4


def draw_labelled(y, per_class, seed, draw):
    """Return the rows to label: equally many of each class, or at random with at least one of each."""
    order = np.random.default_rng([seed, per_class, 1]).permutation(len(y))
    n_classes = y.max() + 1
    if draw == "equal":
        size = min(per_class, np.bincount(y).min() * 2 // 3)
        return np.concatenate([order[y[order] == label][:size] for label in range(n_classes)])
    firsts = order[np.unique(y[order], return_index=True)[1]]
    return np.append(firsts, order[~np.isin(order, firsts)][: (per_class - 1) * n_classes])


def fit_labeller(texts, y, labelled, asked=(), **params):
    """Return a `TextLabeller` that was shown only the labels of the rows `labelled`."""
    given = np.where(np.isin(np.arange(len(y)), labelled), y, -1)
    return TextLabeller(**params).fit(texts, given, asked=asked)


def score(truth, predicted):
    """Return the macro-F1 and the accuracy, by name."""
    macro_f1 = f1_score(truth, predicted, average="macro", labels=np.unique(truth))
    return {"macro_f1": macro_f1, "accuracy": np.mean(truth == predicted)}


def evaluate(model, y, labelled):
    """Return by name how right the model's labels and estimates are on its unlabelled rows."""
    rows = np.setdiff1d(np.arange(len(y)), labelled)
    rows = rows[~np.isnan(model.confidence_[rows])]  # a row without text gets no label
    truth, predicted, confidence = y[rows], model.transduction_[rows], model.confidence_[rows]
    is_right = predicted == truth
    estimate, low, high = model.summary_["accuracy"].values()
    return {
        **score(truth, predicted),
        "calibration_error": calibration_error(confidence, is_right),
        "bias": estimate - is_right.mean(),
        "covered": low <= is_right.mean() <= high,
        "width": high - low,
        **evaluate_classes(model, y, rows),
        **evaluate_accepted(model.accepted_[rows], predicted, is_right),
        "suspects": len(model.summary_["suspect_labels"]) / len(labelled),
    }


def evaluate_classes(model, y, unlabelled):
    """Return how many rows the shares misplace, and how often the classes' intervals hold."""
    summary, names = model.summary_, list(map(str, range(y.max() + 1)))
    true_shares = np.bincount(y) / len(y)
    shares = [summary["shares"][name] for name in names]
    result = {
        "misplaced": np.abs([share["estimate"] for share in shares] - true_shares).sum() / 2,
        "shares_covered": share_covered(shares, true_shares),
    }
    if (is_random := model.labelling_.sample.is_random).any():
        labels = np.array(model.labelling_.classes, dtype=int)[
            model.labelling_.predicted[is_random]
        ]
        counted = np.bincount(labels, minlength=len(names)) / len(labels)
        result["misplaced_by_counting"] = np.abs(counted - true_shares).sum() / 2
    precisions, recalls, _, _ = precision_recall_fscore_support(
        y[unlabelled],
        model.transduction_[unlabelled].astype(int),
        labels=range(len(names)),
        zero_division=np.nan,
    )
    for measure, values in [("precision", precisions), ("recall", recalls)]:
        estimates = [summary["by_class"][name][measure] for name in names]
        result[f"{measure}_covered"] = share_covered(estimates, values)
    return result


def share_covered(estimates, true_values):
    """Return the share of the intervals that hold their true value, or NaN if there is none."""
    holds = [
        estimate["low"] <= value <= estimate["high"]
        for estimate, value in zip(estimates, true_values, strict=True)
        if estimate and estimate["low"] is not None and not np.isnan(value)
    ]
    return np.mean(holds) if holds else np.nan


def evaluate_accepted(is_accepted, predicted, is_right):
    """Count the accepted rows, the classes with 20 or more of them, and those that are 85% right."""
    by_class = (
        pd.Series(is_right[is_accepted]).groupby(predicted[is_accepted]).agg(["size", "mean"])
    )
    precisions = by_class["mean"][by_class["size"] >= 20]
    return {
        "accepted_share": is_accepted.mean(),
        "n_accepted": is_accepted.sum(),
        "n_accepted_right": is_right[is_accepted].sum(),
        "n_classes": len(precisions),
        "n_classes_right": (precisions >= 0.85).sum(),
    }


def measure_first_pass(texts, y, draw, is_english):
    """Yield a result for each size of L and seed, with its lead over a rival.

    The rival is logistic regression on the embedding for English, and otherwise words alone.
    """
    vectors = embed_texts(texts, make_embedder(True, Path())).vectors if is_english else None
    for per_class in (5, 20):
        for seed in range(N_SEEDS):
            labelled = draw_labelled(y, per_class, seed, draw)
            result = evaluate(fit_labeller(texts, y, labelled), y, labelled)
            rest = np.setdiff1d(np.arange(len(y)), labelled)
            if is_english:
                reference = LogisticRegression(C=30, class_weight="balanced", max_iter=1000)
                by_rival = reference.fit(vectors[labelled], y[labelled]).predict(vectors[rest])
            else:
                by_rival = fit_labeller(texts, y, labelled, embed=False).transduction_[rest]
            for metric, rivals_score in score(y[rest], by_rival).items():
                result[f"lead_{metric}"] = result[metric] - rivals_score
            yield {"labels": f"{per_class} per class", **result}


def measure_asking(texts, y, draw):
    """Yield results for 5 labels per class that are tripled at random, and tripled by asking.

    Asking takes hard rows out of U. So a third of the rows is kept out of sight, and scored as new.
    """
    n_seen = 2 * len(y) // 3
    texts, y, new_texts, new_y = texts[:n_seen], y[:n_seen], texts[n_seen:], y[n_seen:]

    def evaluate_with(labelled, asked):
        model = fit_labeller(texts, y, labelled, asked)
        predicted = model.predict(new_texts)
        confidence = model.predict_proba(new_texts)[np.arange(len(predicted)), predicted]
        return {
            **evaluate(model, y, labelled),
            **{f"new_{metric}": value for metric, value in score(new_y, predicted).items()},
            "new_calibration_error": calibration_error(confidence, predicted == new_y),
        }

    for seed in range(N_SEEDS):
        first, asked = draw_labelled(y, 5, seed, draw), []
        for batch in np.array_split(np.arange(2 * len(first)), N_PASSES):
            asked += fit_labeller(texts, y, [*first, *asked], asked, ask=len(batch)).ask_.tolist()
        others = np.random.default_rng(seed).permutation(np.setdiff1d(range(n_seen), first))
        random_rows = others[: len(asked)]
        # After equal classes, random rows are marked as asked for: they too were picked blind.
        at_random = evaluate_with([*first, *random_rows], random_rows if draw == "equal" else ())
        by_asking = evaluate_with([*first, *asked], asked)
        for metric in ("macro_f1", "accuracy", "new_macro_f1", "new_accuracy"):
            by_asking[f"lead_{metric}"] = by_asking[metric] - at_random[metric]
        yield {"labels": "tripled at random", **at_random}
        yield {"labels": "tripled by asking", **by_asking}


def measure(sample):
    """Return all results for one corpus."""
    class_sizes = np.bincount(sample.labels)
    is_skewed = class_sizes.max() > 2 * class_sizes.min()
    rows = []
    for draw in ("random", "equal") if sample.is_english and is_skewed else ("random",):
        results = list(measure_first_pass(sample.texts, sample.labels, draw, sample.is_english))
        results += measure_asking(sample.texts, sample.labels, draw)
        group = f"English, {draw}" if sample.is_english else "other languages, random"
        keys = {"group": group, "corpus": sample.name, "origin": sample.origin}
        rows += [{**keys, **result} for result in results]
    return rows


def print_summary(table):
    """Print the means over corpora, and each lead's 95% interval over sources."""
    table = table.astype({"covered": float})
    for (group, labels), results in table.groupby(["group", "labels"]):
        means = results.select_dtypes("number").dropna(axis=1, how="all").mean()
        figures = [
            f"{name} {100 * mean:.1f}" for name, mean in means.items() if not name.startswith("n_")
        ]
        figures += [
            f"precision of accepted {100 * means.n_accepted_right / means.n_accepted:.1f}",
            f"classes 85% right {results.n_classes_right.sum()} of {results.n_classes.sum()}",
        ]
        for name in means.filter(like="lead").index:
            by_source = results.groupby("origin")[name].mean()
            margin = stats.t.ppf(0.975, len(by_source) - 1) * by_source.sem()
            figures.append(f"{name} ± {100 * margin:.1f}")
        print(f"{group}, {labels}, {results.corpus.nunique()} corpora: {'; '.join(figures)}\n")
    first_pass = table[table.labels.str.endswith("per class")]
    leads = first_pass.groupby(["group", "corpus"])[["lead_macro_f1", "lead_accuracy"]].mean()
    print((100 * leads).round(1).to_string())


if __name__ == "__main__":
    by_corpus = Parallel(n_jobs=-1)(map(delayed(measure), text_samples(sys.argv[1])))
    table = pd.DataFrame([row for rows in by_corpus for row in rows])
    if len(sys.argv) > 2:
        table.to_csv(sys.argv[2], index=False)
    print_summary(table)
