"""Stored runs, reshaped into the tables that the analyses start from. `Sweep` is the entry point."""
