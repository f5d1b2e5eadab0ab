"""Says in a few sentences how a run went."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

NOTABLE_FALL = 0.02
MOST_CONFUSIONS = 3


def story_of(run: dict[str, Any], picks: pd.DataFrame, iterations: pd.DataFrame) -> str:
    return "\n".join([*_of_accuracy(run, iterations), *_of_picks(picks)])


def _of_accuracy(run: dict[str, Any], iterations: pd.DataFrame) -> Iterator[str]:
    accuracy, split = iterations.accuracy, f" on the {run['split']} split" if run["split"] else ""
    yield (
        f'{run["algorithm"]}{split} with {run["learner"]}, on "{run["dataset"]}" with {run["labelled"]} '
        f"labels, seed {run['seed']}. The replay matches the stored accuracy at every iteration."
    )
    end, last = accuracy.iloc[-1], len(accuracy) - 1
    if not last:
        yield f"It has no rounds. Test accuracy is {end:.1%}."
        return
    yield f"Test accuracy went from {accuracy[0]:.1%} to {end:.1%} in {last} round{'s' * (last > 1)}."
    if accuracy.max() - end < max(NOTABLE_FALL, 2.5 / run["test"]):  # a test row or two is chance
        yield f"Nothing went badly wrong: at its best, it was {accuracy.max():.1%}."
        return
    peak = int(accuracy[::-1].idxmax())
    worst = iterations.loc[accuracy.diff()[peak + 1 :].idxmin()]
    yield (
        f"{'Things went wrong' if end < accuracy[0] else 'It gained, but fell back'} from round {peak + 1}: "
        f"it had reached {accuracy[peak]:.1%}, and never did again. "
        f"Most was lost in round {worst.iteration:.0f}, {100 * -accuracy.diff()[worst.name]:.1f} points"
        + (
            f", when {worst.wrong:.0f} of {worst.picks:.0f} picks were wrong."
            if worst.wrong
            else "."
        )
    )


def _of_picks(picks: pd.DataFrame) -> Iterator[str]:
    known = picks.dropna(subset="truth")
    wrong = known[known.given != known.truth]
    if picks.empty:
        yield "It picked no rows."
    elif len(known) < len(picks):
        yield f"{len(picks) - len(known):,} of its {len(picks):,} picks have no true label to check."
    if len(known):
        first = f", the first in round {wrong.iteration.min()}" * bool(len(wrong))
        yield f"{len(wrong):,} of {len(known):,} picks were wrong{first}."
    if len(wrong) and known.teacher.nunique() > 1:
        shares = (known.given != known.truth).groupby(known.teacher).mean()
        yield f"Wrong picks by teacher: {', '.join(f'{who} {share:.0%}' for who, share in shares.items())}."
    if len(wrong):
        pairs = wrong.groupby(["truth", "given"]).size().nlargest(MOST_CONFUSIONS)
        said = (f'"{truth}" taken for "{given}" ({n:,})' for (truth, given), n in pairs.items())
        yield f"The classes most confused: {', '.join(said)}."
