"""What identifies work: fingerprints of code and settings, and the request that lists them."""
