"""Where the level of a series shifts."""

from ._changepoints import changepoints as _changepoints
from ._changepoints.changepoints import Changepoints
from ._core.types import Container, Integer, Number

__all__ = ["Changepoints", "changepoints"]


def changepoints(
    x: Container, *, false_alarm_rate: Number = 0.01, min_size: Integer = 5
) -> Changepoints:
    """Shifts of level in one series, unmoved by spikes, autocorrelation and changes of noise.

    A series with a time index is read in the order of time, and any other in the order of its rows.
    NaN is skipped, as is a row with no date. A steady drift is reported as a staircase. The result
    is the same each time.

    Parameters
    ----------
    false_alarm_rate
        The chance of any report on a series with no shift. Where the noise is independent and the
        series short, it is well below this, since an autocorrelation of 0.3 is allowed for.
    min_size
        The fewest values in a level. A shorter excursion counts as spikes.

    Returns
    -------
    Changepoints
        Where each new level begins, and the median of each.

    References
    ----------
    Maidstone, Hocking, Rigaill and Fearnhead (2017), "On optimal multiple changepoint algorithms
    for large data".

    Examples
    --------
    >>> found = rb.changepoints([5, 6, 5, 4, 99, 5, 6, 5, 4, 20, 21, 19, 20, 22, 20, 19, 21])
    >>> print(found.positions, found.levels)
    [9] [ 5. 20.]
    """
    return _changepoints.changepoints(x, false_alarm_rate, min_size)
