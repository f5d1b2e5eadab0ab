"""Semi-supervised methods that are in use with embeddings, with a file for each."""
