"""Translates `class_weight`: a spec names the classes, but a learner knows them by their numbers."""

from collections.abc import Mapping
from typing import Any

from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.labels import normalised
from cotrain_core.features.corpus import Corpus


def with_class_numbers(entry: Any, corpus: Corpus) -> Any:
    """Return an entry of a grid, with the classes in every `class_weight` replaced by their numbers.

    The numbers are written as text, since parameters travel as JSON. `with_integer_classes` undoes
    that when the learner is built.
    """
    if not isinstance(entry, Mapping):
        return entry
    return {
        key: _numbered(value, corpus)
        if _is_class_weight(key, value)
        else with_class_numbers(value, corpus)
        for key, value in entry.items()
    }


def with_integer_classes(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return a learner's parameters, with the class numbers in every `class_weight` as integers."""
    converted = dict(parameters)
    for key, value in parameters.items():
        if _is_class_weight(key, value):
            converted[key] = {
                int(label) if str(label).isdecimal() else label: weight
                for label, weight in value.items()
            }
    return converted


def _is_class_weight(key: str, value: Any) -> bool:
    """Return True for a table of weights, which in a pipeline has a key like `svc__class_weight`."""
    return key.endswith("class_weight") and isinstance(value, Mapping)


def _numbered(weights: Mapping[Any, Any], corpus: Corpus) -> dict[str, Any]:
    numbers = {normalised(name): number for number, name in enumerate(corpus.classes)}
    numbered = {}
    for name, weight in weights.items():
        if normalised(name) not in numbers:
            way_out = suggestion(str(name), corpus.classes)
            raise InputError(f'class_weight: "{corpus.name}" has no class "{name}". {way_out}')
        numbered[str(numbers[normalised(name)])] = weight
    return numbered
