"""What lies behind `init`, `advise` and `label`."""
