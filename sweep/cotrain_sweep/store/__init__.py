"""The result store: a folder of plain Parquet tables, to which rows are added a batch at a time.

The store stays correct wherever its writer is killed, because of four rules:

1. A file appears whole or not at all (`Folder.write`).
2. A batch's rows form a *part*: a file of the same name in each table. Its `runs` file is written
   last and holds the checksums of the others, so the arrival of that file commits the part.
3. A part is never edited. A new part names the parts that it replaces, and they stop counting at
   the moment it is committed. Only then are they deleted.
4. The manifest is only an index. Whatever it lacks is read from the parts and the provenance.

`survey` finds out which parts count, `Results` reads them, and `Writer`, under the lock, adds to them.
"""
