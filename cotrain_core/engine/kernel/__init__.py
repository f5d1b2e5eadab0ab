"""Compiled code: the teaching loop for the built-in learners, and the counting behind measures."""
