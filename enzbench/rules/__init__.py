"""One table of partial derivatives, and what library calls do."""
