"""Theil-Sen slopes and the Mann-Kendall test."""
