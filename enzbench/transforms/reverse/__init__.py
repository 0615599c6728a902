"""Reverse mode: a forward sweep, a reverse sweep, and the tape between them."""
