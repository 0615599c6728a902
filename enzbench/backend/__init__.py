"""From IR to something that Python can call."""
