"""What a run measured, and its JSON form."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.cases import Case


@dataclass(frozen=True)
class Timing:
    formulation: str
    seconds: list[float]  # of one call, a value a sample
    extra_bytes: int  # the rise in peak resident memory during the first call

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def quartiles(self) -> tuple[float, float]:
        lower, upper = np.percentile(self.seconds, [25, 75])
        return float(lower), float(upper)

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a fraction of the median."""
        lower, upper = self.quartiles
        return (upper - lower) / 2 / self.median


@dataclass(frozen=True)
class Result:
    group: str
    case: Case
    timings: dict[str, Timing]

    def rate(self, contender: str) -> float:
        """GB/s, read plus written."""
        return self.case.bytes_moved / self.timings[contender].median / 1e9

    def fastest(self, contenders: Iterable[str]) -> str | None:
        return max(self.timings.keys() & contenders, key=self.rate, default=None)

    def speedup(self, contender: str, rivals: Iterable[str]) -> float | None:
        """How many times as fast as the best of `rivals`, if both sides were measured."""
        rival = self.fastest(rivals)
        if rival is None or contender not in self.timings:
            return None
        return self.rate(contender) / self.rate(rival)


@dataclass(frozen=True)
class Run:
    cpu: str
    threads: int
    isa: str
    versions: dict[str, str]
    beside: str = ""  # the earlier commit whose build took part
    results: list[Result] = field(default_factory=list)

    @property
    def hardware(self) -> str:
        return f"{self.cpu}, {self.isa}, {self.threads} threads"

    def group(self, name: str) -> list[Result]:
        return [result for result in self.results if result.group == name]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Run":
        fields = json.loads(path.read_text())
        results = [
            Result(
                result["group"],
                _case(**result["case"]),
                {name: Timing(**timing) for name, timing in result["timings"].items()},
            )
            for result in fields.pop("results")
        ]
        return cls(**fields, results=results)


def _case(**fields: Any) -> Case:
    tuples: dict[str, Any] = {k: tuple(v) for k, v in fields.items() if isinstance(v, list)}
    return Case(**fields | tuples)
