"""Where in a file an address lies. Two maps of one file share memory at different addresses."""

import fcntl
import struct
import weakref
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

# What keeps the memory mapped, or None; its first address; and the one after its last.
Region = tuple[Any, int, int]

# From Linux's fs.h.
_PROCMAP_QUERY, _COVERING_OR_NEXT = 0xC0686611, 0x10
_QUERY = struct.Struct("=9Q2I24x")


class _Mapping(NamedTuple):
    begin: int
    end: int
    file: tuple[int, int, int] | None  # its device and inode; None for anonymous memory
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
    """The process's. Linux 6.11 answers for one address; before that, all are read, once."""

    def __init__(self) -> None:
        self._file: BinaryIO | None = None
        self._lines: list[bytes] = []
        self._begins: list[int] = []

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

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
        self._file = self._file or open("/proc/self/maps", "rb", 0)  # noqa: SIM115
        if not self._lines:
            try:
                return list(_query(self._file, begin, end))
            except OSError:
                self._lines = self._file.read().split(b"\n")[:-1]
                self._begins = [int(line[: line.index(b"-")], 16) for line in self._lines]
        first = max(bisect_right(self._begins, begin) - 1, 0)
        return [_parse(line) for line in self._lines[first : bisect_left(self._begins, end)]]


def _query(maps: BinaryIO, address: int, end: int) -> Iterator[_Mapping]:
    while address < end:
        question = _QUERY.pack(_QUERY.size, _COVERING_OR_NEXT, address, *[0] * 8)
        answer = _QUERY.unpack(fcntl.ioctl(maps, _PROCMAP_QUERY, question))
        begin, address, _, _, offset, inode, major, minor = answer[3:]
        yield _Mapping(
            begin, address, (major, minor, inode) if major or minor else None, offset - begin
        )


def _parse(line: bytes) -> _Mapping:
    span, _, offset, device, inode = line.split(None, 5)[:5]
    begin, end, major, minor = [int(n, 16) for n in (*span.split(b"-"), *device.split(b":"))]
    file = (major, minor, int(inode)) if major or minor else None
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
    finally:
        maps.close()
    if not in_those_files:
        return []
    has_elsewhere = _Written(parts).has_elsewhere
    return [index for index, part in in_those_files if has_elsewhere(part)]
