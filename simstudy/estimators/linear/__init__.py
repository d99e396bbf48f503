"""Least squares on inputs that are fixed in advance."""
