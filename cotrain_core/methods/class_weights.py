"""A spec names classes, and a learner sees their places among the corpus's."""

from collections.abc import Mapping
from typing import Any

from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.labels import identity
from cotrain_core.features.corpus import Corpus


def by_place(entry: Any, corpus: Corpus) -> Any:
    """An entry of a grid, with the names in every `class_weight` replaced."""
    if not isinstance(entry, Mapping):
        return entry
    places = {identity(name): place for place, name in enumerate(corpus.classes)}

    def place(name: Any) -> str:
        if identity(name) not in places:
            way_out = suggestion(str(name), corpus.classes)
            raise InputError(f'class_weight: "{corpus.name}" has no class "{name}". {way_out}')
        return str(places[identity(name)])

    return {
        key: {place(name): weight for name, weight in own.items()}
        if key.endswith("class_weight") and isinstance(own, Mapping)
        else by_place(own, corpus)
        for key, own in entry.items()
    }
