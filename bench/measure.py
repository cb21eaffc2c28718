"""Check and time the contenders."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

from bench import process
from bench.cases import Case
from bench.contenders import Contender, Entry
from bench.problem import Problem
from bench.results import Timing

# A shorter call is looped for this long, after one call to warm the caches and wake the threads.
_SAMPLE_SECONDS = 0.002
# A slow contender gets as many samples as fit in this time, but at least three (or two, if
# a call takes longer than all of it).
_SECONDS_A_REPEAT = 0.02
# A formulation this many times slower than another of its library is dropped after one sample.
_HOPELESS = 1.5


class WrongResultError(Exception):
    pass


@dataclass
class _Runner:
    contender: str
    entry: Entry
    extra_bytes: int
    calls_a_sample: int
    seconds: list[float]

    def sample(self) -> None:
        self.seconds.append(_seconds_a_call(self.entry, self.calls_a_sample))

    def samples_allowed(self, repeats: int) -> int:
        affordable = int(repeats * _SECONDS_A_REPEAT / self.seconds[0])
        return min(repeats, max(3, affordable) if affordable else 2)


def measure(
    cases: Sequence[Case], contenders: Mapping[str, Contender], repeats: int
) -> list[dict[str, Timing]]:
    """For each case, each contender's fastest formulation, from rounds in which all take turns."""
    fields = [_qualify(case, contenders) for case in cases]
    runners = [runner for field in fields for runner in field]
    shuffler = random.Random(0)
    for round_number in range(1, repeats):
        # Each call inherits the caches of the one before it, so no order may be fixed.
        for runner in shuffler.sample(runners, len(runners)):
            if len(runner.seconds) * repeats <= round_number * runner.samples_allowed(repeats):
                runner.sample()
    return [_fastest_formulations(field) for field in fields]


def _qualify(case: Case, contenders: Mapping[str, Contender]) -> list[_Runner]:
    problem = Problem(case)
    problem.expected = problem.solve()
    runners = []
    for name, contender in contenders.items():
        tried = [_try_out(name, entry) for entry in contender(problem)]
        fastest = min((runner.seconds[0] for runner in tried), default=0)
        runners += [runner for runner in tried if runner.seconds[0] <= _HOPELESS * fastest]
    del problem.expected  # a third of the memory that the rounds would hold
    return runners


def _fastest_formulations(runners: list[_Runner]) -> dict[str, Timing]:
    timings: dict[str, list[Timing]] = {}
    for runner in runners:
        timing = Timing(runner.entry.formulation, runner.seconds, runner.extra_bytes)
        timings.setdefault(runner.contender, []).append(timing)
    return {name: min(timings[name], key=lambda timing: timing.median) for name in timings}


def _try_out(contender: str, entry: Entry) -> _Runner:
    """Check a formulation, and take its first sample."""
    extra_bytes = _check(contender, entry)
    seconds = _seconds_a_call(entry, 1)
    if seconds >= _SAMPLE_SECONDS:
        return _Runner(contender, entry, extra_bytes, 1, [seconds])
    calls = math.ceil(_SAMPLE_SECONDS / _seconds_a_call(entry, 4))
    return _Runner(contender, entry, extra_bytes, calls, [_seconds_a_call(entry, calls)])


def _check(contender: str, entry: Entry) -> int:
    """Verify one call, and return the bytes by which it raised the resident memory."""
    problem = entry.problem
    if problem is not None:
        problem.reset()
    with entry.context():
        process.reset_peak_memory()
        before = process.peak_memory()
        returned = entry.call()
        extra_bytes = max(0, process.peak_memory() - before)
    if problem is not None and not problem.is_solved(returned):
        raise WrongResultError(f"{contender} ({entry.formulation}) on {problem.case.name}")
    return extra_bytes


def _seconds_a_call(entry: Entry, calls: int) -> float:
    call = entry.call
    with entry.context():
        process.wait_until_idle()
        if calls > 1:
            call()
        start = time.perf_counter()
        for _ in repeat(None, calls):
            call()
        return (time.perf_counter() - start) / calls
