"""The compiled parts of ranks and of statistics of two variables."""
