"""How well `label` does, through its estimator, on the exploring or the confirming sources.

PYTHONPATH=examples:analysis/study python benchmarks/labelling/quality.py explore|confirm [ROWS.csv]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import corpora
from joblib import Parallel, delayed
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from cotrain import TextLabeller
from cotrain_corpus.preparation.embedding_models import embedder_for
from cotrain_corpus.preparation.embeddings import embedded

SEEDS, BATCHES = 5, 4


def drawn(y, per_class, seed, draw):
    """At random, topped up to one row of each class; or equally many of each."""
    order, n_classes = np.random.default_rng([seed, per_class, 1]).permutation(len(y)), y.max() + 1
    if draw == "equal":
        size = min(per_class, np.bincount(y).min() * 2 // 3)
        return np.concatenate([order[y[order] == label][:size] for label in range(n_classes)])
    firsts = order[np.unique(y[order], return_index=True)[1]]
    return np.append(firsts, order[~np.isin(order, firsts)][: (per_class - 1) * n_classes])


def fitted(texts, y, labelled, asked=(), **params):
    given = np.where(np.isin(np.arange(len(y)), labelled), y, -1)
    return TextLabeller(**params).fit(texts, given, asked=asked)


def scored(truth, said):
    f1 = f1_score(truth, said, average="macro", labels=np.unique(truth))
    return {"macro_f1": f1, "accuracy": np.mean(truth == said)}


def calibration_error(confidence, is_right):
    bins = (confidence * 10).astype(int).clip(0, 9)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def on_the_other_rows(model, y, labelled):
    rest, summary = np.setdiff1d(np.arange(len(y)), labelled), model.summary_
    rest = rest[~np.isnan(model.confidence_[rest])]  # a row without text gets no label
    said, confidence = model.transduction_[rest], model.confidence_[rest]
    is_right, (estimate, low, high) = said == y[rest], summary["accuracy"].values()
    is_accepted = confidence.round(6) >= (summary["accept"]["confidence"] or 2)
    shares = [np.bincount(own, minlength=y.max() + 1) / len(rest) for own in (said, y[rest])]
    return scored(y[rest], said) | {
        "calibration_error": calibration_error(confidence, is_right),
        "bias": estimate - is_right.mean(),
        "covered": low <= is_right.mean() <= high,
        "width": high - low,
        "share_error": np.abs(shares[0] - shares[1]).sum() / 2,
        "accepted": is_accepted.sum(),
        "accepted_right": is_right[is_accepted].sum(),
        "suspects": len(summary["suspect_labels"]) / len(labelled),
    }


def first_pass(texts, y, draw, is_english):
    vectors = embedded(texts, embedder_for(True, Path())).vectors if is_english else None
    for per_class in (5, 20):
        for seed in range(SEEDS):
            labelled = drawn(y, per_class, seed, draw)
            row = on_the_other_rows(fitted(texts, y, labelled), y, labelled)
            rest = np.setdiff1d(np.arange(len(y)), labelled)
            if is_english:
                reference = LogisticRegression(C=30, class_weight="balanced", max_iter=1000)
                said = reference.fit(vectors[labelled], y[labelled]).predict(vectors[rest])
            else:
                said = fitted(texts, y, labelled, embed=False).transduction_[rest]
            row |= {f"lead_{name}": row[name] - own for name, own in scored(y[rest], said).items()}
            yield {"labels": f"{per_class} per class"} | row


def loop(texts, y, draw):
    """Triples 5 labels per class. A third of the rows is never seen, so asking cannot thin it out."""
    seen = 2 * len(y) // 3
    texts, y, new_texts, new_y = texts[:seen], y[:seen], texts[seen:], y[seen:]
    for seed in range(SEEDS):
        first, asked = drawn(y, 5, seed, draw), []
        for batch in np.array_split(np.arange(2 * len(first)), BATCHES):
            asked += fitted(texts, y, [*first, *asked], asked, ask=len(batch)).ask_.tolist()
        others = np.random.default_rng(seed).permutation(np.setdiff1d(range(seen), first))
        at_random = others[: len(asked)]
        rows = []
        # After equal classes, random rows are marked as asked for: they too were picked blind.
        for more, marked in ((at_random, at_random if draw == "equal" else ()), (asked, asked)):
            model = fitted(texts, y, [*first, *more], marked)
            said = model.predict(new_texts)
            confidence = model.predict_proba(new_texts)[np.arange(len(said)), said]
            rows.append(
                on_the_other_rows(model, y, [*first, *more])
                | {f"new_{name}": own for name, own in scored(new_y, said).items()}
                | {"new_calibration_error": calibration_error(confidence, said == new_y)}
            )
        leads = ("macro_f1", "accuracy", "new_macro_f1", "new_accuracy")
        yield {"labels": "tripled at random"} | rows[0]
        leads = {f"lead_{name}": rows[1][name] - rows[0][name] for name in leads}
        yield {"labels": "tripled by asking"} | rows[1] | leads


def measured(name, origin, texts, y, is_english):
    is_skewed = np.bincount(y).max() > 2 * np.bincount(y).min()
    rows = []
    for draw in ("random", "equal")[: 1 + (is_english and is_skewed)]:
        own = [
            *first_pass(texts, y, draw, is_english),
            *(loop(texts, y, draw) if is_english else ()),
        ]
        group = f"English, {draw}" if is_english else "other languages, random"
        rows += [{"group": group, "corpus": name, "origin": origin} | row for row in own]
    return rows


def summarise(table):
    """Means over corpora; a lead's 95% interval is over sources."""
    table = table.astype({"covered": float})
    for (group, labels), own in table.groupby(["group", "labels"]):
        means = own.select_dtypes("number").dropna(axis=1, how="all").mean()
        said = [
            f"{name} {100 * mean:.1f}" for name, mean in means.items() if "accepted" not in name
        ]
        said.append(f"precision of accepted {100 * means.accepted_right / means.accepted:.1f}")
        for name in means.filter(like="lead").index:
            by_source = own.groupby("origin")[name].mean()
            margin = stats.t.ppf(0.975, len(by_source) - 1) * by_source.sem()
            said.append(f"{name} ± {100 * margin:.1f}")
        print(f"{group}, {labels}, {own.corpus.nunique()} corpora:", "; ".join(said), end="\n\n")
    first = table[table.labels.str.endswith("per class")]
    leads = first.groupby(["group", "corpus"])[["lead_macro_f1", "lead_accuracy"]].mean()
    print((100 * leads).round(1).to_string())


if __name__ == "__main__":
    found = Parallel(n_jobs=-1)(delayed(measured)(*corpus) for corpus in corpora(sys.argv[1]))
    table = pd.DataFrame([row for rows in found for row in rows])
    for path in sys.argv[2:]:
        table.to_csv(path, index=False)
    summarise(table)
