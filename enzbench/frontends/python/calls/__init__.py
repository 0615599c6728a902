"""Calls: of the user's functions, of the library, of C, and of transforms."""
