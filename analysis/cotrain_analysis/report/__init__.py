"""The report: one HTML file, and the same content as JSON."""
