"""What the reverse sweep saves, what it recomputes, and the tape's layout."""
