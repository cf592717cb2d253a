"""The methods of groups and blocks that take weights, which a window's do not."""

from .._engine.types import Container, Integer, NanPolicy, Number, QuantileMethod, Scale
from .._scopes.base import Results, method
from . import clipping, moments, order
from . import scale as scales
from .clipping import Center, Sigma, SigmaClip, Spread
from .methods import Methods
from .scale import MedianMad


class WeightedMethods(Methods[Results]):
    @method
    def median(
        self,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `median` of each group or block."""
        return self._reduce(order.MEDIAN, nan_policy, where, weights)

    @method
    def quantile(
        self,
        q: Container,
        *,
        method: QuantileMethod | None = None,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `quantile` of each group or block."""
        return self._reduce(
            order.quantile(q, method, weights is not None), nan_policy, where, weights
        )

    @method
    def mad(
        self,
        *,
        scale: Scale = "normal",
        center: Container = None,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `mad` of each group or block."""
        return self._reduce(scales.mad(scale, center), nan_policy, where, weights)

    @method
    def median_mad(
        self,
        *,
        scale: Scale = "normal",
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> MedianMad[Results]:
        """Returns the `median_mad` pair of each group or block."""
        return self._reduce(scales.median_mad(scale), nan_policy, where, weights)

    @method
    def mean(
        self,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `mean` of each group or block."""
        return self._reduce(moments.MEAN, nan_policy, where, weights)

    @method
    def var(
        self,
        *,
        ddof: Number = 1,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `var` of each group or block."""
        return self._reduce(moments.var(ddof), nan_policy, where, weights)

    @method
    def std(
        self,
        *,
        ddof: Number = 1,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `std` of each group or block."""
        return self._reduce(moments.std(ddof), nan_policy, where, weights)

    @method
    def sigma_clip(
        self,
        sigma: Sigma = 3.0,
        *,
        center: Center = "median",
        spread: Spread = "std",
        max_iter: Integer | None = 5,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> SigmaClip[Results, Results]:
        """Returns a `SigmaClip`, in which each point is judged by its own group or block."""
        statistic = clipping.clipping(sigma, center, spread, max_iter)
        return clipping.sigma_clip(self._scoring(nan_policy), statistic, weights, where)
