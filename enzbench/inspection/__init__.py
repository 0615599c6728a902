"""Explanations, checks, traces and timings, as plain data."""
