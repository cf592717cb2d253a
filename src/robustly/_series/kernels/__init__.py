"""The compiled code of exponential windows and of seasonal decomposition."""
