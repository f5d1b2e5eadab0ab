"""From a [[dataset]] block to a corpus: readers, column roles, text preparation and built-in data."""
