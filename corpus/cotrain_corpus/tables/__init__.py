"""Turns a table, as the readers give it, into labels and views.

`table.py` defines the table, and `columns.py` picks the labels and views from it. Where the keys do
not name the columns, `label_column.py` and `column_roles.py` guess them.

Here a `column` is an index into `Table.columns`, `cells` are its contents, and a `reference` is what
a spec calls it: its name, or its number from 1.
"""
