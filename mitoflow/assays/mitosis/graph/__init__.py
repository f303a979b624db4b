"""The default method: a network for single frames, which the graph of stages puts in order."""
