"""A workbench for learning and debugging compiler-level automatic differentiation."""
