"""From LLVM's control-flow graphs to regions over scalar values."""
