"""The algorithms as scikit-learn classifiers."""
