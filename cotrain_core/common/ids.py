"""Ids. Each is a hash of content, so it is the same on every machine and in any order of work."""

import hashlib
import json
from typing import Any


def canonical_json(value: Any) -> str:
    """Return a value as JSON in one fixed spelling, so that equal values hash alike."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(text: str) -> str:
    """Return a hash of the text, as 16 hexadecimal digits."""
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
