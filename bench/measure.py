"""Check and time the contenders."""

import math
import random
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

from bench import process
from bench.cases import Case
from bench.contenders import Contender, Entry
from bench.problem import Problem
from bench.results import Timing

# A slow contender gets as many samples as fit in this many samples' time a repeat, but at least
# three (or two, if a call takes longer than all of it).
_PATIENCE = 10
# A formulation this many times slower than another of its library is dropped after one sample.
_HOPELESS = 1.5


class Pace(NamedTuple):
    """A sample loops over a call. Before several, one more warms the caches and the threads."""

    seconds: float = 0.002
    least_calls: int = 1


class WrongResultError(Exception):
    pass


@dataclass
class _Runner:
    contender: str
    entry: Entry
    pace: Pace
    extra_bytes: int
    calls_a_sample: int
    seconds: list[float]

    def sample(self) -> None:
        self.seconds.append(_seconds_a_call(self.entry, self.calls_a_sample))

    def samples_allowed(self, repeats: int) -> int:
        affordable = int(repeats * _PATIENCE * self.pace.seconds / self.seconds[0])
        return min(repeats, max(3, affordable) if affordable else 2)


def measure(
    cases: Sequence[Case], contenders: Mapping[str, Contender], repeats: int
) -> list[dict[str, Timing]]:
    """For each case, each contender's fastest formulation, from rounds in which all take turns."""
    return _take_turns([_qualify(case, contenders) for case in cases], repeats)


def race(entries: Mapping[str, Iterable[Entry]], repeats: int, pace: Pace) -> dict[str, Timing]:
    """The same for one piece of work that is no `Case`."""
    field = [runner for name in entries for runner in _hopefuls(name, entries[name], pace)]
    return _take_turns([field], repeats)[0]


def _take_turns(fields: list[list[_Runner]], repeats: int) -> list[dict[str, Timing]]:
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
        runners += _hopefuls(name, contender(problem), Pace())
    del problem.expected  # a third of the memory that the rounds would hold
    return runners


def _hopefuls(contender: str, entries: Iterable[Entry], pace: Pace) -> list[_Runner]:
    tried = [_try_out(contender, entry, pace) for entry in entries]
    fastest = min((runner.seconds[0] for runner in tried), default=0)
    return [runner for runner in tried if runner.seconds[0] <= _HOPELESS * fastest]


def _fastest_formulations(runners: list[_Runner]) -> dict[str, Timing]:
    timings: dict[str, list[Timing]] = {}
    for runner in runners:
        timing = Timing(runner.entry.formulation, runner.seconds, runner.extra_bytes)
        timings.setdefault(runner.contender, []).append(timing)
    return {name: min(timings[name], key=lambda timing: timing.median) for name in timings}


def _try_out(contender: str, entry: Entry, pace: Pace) -> _Runner:
    """Check a formulation, and take its first sample."""
    extra_bytes = _check(contender, entry)
    seconds = _seconds_a_call(entry, 1)
    if seconds >= pace.seconds and pace.least_calls == 1:
        return _Runner(contender, entry, pace, extra_bytes, 1, [seconds])
    calls = max(pace.least_calls, math.ceil(pace.seconds / _seconds_a_call(entry, 4)))
    return _Runner(contender, entry, pace, extra_bytes, calls, [_seconds_a_call(entry, calls)])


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
        raise WrongResultError(f"{contender} ({entry.formulation}) on {problem.name}")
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
