"""The fitted forecast: linear models of a fit's gain, and of how far that prediction misses."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cotrain_analysis.forecast.inputs import (
    gain_terms,
    group_by_signals,
    method_keys,
    miss_terms,
    rule_inputs,
    select_signals,
)

RULE_FILE = Path(__file__).with_name("rule.json")
QUANTILE_LEVELS = np.linspace(0, 1, 21)
INTERVAL_LEVELS = (0.1, 0.9)  # an 80% interval
SAVED_DECIMALS = 5


@dataclass(frozen=True)
class LinearModel:
    """A constant, plus a slope for each term, plus an offset for each method."""

    constant: float
    slopes: dict[str, float]
    by_method: dict[str, float]

    def predict(
        self, terms: pd.DataFrame, methods: pd.Series, offset_factors: pd.Series | float = 1.0
    ) -> pd.Series:
        """Return the model's value for each row. An unknown method has the offset 0."""
        offsets = methods.map(self.by_method).astype(float).fillna(0.0)
        return self.constant + terms @ pd.Series(self.slopes) + offset_factors * offsets


@dataclass(frozen=True)
class GainModel:
    """The forecast of the gain in one metric over one anchor.

    Attributes:
        limits: The lowest and highest value of each input in the training data. Inputs are clipped
            to these, so that the model never extrapolates.
        gain: Predicts the gain. Its offsets are multiplied by the fit's `change`.
        log_miss: Predicts the logarithm of the absolute error of `gain`, the expected miss.
        misses: The quantiles at `QUANTILE_LEVELS` of (true gain - forecast) / expected miss.
    """

    limits: dict[str, list[float]]
    gain: LinearModel
    log_miss: LinearModel
    misses: list[float]

    def predict(self, inputs: pd.DataFrame, methods: pd.Series) -> pd.DataFrame:
        """Return the columns that `Rule.forecast` describes, for each row of `rule_inputs`."""
        lowest, highest = pd.DataFrame(self.limits)[inputs.columns].to_numpy()
        inputs = inputs.clip(lowest, highest, axis=1)
        terms = gain_terms(inputs)
        gain = self.gain.predict(terms, methods, terms.change)
        expected_miss = np.exp(self.log_miss.predict(miss_terms(inputs), methods))
        low_miss, high_miss = np.interp(INTERVAL_LEVELS, QUANTILE_LEVELS, self.misses)
        chance_of_loss = np.interp(-gain / expected_miss, self.misses, QUANTILE_LEVELS)
        columns = {
            "forecast": gain,
            "low": gain + low_miss * expected_miss,
            "high": gain + high_miss * expected_miss,
            "chance": 1 - chance_of_loss,
        }
        return pd.DataFrame(columns).clip(-1, 1)


def model_name(anchor: str, metric: str, signals: tuple[str, ...]) -> str:
    """Return the key in `Rule.models` of the model that uses these signals."""
    name = f"{metric} over {anchor}"
    if not signals:
        return f"{name}, from the settings"
    return name if "judge" in signals else f"{name}, without the judge"


@dataclass(frozen=True)
class Rule:
    """The whole forecast.

    Attributes:
        models: A model for each anchor and metric, with and without the judge, by `model_name`.
        track_records: For each metric, how well the forecast did on sources that it had not seen.
        uses_signals: False for a rule that knows only the method, the labels and the classes.
    """

    models: dict[str, GainModel]
    track_records: dict[str, Any]
    uses_signals: bool = True

    @classmethod
    def load(cls, path: str | Path = RULE_FILE) -> Self:
        """Return the rule that is saved in a file, by default the shipped one."""
        saved = json.loads(Path(path).read_text(encoding="utf-8"))
        models = {
            name: GainModel(
                limits=model["limits"],
                gain=LinearModel(**model["gain"]),
                log_miss=LinearModel(**model["log_miss"]),
                misses=model["misses"],
            )
            for name, model in saved["models"].items()
        }
        return cls(models, saved["track_records"], saved["uses_signals"])

    def save(self, path: str | Path) -> None:
        """Write the rule to a JSON file, with its numbers rounded."""
        rounded = json.loads(
            json.dumps(asdict(self)), parse_float=lambda text: round(float(text), SAVED_DECIMALS)
        )
        Path(path).write_text(json.dumps(rounded, indent=1) + "\n", encoding="utf-8")

    def training_range(self, count: str) -> list[int]:
        """Return the fewest and the most "labels_per_class" or "classes" in the training data."""
        any_model = next(iter(self.models.values()))
        return [round(np.exp(limit)) for limit in any_model.limits[f"log_{count}"]]

    def forecast(self, fits: pd.DataFrame, anchor: str, metric: str) -> pd.DataFrame:
        """Return each fit's expected gain in `metric` over `anchor`.

        Args:
            fits: A row for each fit, with its `algorithm`, `split`, `learner`, `labelled`,
                `n_classes`, and its signals under their stored names.

        Returns:
            A table with the index of `fits` and four columns: the `forecast`, its 80% interval from
            `low` to `high`, and the `chance` that the gain is positive. They are NaN for a fit
            without `change`: its signals are of version 1, which had another judge.
        """
        forecasts = []
        for signals, group in group_by_signals(fits, signals=self.uses_signals).items():
            model = self.models[model_name(anchor, metric, signals)]
            inputs = rule_inputs(group, anchor, metric, signals)
            forecasts.append(model.predict(inputs, method_keys(group)))
        table = pd.concat(forecasts).reindex(fits.index)
        if not self.uses_signals:
            return table
        return table.where(select_signals(fits, anchor, metric).change.notna(), axis=0)
