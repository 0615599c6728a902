"""One run of a derivative, with the runtime's count of what it held."""

import time
from collections import Counter
from dataclasses import dataclass

from enzbench.backend import bridge
from enzbench.backend.bridge.census import by_slot
from enzbench.calling.results import Outcome
from enzbench.driver.job import Job
from enzbench.plan.tape import AnySlot, KeptBlock, SavedTogether


@dataclass(frozen=True)
class MeasuredRun:
    outcome: Outcome
    seconds: float  # Of CPU time, with the counting.
    tape_bytes: int  # The peak.
    shares: Counter[AnySlot]  # Of the peak.


def measured_run(job: Job) -> MeasuredRun:
    labels = job.entries[0].library.lines.slots
    started = time.thread_time()
    with bridge.counting() as census:
        outcome = job.run()
    seconds = time.thread_time() - started
    shares: Counter[AnySlot] = Counter()
    for label, held in by_slot(census.at_peak, labels).items():
        if isinstance(label, SavedTogether):
            record = sum(slot.value.type.size for slot in label.slots)
            shares.update({slot: held * slot.value.type.size // record for slot in label.slots})
        elif isinstance(label, KeptBlock):
            shares[label] += held
    return MeasuredRun(outcome, seconds, census.peak, shares)
