"""What forward and reverse mode share: shadows of values and of memory, at any width."""
