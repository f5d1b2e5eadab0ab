"""Errors that the user can put right."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

MAX_NAMES_LISTED = 30


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""


class Question(InputError):
    """The input can be understood in several ways. In a terminal, the user is asked to choose.

    Args:
        message: The error, for when nobody can be asked. It names the key that settles the question.
        prompt: The question.
        choices: For each answer's description, the keys of a [[dataset]] block that it stands for.
    """

    def __init__(
        self, message: str, prompt: str = "", choices: Mapping[str, Mapping[str, Any]] | None = None
    ) -> None:
        super().__init__(message)
        self.prompt = prompt
        self.choices = choices or {}


class StoreTimeout(InputError):
    """A remote store did not answer in time. Its client may still be trying in the background."""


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
    """Return a sentence that offers the valid name nearest to `word`, or else lists them."""
    names = list(valid)
    if nearest := difflib.get_close_matches(word.casefold(), names, n=1, cutoff=0.5):
        return f'Did you mean "{nearest[0]}"?'
    if len(names) > MAX_NAMES_LISTED:
        names[MAX_NAMES_LISTED:] = ["..."]
    return f"Choose from: {', '.join(names)}."
