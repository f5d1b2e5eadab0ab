"""The analyses, each a tidy table with intervals."""
