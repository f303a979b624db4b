"""The default: a network that follows each bright spot through nine frames."""
