"""A function of the IR as Python-like code, for readers who do not know SSA yet."""
