"""What several processes are built from."""
