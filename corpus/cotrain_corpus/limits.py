"""The most that a data set may hold. `docs/your-data.md` states the same."""

MAX_BYTES = 2 * 2**30  # of a file, and of all that a source unpacks to
MAX_FILES = 2_000_000
MAX_FIELD_CHARACTERS = 16_000_000
MAX_CLASSES = 1000
MAX_FEATURES = 10_000_000
