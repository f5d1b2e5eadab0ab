"""From a spec to stored results: data sets, the plan, fits and the store."""
