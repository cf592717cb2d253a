"""Every statistic, as a method of the public scopes."""

import numpy as np

from .._core.types import Container, Integer, NanPolicy, Number, Proportion, QuantileMethod, Scale
from .._scopes.scoped import HasScope, Results
from . import applied, intervals, location, moments, order, pairwise, shape, trimming
from . import scale as scales
from .applied import UserFunction
from .intervals import Interval
from .location import DEFAULT_LOSS, LocationFit
from .losses import Loss
from .moments import Summary
from .scale import MedianMad
from .scoring import clipping, scores
from .scoring.clipping import Center, Sigma, SigmaClip, Spread
from .scoring.scores import Outliers, Side
from .scoring.thresholds import THREE


class Methods(HasScope[Results]):
    def median(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the `median` of each group or window."""
        return self._scoped.reduce(order.MEDIAN, nan_policy, where)

    def quantile(
        self,
        q: Container,
        *,
        method: QuantileMethod | None = None,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `quantile` of each group or window; several have their axis first."""
        return self._scoped.reduce(order.quantile(q, method), nan_policy, where)

    def iqr(
        self, *, scale: Scale = "raw", nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `iqr` of each group or window."""
        return self._scoped.reduce(order.iqr(scale), nan_policy, where)

    def mad(
        self,
        *,
        scale: Scale = "normal",
        center: Container = None,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `mad` of each group or window, about its own median or one ``center``."""
        return self._scoped.reduce(scales.mad(scale, center), nan_policy, where)

    def median_mad(
        self,
        *,
        scale: Scale = "normal",
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> MedianMad[Results]:
        """Returns the `median_mad` pair of each group or window."""
        return self._scoped.reduce(scales.median_mad(scale), nan_policy, where)

    def robust_scale(
        self, *, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `robust_scale` of each group or window."""
        return self._scoped.reduce(scales.ROBUST_SCALE, nan_policy, where)

    def biweight_scale(
        self, c: Number = 9.0, *, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `biweight_scale` of each group or window."""
        return self._scoped.reduce(scales.biweight_scale(c), nan_policy, where)

    def mean(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the `mean` of each group or window."""
        return self._scoped.reduce(moments.MEAN, nan_policy, where)

    def min(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the least value of each group or window."""
        return self._scoped.reduce(moments.MINIMUM, nan_policy, where)

    def max(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the greatest value of each group or window."""
        return self._scoped.reduce(moments.MAXIMUM, nan_policy, where)

    def sum(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the sum of each group or window. One with no values gives NaN."""
        return self._scoped.reduce(moments.SUM, nan_policy, where)

    def var(
        self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `var` of each group or window."""
        return self._scoped.reduce(moments.var(ddof), nan_policy, where)

    def std(
        self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `std` of each group or window."""
        return self._scoped.reduce(moments.std(ddof), nan_policy, where)

    def summarize(
        self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Summary[Results]:
        """Returns a `Summary`, with a value in each field for each group or window."""
        return self._scoped.reduce(moments.summarize(ddof), nan_policy, where)

    def skew(
        self, *, bias: bool = False, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `skew` of each group or window."""
        return self._scoped.reduce(shape.skew(bias), nan_policy, where)

    def kurtosis(
        self, *, bias: bool = False, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `kurtosis` of each group or window."""
        return self._scoped.reduce(shape.kurtosis(bias), nan_policy, where)

    def trimmed_mean(
        self,
        proportion: Proportion = 0.2,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `trimmed_mean` of each group or window."""
        return self._scoped.reduce(trimming.trimmed_mean(proportion), nan_policy, where)

    def winsorized_mean(
        self,
        proportion: Proportion = 0.2,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `winsorized_mean` of each group or window."""
        return self._scoped.reduce(trimming.winsorized_mean(proportion), nan_policy, where)

    def trimmed_mean_stderr(
        self,
        proportion: Proportion = 0.2,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `trimmed_mean_stderr` of each group or window."""
        return self._scoped.reduce(trimming.trimmed_mean_stderr(proportion), nan_policy, where)

    def winsorize(
        self,
        proportion: Proportion = 0.2,
        *,
        nan_policy: NanPolicy | None = None,
        out: np.ndarray | None = None,
    ) -> Results:
        """Returns each point clamped to the limits of its group or window, as in `winsorize`."""
        return trimming.winsorize(self._scoped.scoring(nan_policy), proportion, out)

    def huber_location(
        self,
        k: Number = 1.345,
        *,
        scale: Container = None,
        tol: Number = 1e-10,
        max_iter: Integer = 100,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `huber_location` of each group or window."""
        return self._scoped.reduce(
            location.huber_location(k, scale, tol, max_iter), nan_policy, where
        )

    def biweight_location(
        self,
        c: Number = 4.685,
        *,
        scale: Container = None,
        tol: Number = 1e-10,
        max_iter: Integer = 100,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `biweight_location` of each group or window."""
        return self._scoped.reduce(
            location.biweight_location(c, scale, tol, max_iter), nan_policy, where
        )

    def hampel_location(
        self,
        a: Number = 2.0,
        b: Number = 4.0,
        c: Number = 8.0,
        *,
        scale: Container = None,
        tol: Number = 1e-10,
        max_iter: Integer = 100,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `hampel_location` of each group or window."""
        return self._scoped.reduce(
            location.hampel_location(a, b, c, scale, tol, max_iter), nan_policy, where
        )

    def fit_location(
        self,
        loss: Loss = DEFAULT_LOSS,
        *,
        scale: Container = None,
        tol: Number = 1e-10,
        max_iter: Integer = 100,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> LocationFit[Results, Results]:
        """Returns a `LocationFit`, with an estimate for each group or window."""
        return location.fit_location(
            self._scoped.under(nan_policy), where, loss, scale, tol, max_iter
        )

    def qn(
        self,
        *,
        correction: bool = True,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `qn` of each group or window."""
        return self._scoped.reduce(pairwise.qn(correction), nan_policy, where)

    def sn(
        self,
        *,
        correction: bool = True,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns the `sn` of each group or window."""
        return self._scoped.reduce(pairwise.sn(correction), nan_policy, where)

    def hodges_lehmann(
        self, y: Container = None, *, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `hodges_lehmann` of each group or window, or its shift from one sample."""
        if y is None:
            return self._scoped.reduce(pairwise.HODGES_LEHMANN, nan_policy, where)
        return pairwise.shift(self._scoped.under(nan_policy), where, y, None)

    def median_interval(
        self,
        confidence_level: Number = 0.95,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Interval[Results]:
        """Returns the `median_interval` of each group or window."""
        return self._scoped.reduce(intervals.median_interval(confidence_level), nan_policy, where)

    def zscores(self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None) -> Results:
        """Returns the `zscores` of each point within its group or window."""
        return self._scoped.scoring(nan_policy).scored(
            scores.SCORES, moments.spread_and_mean(ddof, True)
        )

    def robust_zscores(
        self, *, min_scale: Container = 0.0, nan_policy: NanPolicy | None = None
    ) -> Results:
        """Returns the `robust_zscores` of each point within its group or window."""
        return scores.robust_zscores(self._scoped.scoring(nan_policy), min_scale)

    def outliers(
        self,
        threshold: Number = THREE,
        *,
        log: bool = False,
        side: Side = "both",
        min_scale: Container = 0.0,
        false_alarm_rate: Number | None = None,
        nan_policy: NanPolicy | None = None,
    ) -> Outliers[Results, Results]:
        """Returns `Outliers`, in which each point is judged by its own group or window."""
        rule = scores.Rule(threshold, log, side, min_scale, false_alarm_rate)
        return scores.outliers(self._scoped.scoring(nan_policy), rule)

    def sigma_clip(
        self,
        sigma: Sigma = 3.0,
        *,
        center: Center = "median",
        spread: Spread = "std",
        max_iter: Integer | None = 5,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> SigmaClip[Results, Results]:
        """Returns a `SigmaClip`, in which each point is judged by its own group or window."""
        statistic = clipping.clipping(sigma, center, spread, max_iter)
        return clipping.sigma_clip(self._scoped.scoring(nan_policy), statistic, None, where)

    def apply(
        self,
        function: UserFunction,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> Results:
        """Returns ``function`` of the values in each group or window, as in `apply`."""
        return self._scoped.reduce(applied.apply(function), nan_policy, where)


class WeightedMethods(Methods[Results]):
    """Those of groups and blocks, which take weights."""

    def median(
        self,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `median` of each group or block."""
        return self._scoped.reduce(order.MEDIAN, nan_policy, where, weights)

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
        return self._scoped.reduce(
            order.quantile(q, method, weights is not None), nan_policy, where, weights
        )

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
        return self._scoped.reduce(scales.mad(scale, center), nan_policy, where, weights)

    def median_mad(
        self,
        *,
        scale: Scale = "normal",
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> MedianMad[Results]:
        """Returns the `median_mad` pair of each group or block."""
        return self._scoped.reduce(scales.median_mad(scale), nan_policy, where, weights)

    def mean(
        self,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `mean` of each group or block."""
        return self._scoped.reduce(moments.MEAN, nan_policy, where, weights)

    def var(
        self,
        *,
        ddof: Number = 1,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `var` of each group or block."""
        return self._scoped.reduce(moments.var(ddof), nan_policy, where, weights)

    def std(
        self,
        *,
        ddof: Number = 1,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `std` of each group or block."""
        return self._scoped.reduce(moments.std(ddof), nan_policy, where, weights)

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
        return clipping.sigma_clip(self._scoped.scoring(nan_policy), statistic, weights, where)
