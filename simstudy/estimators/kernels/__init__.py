"""Compiled arithmetic on plain arrays, which several families of estimators share."""
