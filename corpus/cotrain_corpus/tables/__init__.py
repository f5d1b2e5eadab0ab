"""From a table's cells to labels and views."""
