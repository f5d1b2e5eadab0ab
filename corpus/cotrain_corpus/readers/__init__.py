"""Readers of users' files. Each returns a `Table`, or `RawData` if its format has no columns.

Start with `formats.py`: it has the table of formats, and `read`, which takes a source through these
steps.

1. `files.py` loads the bytes behind each path, from folders and archives too.
2. `layouts.py` tells the data from the files that only lie beside it.
3. The format's reader, such as `delimited.py` or `arff.py`, parses the data.

Data that is already in memory goes to `frames.py` or `matrices.py` instead.
"""
