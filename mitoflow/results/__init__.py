"""A results folder: its records, the decisions on them, and whole writes."""
