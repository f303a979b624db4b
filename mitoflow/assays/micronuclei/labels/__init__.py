"""Labelled fields, in the layouts of public datasets and of labelling tools."""
