"""Compiled arithmetic on plain arrays that several families of estimators share."""
