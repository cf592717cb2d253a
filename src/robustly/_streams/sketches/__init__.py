"""Quantiles of a stream, in bounded memory."""
