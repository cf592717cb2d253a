"""Location and covariance of many variables, resistant to outlying rows."""

from ._core.diagnostics import ExactFitWarning
from ._core.types import Container, Number, RowPolicy, Seed
from ._covariance.mcd import MCD, fit_mcd

__all__ = ["ExactFitWarning", "MCD", "mcd"]


def mcd(
    X: Container,
    *,
    support_fraction: Number | None = None,
    rng: Seed = None,
    nan_policy: RowPolicy = "raise",
) -> MCD:
    """The minimum covariance determinant estimate, reweighted and corrected as in R's robustbase.

    It finds the h rows whose covariance has the least determinant, then takes the mean and
    covariance of all rows within their 0.975 chi-square quantile.

    Parameters
    ----------
    X
        A row for each observation; a vector is one column.
    support_fraction
        h / n, from 0.5 to 1. The default and least h, (n + p + 1) // 2, resists most outliers.
    rng, nan_policy
        As in `regress`. A dropped row has a distance of NaN, and is not flagged.

    Returns
    -------
    MCD
        The location and covariance, labelled by column, and each row's distance and flag.

    References
    ----------
    Rousseeuw and Van Driessen (1999), "A fast algorithm for the minimum covariance determinant
    estimator".

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(200, 2))
    >>> points[:40] += 9
    >>> print(rb.mcd(points).mask[:40].all())
    True
    """
    return fit_mcd(X, support_fraction, rng, nan_policy)
