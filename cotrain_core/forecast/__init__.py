"""Signals that forecast what a method will gain from U. Nothing here sees a hidden label.

`forecaster.py` runs the fits, `probe.py` keeps their predictions, `judge.py` guesses the labels of U,
and `signals.py` defines the signals. `docs/forecast.md` describes them for users.
"""

VERSION = 2  # stored with every signal: raise it when their values change
