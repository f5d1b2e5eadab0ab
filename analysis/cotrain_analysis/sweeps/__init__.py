"""Stored runs in the shapes that the analyses start from."""
