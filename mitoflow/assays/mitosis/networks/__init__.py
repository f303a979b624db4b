"""The default network, and the three of Jose et al."""
