"""Model folders, and running them without torch."""
