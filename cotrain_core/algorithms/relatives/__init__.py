"""Classic relatives of co-training, with a file for each."""
