"""Statistics of the neighbourhood of each point, and of blocks."""
