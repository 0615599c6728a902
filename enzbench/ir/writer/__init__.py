"""Structured IR to LLVM text."""

from enzbench.ir.writer.module import listing, write
from enzbench.ir.writer.text import Line

__all__ = ["Line", "listing", "write"]
