"""Signals that foretell a fit's gain from L and U alone. Nothing here is handed a hidden label."""

VERSION = 1  # stored with every signal: raise it when their values change
