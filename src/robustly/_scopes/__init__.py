"""What a statistic is taken over: slices along axes, groups, or windows."""
