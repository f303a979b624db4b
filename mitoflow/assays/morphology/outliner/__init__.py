"""The default way to outline cells: a small U-Net that ships with the package."""
