"""The data that an algorithm works on: the corpus, its features, and the task of one fit."""
