"""A real run, recorded step by step."""
