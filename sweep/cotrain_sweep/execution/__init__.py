"""Runs a plan's fits in batches, and hands their rows to the store."""
