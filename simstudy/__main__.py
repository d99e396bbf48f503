import gc
import sys

from simstudy.cli import main

if __name__ == "__main__":
    status = main(sys.argv[1:])
    gc.freeze()  # collecting the libraries' objects at exit would take half a second
    sys.exit(status)
