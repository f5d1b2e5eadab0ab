"""Signals that forecast what a method will gain from U. Nothing here sees a hidden label.

`forecaster.py` runs the fits, `probe.py` keeps their predictions, and `signals.py` defines the
signals. `docs/forecast.md` describes them for users.
"""

VERSION = 1  # stored with every signal: raise it when their values change
