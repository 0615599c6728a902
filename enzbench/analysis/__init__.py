"""Facts about a program, each with its reason."""
