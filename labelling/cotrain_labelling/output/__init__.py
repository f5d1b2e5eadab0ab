"""Writes a user's table with the predicted labels, and loses nothing of theirs."""
