"""Where a derivative's time and memory go, line by line, and what would help."""
