"""Statements: control flow, assignment and the binding of names."""
