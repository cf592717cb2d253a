"""Loss functions, shared by the location and regression M-estimators."""

from ._statistics.losses import Biweight, Hampel, Huber, Loss

__all__ = ["Biweight", "Hampel", "Huber", "Loss"]
