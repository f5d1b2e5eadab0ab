"""The result store: plain Parquet data sets, written a batch at a time."""
