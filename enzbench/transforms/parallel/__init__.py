"""Parallel loops, from the markers in LLVM text to the shares that threads take. See `ir/parallel.py`."""
