"""The level and noise of an image's background."""
