"""From files and sheets to sources, with their axes, channels and design."""
