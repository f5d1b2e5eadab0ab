"""Classes that may be none: another one mistyped, a mark for no label, or several labels in one."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from cotrain_core.common.errors import Question
from cotrain_core.common.labels import class_key, unify
from cotrain_core.common.values import toml
from cotrain_corpus.dataset import Dataset

MARKS = {"?", "??", "???", "-", "--", "unlabelled", "unlabeled", "unsup", "n/a", "null", "nan"}
# These are often real classes, so they are doubted only where they stand for the blanks, or are stray.
POSSIBLE_MARKS = {"na", "<na>", "unknown", "tbd", "todo", "skip", "unsure", "not sure", "x"}
FEW_LABELS, SMALL_SHARE = 10, 0.05


def with_aliases(labels: Sequence[str | None], aliases: Mapping[str, str]) -> Sequence[str | None]:
    """Return the labels with each alias replaced by the class that it stands for."""
    if not aliases:
        return labels
    meant = {class_key(alias): name for alias, name in aliases.items()}
    return unify([meant.get(class_key(label), label) for label in labels])


def check_classes(labels: Sequence[str | None], dataset: Dataset) -> None:
    """Raise a Question about the first doubtful class that the data set's keys do not settle."""
    if dataset.classes:
        return
    sizes = Counter(label for label in labels if label is not None)
    settled = set(map(class_key, dataset.aliases))
    for doubt, names in (
        *_marks(sizes, None in labels, dataset),
        *_several_labels(sizes, dataset),
        *_mistyped(sizes, dataset),
    ):
        if settled.isdisjoint(map(class_key, names)):
            raise doubt


def question(prompt: str, choices: Mapping[str, Mapping[str, Any]]) -> Question:
    """Return a question whose message has the flag for each answer."""
    lines = [
        f"  --set {shlex.quote(f'{key}={toml(value)}')}   {answer}"
        for answer, keys in choices.items()
        for key, value in keys.items()
    ]
    head = f"{prompt} Mend the file, or give one of these keys, as a flag or in the spec:"
    return Question("\n".join([head, *lines]), prompt, choices)


def _as_own_class(names: Sequence[str], dataset: Dataset) -> dict[str, Any]:
    return {"aliases": dataset.aliases | {name: name for name in names}}


def _marks(
    sizes: Counter[str], has_blanks: bool, dataset: Dataset
) -> Iterator[tuple[Question, list[str]]]:
    if dataset.unlabelled_mark == []:
        return
    for name, size in sizes.items():
        is_na = class_key(name) in ("na", "<na>")  # as R and pandas write a blank
        stands_for_blanks = not has_blanks and (is_na or size == max(sizes.values()))
        is_stray = size == 1 and max(sizes.values()) >= FEW_LABELS / 2
        if class_key(name) in MARKS or (
            class_key(name) in POSSIBLE_MARKS and (stands_for_blanks or is_stray)
        ):
            if name == "-" and "+" in sizes:
                continue
            choices = {
                "it means no label": {"unlabelled_mark": [*(dataset.unlabelled_mark or ()), name]},
                "it is a class": _as_own_class([name], dataset),
            }
            yield question(f'is "{name}" ({size:,} rows) a class?', choices), [name]


def _several_labels(sizes: Counter[str], dataset: Dataset) -> Iterator[tuple[Question, list[str]]]:
    """A CSV file holds several labels joined by a mark."""
    keys, joined = set(map(class_key, sizes)), []
    for name in sizes:
        pieces = set(
            map(
                class_key, re.split(r"[#|,;]" if sizes[name] > 1 else r"[#|,;/+&]| or | and ", name)
            )
        ) - {""}
        is_a_number = re.fullmatch(r"[-+\d.,]+", name)
        if (
            len(pieces) > 1
            and not is_a_number
            and (pieces <= keys or ("#" in name and pieces & keys))
        ):
            joined.append(name)
    if joined:
        choices = {
            "such rows are unlabelled": {
                "unlabelled_mark": [*(dataset.unlabelled_mark or ()), *joined]
            },
            "each is a class of its own": _as_own_class(joined, dataset),
        }
        yield (
            question(
                f'"{joined[0][:60]}" looks like several labels, and a row can have one.', choices
            ),
            joined,
        )


def _mistyped(sizes: Counter[str], dataset: Dataset) -> Iterator[tuple[Question, list[str]]]:
    """All such pairs make one question, so that one answer settles them."""
    keys = {name: class_key(name) for name in sizes}
    meant: dict[str, str] = {}
    bare = {name: _without_accents_and_joints(key) for name, key in keys.items()}
    settled = set(map(class_key, dataset.aliases))
    for (common, n_common), (rare, n_rare) in combinations(sizes.most_common(), 2):
        is_rare = n_rare == 1 or (
            2 * n_rare <= n_common and n_rare < max(FEW_LABELS, SMALL_SHARE * n_common)
        )
        is_alike = bare[rare] == bare[common] != "" or (
            is_rare and _is_one_slip(keys[rare], keys[common])
        )
        is_alike |= n_rare == 1 and _is_shortened(keys[rare], keys[common])
        if is_alike and keys[rare] not in settled and _numbers(rare) == _numbers(common):
            meant.setdefault(rare, meant.get(common, common))
    if meant:
        pairs = (
            f'"{rare}" ({sizes[rare]:,}) for "{name}" ({sizes[name]:,})'
            for rare, name in meant.items()
        )
        choices = {
            "it is mistyped": {"aliases": dataset.aliases | meant},
            "it is a class of its own": _as_own_class(list(meant), dataset),
        }
        yield question(f"is a class mistyped: {', '.join(pairs)}?", choices), list(meant)


def _numbers(name: str) -> list[str]:
    return re.findall(r"(?:(?<!\w)-)?\d+", class_key(name))


def _without_accents_and_joints(key: str) -> str:
    return re.sub(
        r"[\u0300-\u036f_.,;:?!()'\"’ ]|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFD", key)
    )


def _is_shortened(short: str, full: str) -> bool:
    """Return True if `short` is `full` without two of its inner letters."""
    if not len(full) - 2 == len(short) > 3 or short[0] + short[-1] != full[0] + full[-1]:
        return False
    letters = iter(full)
    return all(letter in letters for letter in short)


def _is_one_slip(one: str, other: str) -> bool:
    """Return True if one letter is missing, added or wrong, or two are swapped, inside a word."""
    if abs(len(one) - len(other)) > 1:
        return False
    start = next(
        (n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]),
        min(len(one), len(other)),
    )
    rest, its_rest = one[start:], other[start:]
    is_a_slip = (
        rest[1:] in (its_rest, its_rest[1:])
        or rest == its_rest[1:]
        or (rest[:2] == its_rest[1::-1] and rest[2:] == its_rest[2:])
    )
    if not is_a_slip:
        return False
    # "type a" and "type b" differ in a whole word.
    word = next((w[0] for w in re.finditer(r"[^\W_]+", other) if w.start() <= start <= w.end()), "")
    return len(word) > 2
