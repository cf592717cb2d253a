"""Statistics of windows that move along one axis."""
