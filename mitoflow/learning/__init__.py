"""The one training loop, with its devices, optimisers, checkpoints and export. Plain torch."""
