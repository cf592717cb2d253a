"""Calls that wait inside another engine's query, and then run on its pieces as users make them."""
