"""The algorithm behind `label`, and what tells how far to trust a fit and what to label next."""
