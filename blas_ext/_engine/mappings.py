"""Where in a file an address lies. Two maps of one file share memory at different addresses."""

import sys
import weakref
from typing import Any, NamedTuple


class Mapping(NamedTuple):
    addresses: range
    file: tuple[bytes, bytes] | None  # its device and inode; None for anonymous memory
    offset: int  # in the file, of address 0


# Reading the process's maps takes a few tenths of a millisecond.
_known: weakref.WeakKeyDictionary[Any, Mapping] = weakref.WeakKeyDictionary()


def share_a_file(
    a_owner: Any, a_begin: int, a_end: int, b_owner: Any, b_begin: int, b_end: int
) -> bool:
    """Whether two spans may be the same bytes of a file. An owner is an mmap or a storage."""
    if sys.platform != "linux":
        return True
    a = _mapping_of(a_owner, a_begin)
    if a.file is None or (b := _mapping_of(b_owner, b_begin)).file != a.file:
        return False
    return a_begin + a.offset < b_end + b.offset and b_begin + b.offset < a_end + a.offset


def _mapping_of(owner: Any, address: int) -> Mapping:
    mapping = _known.get(owner)
    if mapping is None or address not in mapping.addresses:
        mapping = _known[owner] = _look_up(address)
    return mapping


def _look_up(address: int) -> Mapping:
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            span, _, offset, device, inode, *_ = line.split()
            begin, end = (int(bound, 16) for bound in span.split(b"-"))
            if begin <= address < end:
                file = None if inode == b"0" else (device, inode)
                return Mapping(range(begin, end), file, int(offset, 16) - begin)
    raise ValueError(f"an operand's memory, at {address:#x}, is no longer mapped")
