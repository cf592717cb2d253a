"""Scores, outliers and clipping, which give a result for each point."""
