"""A learner for each view."""

from collections.abc import Mapping, Sequence
from typing import Any

from cotrain_core.common import values
from cotrain_core.common.errors import InputError, located, suggestion
from cotrain_core.common.ids import canonical
from cotrain_core.common.labels import identity
from cotrain_core.features.corpus import Corpus
from cotrain_core.learners.base import Learner
from cotrain_core.methods import defaults
from cotrain_core.methods.components import Named, as_parameter, resolve

KEY = "by_view"


def resolve_learner(entry: Any, folder: str) -> Named[Learner] | dict[str, Named[Learner]]:
    """One learner for all, or learners by the names of views."""
    if not isinstance(entry, Mapping) or KEY not in entry:
        return resolve(Learner, entry, folder)
    if len(entry) > 1 or not isinstance(entry[KEY], Mapping) or not entry[KEY]:
        raise values.expected('{ by_view = { words = "multinomial-nb", ... } } by itself', entry)
    with located(KEY):
        return {
            view: resolve(Learner, values.name_or_table(own), folder)
            for view, own in entry[KEY].items()
        }


def learner_for(entry: Any, corpus: Corpus, views: Sequence[int]) -> Named[Learner]:
    """`entry` is what `resolve_learner` gave, or None. A view that it leaves out gets its default."""
    if isinstance(entry, Named):
        return entry
    given = {view_number(name, corpus, "learner"): own for name, own in (entry or {}).items()}
    each = [given.get(v) or resolve(Learner, defaults.learner_for(corpus, v)) for v in views]
    if len(set(each)) == 1:
        return each[0]
    learners = {corpus.view_names[view]: own for view, own in zip(views, each, strict=True)}
    return Named(
        each[0].kind,
        name="+".join(own.name for own in each),
        params=canonical({KEY: {name: as_parameter(own) for name, own in learners.items()}}),
        identity=canonical([KEY, [own.identity for own in each]]),
        version=1,
        learners=learners,
    )


def is_by_view(learner: Named[Learner]) -> bool:
    return learner.identity.startswith(f'["{KEY}"')


def view_number(name: str, corpus: Corpus, axis: str) -> int:
    names = list(map(identity, corpus.view_names))
    if identity(name) not in names:
        raise InputError(
            f'grid.{axis}: "{corpus.name}" has no view "{name}". {suggestion(name, names)}'
        )
    return names.index(identity(name))
