"""Checking results by eye: a folder opened for review, its audit, and the local server."""
