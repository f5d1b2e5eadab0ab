"""The most that a data set may hold. `docs/file-formats.md` states the same limits."""

MAX_BYTES = 2 * 2**30  # of one file, and of all that a source unpacks to
MAX_FILES = 2_000_000  # in one source
MAX_FIELD_CHARACTERS = 16_000_000  # in one field of a delimited file
MAX_EMPTY_COLUMNS = 100  # in a row, before a filled one
MAX_CLASSES = 1000
MAX_FEATURES = 10_000_000  # in one matrix
