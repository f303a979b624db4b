"""The path from images to tables that both methods share."""
