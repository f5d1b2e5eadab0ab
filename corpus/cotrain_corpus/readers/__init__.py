"""Readers of users' files. Each gives a `Table`, or `RawData` where a format has no columns."""
