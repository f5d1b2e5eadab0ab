"""The forecast: linear models of a gain, and of how far it may miss."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import JUDGE, doubts_of, inputs_of, methods_of

RULE_FILE = Path(__file__).with_name("rule.json")
LEVELS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Linear:
    constant: float
    slopes: dict[str, float]
    by_method: dict[str, float]  # a method that the study lacks gets the constant alone

    def __call__(self, inputs: pd.DataFrame, methods: pd.Series) -> pd.Series:
        shift = methods.map(self.by_method).astype(float).fillna(0.0)
        return self.constant + inputs @ pd.Series(self.slopes) + shift


@dataclass(frozen=True)
class Model:
    limits: dict[str, list[float]]  # of the study's inputs: a line is not followed beyond them
    gain: Linear
    log_miss: Linear
    misses: list[float]  # gain less forecast, in expected misses: its quantiles at LEVELS

    def __call__(self, inputs: pd.DataFrame, methods: pd.Series) -> pd.DataFrame:
        lowest, highest = pd.DataFrame(self.limits)[inputs.columns].to_numpy()
        inputs = inputs.clip(lowest, highest, axis=1)
        gain, miss = self.gain(inputs, methods), np.exp(self.log_miss(doubts_of(inputs), methods))
        low, high = (gain + own * miss for own in np.interp([0.1, 0.9], LEVELS, self.misses))
        chance = 1 - np.interp(-gain / miss, self.misses, LEVELS)
        found = {"forecast": gain, "low": low, "high": high, "chance": chance}
        return pd.DataFrame(found).clip(-1, 1)


def model_name(anchor: str, metric: str, has_judge: bool) -> str:
    return f"{metric} over {anchor}" + ("" if has_judge else ", without the judge")


@dataclass(frozen=True)
class Rule:
    models: dict[str, Model]  # by `model_name`
    track_records: dict[str, Any]  # by metric, from leaving out one source at a time

    @classmethod
    def load(cls) -> Self:
        stored = json.loads(RULE_FILE.read_text(encoding="utf-8"))
        models = {
            name: Model(**own | {key: Linear(**own[key]) for key in ("gain", "log_miss")})
            for name, own in stored["models"].items()
        }
        return cls(**stored | {"models": models})

    def range_of(self, count: str) -> list[int]:
        """Of the study's `labels_per_class` or `classes`."""
        limits = next(iter(self.models.values())).limits[f"log_{count}"]
        return [round(np.exp(own)) for own in limits]

    def as_json(self) -> str:
        rounded = json.loads(
            json.dumps(asdict(self)), parse_float=lambda text: round(float(text), 5)
        )
        return json.dumps(rounded, indent=1) + "\n"

    def forecast(self, rows: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
        """For fits with their signals: the expected gain, its 80% interval, and the chance of any.

        The judge always agrees with itself, so it is forecast without its own word.
        """
        parts = [
            self.models[model_name(anchor, metric, bool(has_judge))](
                inputs_of(own, anchor, metric, bool(has_judge)), methods_of(own)
            )
            for has_judge, own in rows.groupby(rows.algorithm != JUDGE)
        ]
        return pd.concat(parts).reindex(rows.index)
