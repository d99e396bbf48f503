import gc

# A test process holds millions of lasting objects, and would spend a tenth of its time walking them.
gc.set_threshold(20_000, 10, 100)
