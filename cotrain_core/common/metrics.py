"""The metrics by which a classifier is judged."""

# Each metric's name in columns and flags, and its name in a sentence
METRICS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "macro_f1": "macro-F1"}
