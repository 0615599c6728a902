"""Expressions, and the numbers, arrays, tuples and lists that they evaluate to."""
