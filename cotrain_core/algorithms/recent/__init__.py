"""The semi-supervised methods that are in use with embeddings, a file for each."""
