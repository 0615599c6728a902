"""A derivative's decisions, indexed for the views."""
