"""Errors that the user can put right."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""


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
        raise type(error)(f"{place}: {error}") from None


def suggestion(word: str, valid: Iterable[str]) -> str:
    names = list(valid)
    if nearest := difflib.get_close_matches(word.casefold(), names, n=1, cutoff=0.5):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
