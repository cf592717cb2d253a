"""Statistics of groups of rows, and of bins of time."""
