"""Simulated cultures under many microscopes, which teach a network more than one movie can."""
