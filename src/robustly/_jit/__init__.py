"""Compilation: flags, the disk cache, vector instructions and the thread policy."""
