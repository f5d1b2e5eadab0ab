"""Errors that the user can put right."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""


class Question(InputError):
    """The input can be understood in several ways. In a terminal, the user is asked to choose."""

    def __init__(
        self, message: str, prompt: str = "", choices: Mapping[str, Mapping[str, Any]] | None = None
    ) -> None:
        """`choices` has the keys of a [[dataset]] block for each answer, by its description."""
        super().__init__(message)
        self.prompt, self.choices = prompt, choices or {}


class NoAnswer(InputError):
    """A remote store is silent. Its client goes on trying, and would hold up the end of the process."""


class StoreError(RuntimeError):
    """Results could not be written. All that was committed before is kept."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise error from None


def suggestion(word: str, valid: Iterable[str]) -> str:
    names = list(valid)
    if nearest := difflib.get_close_matches(word.casefold(), names, n=1, cutoff=0.5):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
