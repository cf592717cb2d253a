"""Rolling windows: blocks of them, and the methods that slide along a block."""

from .blocks import Windows

__all__ = ["Windows"]  # Pickles name it here.
