"""The relatives of co-training, a file for each."""
