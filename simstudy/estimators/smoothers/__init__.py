"""Local averages and splines."""
