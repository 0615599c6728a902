"""The IR as LLVM text: structured functions, and the graphs that front ends build."""

from enzbench.ir.writer.module import listing, with_numbered_places, write, write_graphs
from enzbench.ir.writer.operations import slots_in
from enzbench.ir.writer.text import Line

__all__ = ["Line", "listing", "slots_in", "with_numbered_places", "write", "write_graphs"]
