"""Running over many fields: finding them, choosing channels, and keeping the results safe."""
