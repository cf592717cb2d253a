"""One declaration for each statistic: its parameters, results and formula."""
