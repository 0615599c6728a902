"""LLVM text to control-flow graphs. It reads only what LLVM itself prints, never a user's spelling."""

from enzbench.ir.reader.module import read

__all__ = ["read"]
