"""Regression, Theil-Sen lines and the minimum covariance determinant."""
