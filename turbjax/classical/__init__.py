"""Fills that need no network. Each takes a `Series` and gives whole frames, `(n, y, x, component)`."""
