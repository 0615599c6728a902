"""From LLVM text to the canonical form that the engine works on: regions, counted loops and scalars."""

from enzbench.normalize.pipeline import load, optimise, structured
from enzbench.normalize.scalars import scalarise

__all__ = ["load", "optimise", "scalarise", "structured"]
