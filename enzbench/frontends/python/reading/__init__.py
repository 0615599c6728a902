"""From a function object to its text and its syntax tree."""
