"""The method of Shkolyar et al.: LeNet on binary patches."""
