"""Public datasets, manifests, their splits, and the expectations they must meet."""
