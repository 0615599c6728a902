"""Optimisations that need facts which LLVM does not have. Each records what it did, and why it may.

A pass takes a `Subject` and edits it in place. It decides for itself what would be faster, and leaves what is
allowed to `analysis/dependence.py`.
"""
