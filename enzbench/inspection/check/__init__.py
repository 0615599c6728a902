"""`ez.check`: the modes and finite differences, held against each other."""
