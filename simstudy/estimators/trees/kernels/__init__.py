"""Compiled arithmetic on plain arrays, for this family alone."""
