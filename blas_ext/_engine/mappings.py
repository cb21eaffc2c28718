"""Where in a file an address lies. Two maps of one file share memory at different addresses."""

import weakref
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

# What keeps the memory mapped, or None; its first address; and the one after its last.
Region = tuple[Any, int, int]


class _Mapping(NamedTuple):
    begin: int
    end: int
    file: tuple[bytes, bytes] | None  # its device and inode; None for anonymous memory
    shift: int  # from an address to its offset in the file


# By the id of a region's holder, while that lives. Reading the process's maps takes a few tenths of
# a millisecond.
_known: dict[int, tuple[Any, list[_Mapping]]] = {}


def is_known_to_be_anonymous(holder: object, begin: int, end: int) -> bool:
    _, mappings = _known.get(id(holder), (None, ()))
    for mapping in mappings:
        if mapping.begin <= begin and end <= mapping.end:
            return mapping.file is None
    return False


class _Maps:
    """The process's, which are read at most once."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []
        self._begins: list[int] = []

    def parts_in_files(self, region: Region) -> list[_Mapping]:
        holder, begin, end = region
        _, mappings = _known.get(key := id(holder), (None, []))
        if not (mappings and mappings[0].begin <= begin and end <= mappings[-1].end):
            mappings = self._covering(begin, end)
            if holder is not None:
                _known[key] = weakref.ref(holder, partial(_known.pop, key)), mappings
        return [
            _Mapping(max(begin, each.begin), min(end, each.end), each.file, each.shift)
            for each in mappings
            if each.file is not None and each.begin < end and begin < each.end
        ]

    def _covering(self, begin: int, end: int) -> list[_Mapping]:
        if not self._lines:
            with open("/proc/self/maps", "rb") as maps:
                self._lines = maps.read().split(b"\n")[:-1]
            self._begins = [int(line[: line.index(b"-")], 16) for line in self._lines]
        first = max(bisect_right(self._begins, begin) - 1, 0)
        return [_parse(line) for line in self._lines[first : bisect_left(self._begins, end)]]


def _parse(line: bytes) -> _Mapping:
    span, _, offset, device, inode = line.split(None, 5)[:5]
    begin, end = [int(bound, 16) for bound in span.split(b"-")]
    file = None if device == b"00:00" else (device, inode)
    return _Mapping(begin, end, file, int(offset, 16) - begin)


class _Written:
    """The parts of files that some regions cover."""

    def __init__(self, parts: Iterable[_Mapping]) -> None:
        # Offsets, by file and then also by the file and the way in which it is mapped.
        self._begins: dict[object, list[int]] = defaultdict(list)
        self._ends: dict[object, list[int]] = defaultdict(list)
        for begin, end, file, shift in parts:
            for key in file, (file, shift):
                self._begins[key].append(begin + shift)
                self._ends[key].append(end + shift)
        for offsets in *self._begins.values(), *self._ends.values():
            offsets.sort()

    def has_elsewhere(self, part: _Mapping) -> bool:
        """Whether some of its bytes are written at other addresses."""
        return self._count(part.file, part) > self._count((part.file, part.shift), part)

    def _count(self, key: object, part: _Mapping) -> int:
        begun = bisect_left(self._begins.get(key, ()), part.end + part.shift)
        return begun - bisect_right(self._ends.get(key, ()), part.begin + part.shift)


def aliased(regions: Sequence[Region], written: Sequence[Region]) -> list[int] | None:
    """Which regions have bytes that are written at other addresses. None if that is unknown."""
    maps = _Maps()
    try:
        parts = [part for region in written for part in maps.parts_in_files(region)]
        files = {part.file for part in parts}
        in_those_files = [
            (index, part)
            for index, region in enumerate(regions if files else ())
            for part in maps.parts_in_files(region)
            if part.file in files
        ]
    except OSError:
        return None
    if not in_those_files:
        return []
    has_elsewhere = _Written(parts).has_elsewhere
    return [index for index, part in in_those_files if has_elsewhere(part)]
