"""What an algorithm is given: typed views of the rows, and the task."""
