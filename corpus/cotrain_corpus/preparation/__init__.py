"""From raw data to a corpus: word counts, embeddings and scaled numbers. See `corpus_builder`."""
