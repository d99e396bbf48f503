"""Models of a response that is not normal: the linear classifiers."""
