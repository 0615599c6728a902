"""The LLVM text that the front end writes, with its debug information."""
