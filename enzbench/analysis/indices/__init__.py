"""Which cell is this? Integers and addresses as polynomials, and what can be proved about them."""

from enzbench.analysis.indices.facts import Facts, address, bits_of, limits, polynomial, wrapped
from enzbench.analysis.indices.offsets import ANYWHERE, Offsets, offsets_of
from enzbench.analysis.indices.polynomial import Atom, Polynomial, term

__all__ = [
    "ANYWHERE",
    "Atom",
    "Facts",
    "Offsets",
    "Polynomial",
    "address",
    "bits_of",
    "limits",
    "offsets_of",
    "polynomial",
    "term",
    "wrapped",
]
