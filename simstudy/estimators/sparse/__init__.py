"""Linear models that select their inputs."""
