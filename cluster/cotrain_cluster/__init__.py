"""Sweeps on Ray, local or on a cluster. Nothing else in cotrain imports Ray."""
