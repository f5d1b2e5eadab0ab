"""The science of co-training: learners, splits, algorithms and CA. Arrays in, arrays out."""
