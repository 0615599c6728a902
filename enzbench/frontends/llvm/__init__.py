"""LLVM IR as pasted, and the work on LLVM text that C and C++ share with it."""
