"""The methods of co-training: learners, splits, algorithms and collaborative ability (CA).

Throughout the package, L is the labelled set and U the pool of unlabelled rows. A *member* is one
of the classifiers that an algorithm trains, and *scores* are an array with a row for each example
and a column for each class. A shape is written by its axes, as in [row, class].

Start with `algorithms/teaching_plan.py`, which holds the loop of co-training, and `measures/ca.py`,
which holds the formula of CA. The package takes arrays and returns arrays, and reads no data files.
"""
