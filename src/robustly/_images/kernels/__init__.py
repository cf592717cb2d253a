"""Patches of an image, and the methods that sweep over a patch."""
