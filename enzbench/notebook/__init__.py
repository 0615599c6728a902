"""The magics and the explorer."""
