"""One line that a terminal sees updated, or a plain line for each step in a pipe."""

import shutil
import sys
import time
from typing import Self

_SECONDS_BETWEEN_UPDATES = 0.1
_SECONDS_BEFORE_AN_ESTIMATE = 2


class Progress:
    """`work` is in any unit that time roughly follows."""

    def __init__(self, steps: int, work: float) -> None:
        self._steps, self._work = steps, work
        self._step, self._done, self._title = 0, 0.0, ""
        self._start = self._last_advance = time.monotonic()
        self._shown_at = 0.0
        self._is_terminal = sys.stdout.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def begin_step(self, title: str) -> None:
        self._step += 1
        self._title = f"[{self._step}/{self._steps}] {title}"
        if self._is_terminal:
            self._show()
        else:
            print(self._title, flush=True)

    def advance(self, work: float = 0) -> None:
        """Without work, it only counts the estimate down."""
        now = time.monotonic()
        if work:
            self._done, self._last_advance = self._done + work, now
        if self._is_terminal and now - self._shown_at > _SECONDS_BETWEEN_UPDATES:
            self._show()

    def clear(self) -> None:
        """Before anything else is printed."""
        if self._is_terminal:
            print("\r\x1b[K", end="", flush=True)

    def _show(self) -> None:
        self._shown_at = time.monotonic()
        spent, estimate = self._last_advance - self._start, ""
        if self._done and spent > _SECONDS_BEFORE_AN_ESTIMATE:
            left = max(self._start + spent * self._work / self._done - self._shown_at, 1)
            estimate = (
                f", about {left:.0f} s left" if left < 100 else f", about {left / 60:.0f} min left"
            )
        room = max(shutil.get_terminal_size().columns - 1 - len(estimate), 0)
        print(f"\r{self._title[:room]}{estimate}\x1b[K", end="", flush=True)
