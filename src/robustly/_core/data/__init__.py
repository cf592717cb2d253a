"""Unlabelled data, and how it lies in memory."""
