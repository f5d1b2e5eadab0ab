"""From a spec and its corpora to fits: methods, partitions, baselines, ids and order."""
