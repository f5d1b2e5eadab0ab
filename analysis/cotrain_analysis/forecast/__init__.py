"""The advisor: a small rule, fitted by the study, from label-free signals to an expected gain."""
