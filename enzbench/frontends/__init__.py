"""From source text to LLVM IR with a signature."""
