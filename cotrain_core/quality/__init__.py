"""Measures of how good a split's views are, and of how far they depend on each other.

`members.py` trains a classifier on each view, and `kernels.py` describes a view's rows without any
label. From those, `estimates.py` computes the measures that need only L and U. Only `truth.py` is
given hidden labels. `docs/measures.md` describes the measures for users.
"""
