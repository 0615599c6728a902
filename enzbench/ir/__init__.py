"""The engine's small SSA IR: types, operations, regions, and LLVM text in and out."""
