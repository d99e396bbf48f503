"""Models of a response that is not normal: classes, counts and survival."""
