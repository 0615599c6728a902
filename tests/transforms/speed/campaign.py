"""Tests the speed passes on many programs: python -m tests.transforms.speed.campaign --count 3000"""

import argparse
import faulthandler
import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

from tests.transforms.speed.comparison import PASSES, Outcome, compare, generate

_PATIENCE = 120  # Seconds for one program.
_PROGRAMS_PER_PROCESS = 100


def _compare_or_die(seed, alternate):
    faulthandler.enable()
    faulthandler.dump_traceback_later(_PATIENCE, exit=True)
    try:
        return compare(seed, alternate)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _new_process():
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, max_tasks_per_child=_PROGRAMS_PER_PROCESS)


def _run(seeds, alternate):
    """In a process of its own, which is replaced if a program takes it down."""
    process, outcomes = _new_process(), []
    for seed in seeds:
        try:
            outcome = process.submit(_compare_or_die, seed, alternate).result()
        except Exception as error:
            outcome = Outcome([f"crashed, hung or did not compile: {error!r}"], set(), 0.0)
            process.shutdown()
            process = _new_process()
        if outcome.faults:
            print("\n".join([f"DISAGREES: {generate(seed)}", *outcome.faults, ""]), flush=True)
        outcomes.append((seed, outcome))
    process.shutdown()
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the seed of the first")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="how many run at once")
    parser.add_argument(
        "--alternate", action="store_true", help="fastmath on odd seeds only, in half the time"
    )
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with ThreadPoolExecutor(options.jobs) as threads:
        shares = threads.map(
            partial(_run, alternate=options.alternate),
            (seeds[k :: options.jobs] for k in range(options.jobs)),
        )
        outcomes = dict(pair for share in shares for pair in share)
    fired = Counter(name for outcome in outcomes.values() for name in outcome.fired)
    for name in PASSES:
        print(f"{name:18} fired in {fired[name]:5}")
    wrong = [seed for seed in seeds if outcomes[seed].faults]
    seconds = sum(outcome.seconds for outcome in outcomes.values())
    print(f"{len(seeds) - len(wrong)} of {len(seeds)} programs agree, in {seconds:.0f} CPU-seconds")
    if wrong:
        sys.exit(f"These seeds do not: {' '.join(map(str, wrong))}")


if __name__ == "__main__":
    main()
