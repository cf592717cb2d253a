"""Statistics of a whole array, or along its axes."""
