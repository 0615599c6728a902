"""How Python values become native operands, and how native results become Python values."""
