"""Collinear columns and singular covariances, which scikit-learn's pipelines must get past."""

import numpy as np

from .design import Design


def independent_columns(X: np.ndarray, intercept: bool) -> list[int]:
    columns = list(range(X.shape[1]))
    while (columns or intercept) and (
        flat := Design(X[:, columns], intercept).whiten()
    ) is not None:
        del columns[flat - intercept]
    return columns


def has_spare_row(X: np.ndarray, y: np.ndarray, used: np.ndarray, unknowns: int) -> bool:
    """Whether distinct rows outnumber the unknowns. The first few rows usually settle it."""
    distinct = set()
    for row in np.flatnonzero(used):
        distinct.add((*X[row].tolist(), y[row]))
        if len(distinct) > unknowns:
            return True
    return False


def squared_distances(X: np.ndarray, location: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Mahalanobis', which are huge off the hyperplane of a singular covariance."""
    units = np.sqrt(covariance.diagonal())
    units = np.where(units > 0, units, np.maximum(abs(location), 1e-100))
    variances, axes = np.linalg.eigh(covariance / np.outer(units, units))
    return (((X - location) / units @ axes) ** 2 / np.maximum(variances, 1e-15)).sum(axis=1)
