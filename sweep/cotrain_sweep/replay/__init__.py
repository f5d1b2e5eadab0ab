"""Runs one stored run again to show which rows it picked. This is what `cotrain explain` does."""
