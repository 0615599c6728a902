"""One table of partial derivatives, and what library calls do."""

from enzbench.rules import decompositions

__all__ = ["decompositions"]
