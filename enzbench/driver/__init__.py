"""Which pass runs when, and which derivative a call gets."""
