"""From stored work to a Dataset, and from files back to one."""
