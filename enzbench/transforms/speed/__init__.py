"""Optimisations of generated code that need facts which LLVM does not have."""
