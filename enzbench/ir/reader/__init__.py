"""Takes LLVM text apart.

`syntax.py` has the tokens and the grammar. `listing.py` cuts what LLVM printed into lines, which front
ends may edit, and `read` makes control-flow graphs of those. Only `layout.py` meets a user's own spelling.
"""

from enzbench.ir.reader.module import read

__all__ = ["read"]
