"""The program of a worker process: it computes the blocks of one run, as they come."""

import ctypes
import mmap
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection

import cloudpickle

from simstudy.engine.run.blocks import WORKER_SECONDS, Position
from simstudy.engine.run.isolation import isolated
from simstudy.engine.run.packing import installed, unpack
from simstudy.engine.run.stopwatch import Stopwatch

#: A worker that gets no block for so long ends, as nobody may be left to end it.
_IDLE_SECONDS = 300
_PR_SET_PDEATHSIG = 1


def shared_position(file: int) -> Position:
    return memoryview(mmap.mmap(file, 0)).cast("q")


def serve(socket: int, position_file: int) -> None:
    connection, position = Connection(socket), shared_position(position_file)
    threading.Thread(target=_watch, args=(os.getppid(), Stopwatch(position)), daemon=True).start()
    if sys.platform == "linux":  # that thread cannot run while compiled code holds the interpreter
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # However this process ends, its pipe closes, and the programs that replicates started end too.
    _guard = subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE)
    try:
        # Both are read first, so that an error cannot end this process while the supervisor still writes.
        (packed, sys.argv, ambient), block = connection.recv(), connection.recv()
        ambient.apply()
        with isolated():
            workload, modules = unpack(packed)
            with installed(modules):
                while block:
                    connection.send(workload.compute(block, WORKER_SECONDS, position))
                    block = connection.poll(_IDLE_SECONDS) and connection.recv()
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        connection.send_bytes(cloudpickle.dumps(error))


def _watch(parent: int, stopwatch: Stopwatch) -> None:
    """End with the parent process, even if it is killed."""
    while os.getppid() == parent:
        stopwatch.excuse_preparing(threading.main_thread())
        time.sleep(0.05)
    os.killpg(0, signal.SIGKILL)
