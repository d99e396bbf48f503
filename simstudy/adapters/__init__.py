"""Users' data, and objects of scikit-learn or of their own, become components here, once."""
