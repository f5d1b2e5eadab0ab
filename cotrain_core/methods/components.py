"""Finds the algorithm, learner, split or measure that a spec names, and checks its parameters."""

import dataclasses
import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.common.errors import InputError, suggestion
from cotrain_core.common.ids import canonical, digest
from cotrain_core.common.values import name_or_table
from cotrain_core.component import Component
from cotrain_core.learners import LEARNERS
from cotrain_core.learners.base import Learner
from cotrain_core.learners.parameters import described, parameters
from cotrain_core.measures import MEASURES
from cotrain_core.measures.base import SETS, Measure
from cotrain_core.methods.axes import SOURCE_DIGEST
from cotrain_core.methods.user_code import import_attribute, source_digests
from cotrain_core.splits import SPLITS
from cotrain_core.splits.base import Split

C = TypeVar("C", bound=Component)
BUILT_IN: dict[type, Mapping[str, type]] = {
    Algorithm: ALGORITHMS,
    Learner: LEARNERS,
    Split: SPLITS,
    Measure: MEASURES,
}


@dataclass(frozen=True)
class Named(Generic[C]):
    """A component by name. Unlike the component itself, it can be hashed, stored and sent."""

    kind: type[C]
    name: str
    params: str  # canonical JSON, defaults included
    identity: str  # what ids hash
    version: int
    given: str = field(default="{}", compare=False)  # the parameters that it is built from
    folder: str = field(default="", compare=False)  # where the user's modules are
    learners: "Mapping[str, Named[Learner]]" = field(default_factory=dict, compare=False)
    modules: Mapping[str, str] = field(default_factory=dict, compare=False)  # the user's, hashed

    @property
    def source_digests(self) -> dict[str, str]:
        """By name, the hash of the source of each component of the user's in this one."""
        found = {self.name: digest(canonical(self.modules))} if self.modules else {}
        for learner in self.learners.values():
            found |= learner.source_digests
        return found

    @property
    def component(self) -> C:
        built: C = _build(self)
        return built


@cache
def _build(named: Named[Any]) -> Any:
    now, component = _construct(named.kind, named.name, json.loads(named.given), named.folder)
    for part, planned in zip(
        (now, *now.learners.values()), (named, *named.learners.values()), strict=True
    ):
        for module in part.modules.keys() & planned.modules.keys() - {"__main__"}:
            if part.modules[module] != planned.modules[module]:
                raise InputError(
                    f'the module "{module}" was edited during the sweep. Run it again.'
                )
    return component


def resolve(kind: type[Any], entry: str | Mapping[str, Any], folder: str = "") -> Named[Any]:
    """`entry` is a name, or a table with `name` and parameters."""
    params = {"name": entry} if isinstance(entry, str) else dict(entry)
    name = params.pop("name", None)
    if not isinstance(name, str):
        raise InputError(
            f'a table needs a name, as in {{ name = "{next(iter(BUILT_IN[kind]))}" }}.'
        )
    name = name.strip() if ":" in name else name.strip().casefold()
    return _construct(kind, name, params, folder)[0]


def _construct(
    kind: type[Any], name: str, given: dict[str, Any], folder: str
) -> tuple[Named[Any], Any]:
    """Return the component's `Named`, which covers the source of a user's own, and the component."""
    named, component = _from_parameters(kind, name, given, folder)
    if ":" not in name or not (modules := source_digests(name)):
        return named, component
    named = dataclasses.replace(named, modules=modules)
    source = named.source_digests[name]
    params = canonical(json.loads(named.params) | {SOURCE_DIGEST: source})
    return dataclasses.replace(named, params=params, identity=named.identity + source), component


def _from_parameters(
    kind: type[Any], name: str, given: dict[str, Any], folder: str
) -> tuple[Named[Any], Any]:
    word = kind.__name__.lower()
    cls = import_attribute(name, folder) if ":" in name else BUILT_IN[kind].get(name)
    if cls is None:
        raise InputError(f'there is no {word} "{name}". {suggestion(name, BUILT_IN[kind])}')
    if not (isinstance(cls, type) and issubclass(cls, kind)):
        if kind is Learner:
            return _scikit_learner(name, cls, given, folder)
        raise InputError(f'"{name}" must be a subclass of cotrain.{kind.__name__}.')
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    defaults = {parameter.name: parameter.default for parameter in fields}
    for key in given.keys() - defaults.keys():
        way_out = suggestion(key, defaults) if defaults else "It takes none."
        raise InputError(f'"{name}" has no parameter "{key}". {way_out}')
    if issubclass(cls, Measure) and not set(cls.measured_on) <= set(SETS):
        raise InputError(f'"{name}": measured_on must be a tuple of {", ".join(SETS)}.')
    try:
        hints = get_type_hints(cls)
        values = {key: _checked(key, hints[key], value) for key, value in given.items()}
        learners = {  # a parameter that is itself a learner is named as on the `learner` axis
            key: resolve(Learner, values.get(key) or _entry_for(key, default), folder)
            for key, default in defaults.items()
            if hints[key] is Learner
        }
        component = cls(**values | {key: named.component for key, named in learners.items()})
        values = {key: getattr(component, key) for key in defaults}
        # Our own defaults change only with a version. A user's may be edited at any time.
        hashed = {
            key: value for key, value in values.items() if ":" in name or value != defaults[key]
        }
        for key, named in learners.items():
            values[key], hashed[key] = as_parameter(named), named.identity
        identity = canonical([name, component.version, described(hashed)])
        params = canonical(described(values))
        named = Named(
            kind, name, params, identity, component.version, canonical(given), folder, learners
        )
        return named, component
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f'"{name}": {error}.') from None


def as_parameter(named: Named[Any]) -> dict[str, Any]:
    """With the version of a user's own, so that the stored columns tell its versions apart."""
    version = {"version": named.version} if ":" in named.name and named.version > 1 else {}
    return {"name": named.name, **json.loads(named.params), **version}


def _entry_for(key: str, default: object) -> dict[str, Any]:
    """A default learner, as a spec would name it."""
    if not isinstance(default, Learner):
        raise ValueError(f"{key} needs a learner")
    cls = type(default)
    names = {built_in: name for name, built_in in LEARNERS.items()}
    return {"name": names.get(cls, f"{cls.__module__}:{cls.__qualname__}"), **vars(default)}


def _scikit_learner(
    name: str, found: Any, given: dict[str, Any], folder: str
) -> tuple[Named[Any], Any]:
    """`found` is a classifier, its class, or a function that makes one."""
    from sklearn.base import clone

    from cotrain_core.learners.scikit import ScikitLearner

    try:
        own = {key: _with_numbered_classes(key, value) for key, value in given.items()}
        estimator = found(**own) if callable(found) else clone(found).set_params(**own)
        learner = ScikitLearner(estimator)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()  # or every fit would find the same fault
        known = inspect.signature(found).parameters if callable(found) else {}
        if isinstance(found, type) and found.__module__.startswith("sklearn."):
            params = {k: v for k, v in given.items() if k not in known or v != known[k].default}
        else:  # what the user's module sets counts as much as what the spec does
            defaults = {k: p.default for k, p in known.items() if p.default is not p.empty}
            params = described(defaults | given) | parameters(estimator)
            params["class"] = type(estimator).__qualname__
        identity = canonical([name, learner.version, params])
    except (TypeError, ValueError) as error:
        raise InputError(f'"{name}": {str(error).rstrip(".")}.') from None
    return Named(
        Learner, name, canonical(params), identity, learner.version, canonical(given), folder
    ), learner


def _with_numbered_classes(key: str, value: Any) -> Any:
    """JSON has made text of the places by which the plan names classes."""
    if not (key.endswith("class_weight") and isinstance(value, Mapping)):
        return value
    return {int(name) if str(name).isdecimal() else name: own for name, own in value.items()}


def _checked(key: str, hint: Any, value: Any) -> Any:
    if hint is Learner:
        return name_or_table(value)
    try:
        return TypeAdapter(hint).validate_json(canonical(value), strict=True)
    except ValidationError as error:
        raise ValueError(f"{key} = {value!r}: {error.errors()[0]['msg'].lower()}") from None
