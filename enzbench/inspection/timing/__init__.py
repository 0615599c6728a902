"""Measurements of native loops."""
