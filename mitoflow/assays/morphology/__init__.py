"""Phenotypes from the size, shape and intensity of cells in phase contrast."""
