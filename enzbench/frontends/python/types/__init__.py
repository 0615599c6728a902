"""What is known about a value while compiling, and about an argument when calling."""
