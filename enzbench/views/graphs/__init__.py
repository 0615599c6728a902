"""Graphs of activity, control flow and the minimum cut: what they hold, how they fold, how they look."""
