"""Compiled loops that feed kernels with lanes, segments, windows and shards."""
