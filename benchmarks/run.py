"""Time the workloads beside their peers, in CPU time per replicate on one core.

    python benchmarks/run.py [--peers FOLDER] [--rscript PROGRAM] [WORKLOAD ...]

FOLDER holds peers.py and peers.R, which take a workload and a number of replicates and print
{"seconds": ..., "check": ...}. Without it the peer is scikit-learn, and the targets do not apply.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import baselines
import numpy as np
from threadpoolctl import threadpool_limits
from workloads import WORKLOADS, Workload

#: Seconds per replicate, the mean check figure, and the number of replicates.
Timing = tuple[float, float, int]


def time_program(workload: Workload, options: argparse.Namespace) -> Timing:
    program, *arguments = workload.peer
    interpreter, count = options.rscript if program.endswith(".R") else sys.executable, workload.replicates[1]
    command = [interpreter, str(options.peers / program), *arguments, str(count)]
    answer = json.loads(
        subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1]
    )
    return answer["seconds"], answer["check"], count


def time_baseline(name: str) -> Timing:
    rng, checks, began = np.random.default_rng(0), [], time.process_time()
    with threadpool_limits(1):
        while time.process_time() < began + 2:
            checks.append(getattr(baselines, name)(rng))
    return (time.process_time() - began) / len(checks), float(np.mean(checks)), len(checks)


def compare(name: str, options: argparse.Namespace) -> bool:
    """Print one line; return whether both sides agree and the target, if it applies, is met."""
    workload, ours, theirs = WORKLOADS[name], [], []
    count = workload.replicates[0]
    workload.run(2, 0)
    # Alternating the sides exposes both to the same changes in the machine's speed.
    for seed in range(1, options.rounds + 1):
        began = time.process_time()
        results = workload.run(count, seed)
        ours.append((time.process_time() - began) / count)
        if options.peers or hasattr(baselines, name):
            theirs.append(time_program(workload, options) if options.peers else time_baseline(name))
    if not theirs:
        print(f"{name:20} {1e3 * np.median(ours):10.4f}   (baselines.py lacks it)")
        return True
    figures, (_, check, peer_count) = workload.check(results).values.ravel(), theirs[-1]
    agree = abs(figures.mean() - check) < 4 * figures.std() * np.sqrt(1 / count + 1 / peer_count)
    ratios = np.array([seconds for seconds, _, _ in theirs]) / ours
    met = not options.peers or np.median(ratios) >= workload.target
    print(
        f"{name:20} {1e3 * np.median(ours):10.4f} {1e3 * np.median([each[0] for each in theirs]):10.4f}"
        f" {np.median(ratios):7.2f} ({ratios.min():.2f}-{ratios.max():.2f})"
        f" {workload.target if options.peers else '':>6} {'' if met else 'SHORT':5}"
        f" {figures.mean():.4f} {'~' if agree else 'DIFFERS FROM'} {check:.4f}",
        flush=True,
    )
    return bool(agree and met)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    print(f"{'workload':20} {'ours, ms':>10} {'peer, ms':>10}   ratio (range)     target       check figures")
    passed = [compare(name, options) for name in options.workloads or WORKLOADS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
