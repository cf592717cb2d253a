"""One declaration for each statistic: its formula, its arguments, and its method on scopes."""
