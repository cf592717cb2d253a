"""Scores of each new value against its key's recent ones."""
