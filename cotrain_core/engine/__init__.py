"""Runs an algorithm and measures it: the general loop, and its compiled twin."""
