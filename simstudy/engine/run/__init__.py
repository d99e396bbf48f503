"""Computing what is missing, in this process and in workers."""
