"""From the names and settings that a user gives to a task that an algorithm can run.

1. `components.py` resolves names to algorithms, learners and splits, the user's own included.
2. `method.py` joins them, with a value for each of the `axes.py`, into a method for one corpus.
3. `task_builder.py` turns a method and a partition of the corpus's rows into a task.
"""
