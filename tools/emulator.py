"""Steps one work-group through sm_90 machine code, to count what it does.

It follows the integer instructions, which decide every branch and address, and moves data through
both memories. Floating-point arithmetic is counted and skipped. It knows nothing of time.
"""

import functools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Lanes = NDArray[Any]  # a value for each thread: uint64 holding a register's bits, or bool

WARP = 32
SECTOR_BYTES = 32
BANKS = 32
_WORD = np.uint64(0xFFFFFFFF)
_ARGUMENTS = 0x210  # where a kernel's arguments start, in constant bank 0
_RESERVED_LOCAL_BYTES = 0x400
_NEVER = 1 << 30

_SKIPPED = re.compile(
    r"BSSY|BSYNC|BREAK|NOP|YIELD|WARPSYNC|[FD](ADD|MUL|MNMX)|F2FP?$|HADD2|HMUL2|FRND|I2FP"
)
_ACCESS_BYTES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}
_COMPARISONS = {name: getattr(operator, name.lower()) for name in "EQ NE LT LE GT GE".split()}  # noqa: SIM905
_LOGIC = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
_PREDICATE = re.compile(r"!?U?P[\dT]$")


class Instruction(NamedTuple):
    guard: str | None
    name: str  # without the U of a uniform one, whose register is kept for each thread
    flags: tuple[str, ...]
    operands: tuple[str, ...]


class Program(NamedTuple):
    instructions: list[Instruction]  # an address is 16 times an index
    jump_tables: bytes  # constant bank 2


@dataclass
class Counts:
    instructions: int = 0  # for each thread of a warp that issues it, idle or not
    bytes_written: int = 0
    # For loads and stores, each between one barrier and the next: caches merge those.
    distinct_bytes: tuple[int, int] = (0, 0)
    sectors: tuple[int, int] = (0, 0)
    local_requests: int = 0  # of up to 128 bytes
    local_passes: int = 0  # more, by bank conflicts


@functools.cache
def parse(code: str) -> Program:
    """From `Kernel.listing`."""
    program = []
    for guard, opcode, rest in re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@(\S+) )?([\w.]+)(.*);", code):
        name, *flags = opcode.removeprefix("U").split(".")
        operands = tuple(rest.replace(".reuse", "").replace(",", " ").split())
        program.append(Instruction(guard or None, name, tuple(flags), operands))
    words = " ".join(re.findall(r"^0x.*", code, re.MULTILINE)).split()
    return Program(program, b"".join(int(word, 16).to_bytes(4, "little") for word in words))


def _signed(value: Lanes) -> Lanes:
    return value.astype(np.uint32).view(np.int32).astype(np.int64)


def _as_float(value: Lanes) -> Lanes:
    return value.astype(np.uint32).view(np.float32)


def _truth_table(table: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    result = a ^ a
    for row in range(8):
        if table >> row & 1:
            result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (
                c if row & 1 else ~c
            )
    return result


class Group:
    """Global addresses wrap around `memory`, so a launch of any size can borrow a small one."""

    def __init__(self, launch: Any, number: int, memory: NDArray[np.uint8], counts: Counts) -> None:
        self._program = launch.program.instructions
        self._size = launch.group_size
        self._memory = memory
        self._local = np.zeros(_RESERVED_LOCAL_BYTES + launch.local_bytes, np.uint8)
        self._counts = counts
        self._touched: tuple[list[Lanes], list[Lanes]] = ([], [])
        shape = np.array([launch.group_size, 1, 1, launch.groups, 1, 1], np.uint32).tobytes()
        arguments = shape.ljust(_ARGUMENTS, b"\0") + launch.params
        self._banks = {"c[0x0]": arguments, "c[0x2]": launch.program.jump_tables}
        self._zero = zero = np.zeros(self._size, np.uint64)
        self._fixed: dict[str, Lanes] = {
            **dict.fromkeys(["RZ", "URZ", "SRZ", "SR_CgaCtaId"], zero),
            **dict.fromkeys(["PT", "UPT"], zero == 0),
            "SR_TID.X": np.arange(self._size, dtype=np.uint64),
            "SR_CTAID.X": zero + np.uint64(number),
        }
        self._values = dict(self._fixed)
        self._active = zero == 0

    def run(self) -> None:
        """The threads that are furthest behind go first, which is how they come together again."""
        next_at = np.zeros(self._size, np.int64)
        waiting = np.full(self._size, _NEVER)
        while (at := int(next_at.min())) < _NEVER or (waiting < _NEVER).any():
            if at >= _NEVER:
                next_at, waiting = waiting, next_at
                self._count_sectors()
                continue
            here = next_at == at
            self._counts.instructions += WARP * int(here.reshape(-1, WARP).any(axis=1).sum())
            guard, name, flags, operands = self._program[at]
            self._active = here & self._get(guard) if guard else here
            next_at[here] += 1
            if name == "BRA":
                taken = self._active & self._get(operands[0]) if operands[1:] else self._active
                next_at[taken] = int(operands[-1], 16) // 16
            elif name == "BRX":
                offset = _signed(self._get(operands[0])) + int(operands[1], 16)
                next_at[self._active] += offset[self._active] // 16
            elif name in ("BAR", "EXIT"):
                waiting[self._active] = at + 1 if name == "BAR" else _NEVER
                next_at[self._active] = _NEVER
            elif self._active.any() and not _SKIPPED.match(name):
                step: Callable[..., None] | None = getattr(self, f"_{name.lower()}", None)
                if step is None:
                    raise NotImplementedError(f"the emulator does not know {self._program[at]}")
                step(flags, *operands)
        self._count_sectors()

    def _get(self, operand: str) -> Lanes:
        if operand in self._values:
            return self._values[operand]
        if re.match(r"-?0x", operand):
            value = self._values[operand] = self._zero + np.uint64(int(operand, 16) % 2**32)
            return value
        if operand[0] == "!":
            return ~self._get(operand[1:])
        if operand[0] in "-~":
            # Unreduced, so that adding a negated zero carries, as it does in the hardware.
            return (self._get(operand[1:]) ^ _WORD) + np.uint64(operand[0] == "-")
        if operand[0] == "|":
            return np.abs(_signed(self._get(operand[1:-1]))).astype(np.uint64)
        if bank := self._banks.get(operand[:6]):
            at = int(self._address(operand[6:])[self._active][0])
            return self._zero + np.uint64(int.from_bytes(bank[at : at + 4], "little"))
        if not re.fullmatch(r"U?[RP]\d+", operand):
            raise NotImplementedError(f"the emulator does not know the operand {operand}")
        return self._zero != 0 if _PREDICATE.match(operand) else self._zero

    def _set(self, register: str, value: Lanes) -> None:
        if register not in self._fixed:
            bits = value if value.dtype == bool else value.astype(np.uint64) & _WORD
            self._values[register] = np.where(self._active, bits, self._get(register))

    @staticmethod
    def _after(operand: str, words: int) -> str:
        if operand.startswith("c["):
            return f"{operand[:-1]}+{4 * words:#x}]"
        return re.sub(r"(?<=R)\d+", lambda number: str(int(number[0]) + words), operand)

    def _get_pair(self, operand: str) -> Lanes:
        if re.match(r"-?0x", operand):
            return _signed(self._get(operand)).astype(np.uint64)
        return np.asarray(self._get(operand) | self._get(self._after(operand, 1)) << np.uint64(32))

    def _set_pair(self, register: str, value: Lanes) -> None:
        self._set(register, value)
        self._set(self._after(register, 1), value >> np.uint64(32))

    def _address(self, operand: str) -> Lanes:
        parts = operand[operand.rindex("[") + 1 : -1].split("+")
        if parts[0].endswith(".64"):
            return sum((self._get_pair(p.removesuffix(".64")) for p in parts), self._zero)
        return np.asarray(sum(map(self._get, parts), self._zero) & _WORD)

    def _add(self, target: str, carries: tuple[str, ...], *terms: Lanes) -> None:
        total = sum(terms, self._zero)
        self._set(target, total)
        for index, carry in enumerate(carries):
            self._set(carry, total >> np.uint64(32) > index)

    @staticmethod
    def _split(operands: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The predicates that come first, which are results, and the rest."""
        count = next(i for i, operand in enumerate(operands) if not _PREDICATE.match(operand))
        return operands[:count], operands[count:]

    def _mov(self, flags: tuple[str, ...], target: str, source: str) -> None:
        self._set(target, self._get(source))
        if "64" in flags:
            self._set(self._after(target, 1), self._get(self._after(source, 1)))

    _s2r = _s2ur = _r2ur = _ldc = _mov

    def _cs2r(self, flags: tuple[str, ...], target: str, source: str) -> None:
        self._set_pair(target, self._get(source))

    def _hfma2(self, flags: tuple[str, ...], target: str, *operands: str) -> None:
        """The compiler's way of loading a constant."""
        halves = np.array([float(half) for half in operands[:1:-1]], np.float16)
        self._set(target, self._zero + halves.view(np.uint32))

    def _iadd3(self, flags: tuple[str, ...], target: str, *operands: str) -> None:
        carries, terms = self._split(operands)
        self._add(target, carries, *map(self._get, terms))

    _viadd = _iadd3

    def _imad(self, flags: tuple[str, ...], target: str, *operands: str) -> None:
        carries, (a, b, c, *carry) = self._split(operands)
        x, y = self._get(a) & _WORD, self._get(b) & _WORD
        product = x * y if "U32" in flags else (_signed(x) * _signed(y)).astype(np.uint64)
        if "WIDE" not in flags and "HI" not in flags:
            self._add(target, carries, product & _WORD, self._get(c), *map(self._get, carry))
            return
        total = sum(map(self._get, carry), product + self._get_pair(c))
        if "WIDE" in flags:
            self._set_pair(target, total)
        else:
            self._set(target, total >> np.uint64(32))
        for predicate in carries:
            self._set(predicate, total < product)

    def _lea(self, flags: tuple[str, ...], target: str, *operands: str) -> None:
        carries, rest = self._split(operands)
        low, base, *more = map(self._get, rest)
        low = low & _WORD
        if "HI" not in flags:
            self._add(target, carries, low << more[0] & _WORD, base)
            return
        whole = _signed(low).astype(np.uint64) if "SX32" in flags else more.pop(0) << 32 | low
        self._add(target, carries, whole << more[0] >> np.uint64(32), base, *more[1:])

    def _shf(self, flags: tuple[str, ...], target: str, low: str, count: str, high: str) -> None:
        whole = self._get(high) << np.uint64(32) | self._get(low)
        width = 64 if {"U64", "S64"} & set(flags) else 32
        by = self._get(count) % width if "W" in flags else np.minimum(self._get(count), width)
        if "L" in flags:
            whole = whole << by
        elif flags[1].startswith("S"):
            whole = (whole.view(np.int64) >> by.view(np.int64)).view(np.uint64)
        else:
            whole = whole >> by
        self._set(target, whole >> np.uint64(32) if "HI" in flags else whole)

    def _lop3(self, flags: tuple[str, ...], *operands: str) -> None:
        tests, (target, a, b, c, table, also) = self._split(operands)
        result = _truth_table(int(table, 16), self._get(a), self._get(b), self._get(c)) & _WORD
        for predicate in tests:
            self._set(predicate, (result != 0) | self._get(also))
        self._set(target, result)

    def _plop3(self, flags: tuple[str, ...], target: str, _: str, *operands: str) -> None:
        self._set(target, _truth_table(int(operands[3], 16), *map(self._get, operands[:3])))

    def _prmt(self, flags: tuple[str, ...], target: str, low: str, order: str, high: str) -> None:
        whole, result = self._get(high) << np.uint64(32) | self._get(low), self._zero
        for index in range(4):
            choice = self._get(order) >> np.uint64(4 * index)
            byte = whole >> (choice & 7) * 8 & 0xFF
            result = result | np.where(choice & 8, (byte >> 7) * 0xFF, byte) << np.uint64(8 * index)
        self._set(target, result)

    def _sel(self, flags: tuple[str, ...], target: str, a: str, b: str, first: str) -> None:
        self._set(target, np.where(self._get(first), self._get(a), self._get(b)))

    def _fsel(self, flags: tuple[str, ...], target: str, a: str, b: str, first: str) -> None:
        x, y = (self._get_real(operand, np.float32).view(np.uint32) for operand in (a, b))
        self._set(target, np.where(self._get(first), x, y))

    def _extreme(self, flags: tuple[str, ...], target: str, a: Lanes, b: str, least: str) -> None:
        x, y = (v & _WORD if "U32" in flags else _signed(v) for v in (a, self._get(b)))
        self._set(target, np.where(self._get(least), np.minimum(x, y), np.maximum(x, y)))

    def _vimnmx(self, flags: tuple[str, ...], target: str, a: str, b: str, least: str) -> None:
        self._extreme(flags, target, self._get(a), b, least)

    def _viaddmnmx(self, flags: tuple[str, ...], target: str, *operands: str) -> None:
        a, b, c, least = operands
        self._extreme(flags, target, self._get(a) + self._get(b), c, least)

    def _isetp(self, flags: tuple[str, ...], target: str, _: str, *operands: str) -> None:
        a, b, also, *lower = map(self._get, operands)
        x, y = (a, b) if "U32" in flags else (_signed(a), _signed(b))
        result = _COMPARISONS[flags[0]](x, y)
        if lower:
            result = np.where(x == y, lower[0], result)
        self._set(target, _LOGIC[next(f for f in flags if f in _LOGIC)](result, also))

    def _get_real(self, operand: str, kind: type[np.floating[Any]]) -> Lanes:
        name = operand.strip("-|")
        if not re.match(r"U?R|c\[", name):
            return np.full(self._size, float(operand.replace("QNAN", "NAN")), kind)
        value = (
            _as_float(self._get(name)) if kind is np.float32 else self._get_pair(name).view(kind)
        )
        value = np.abs(value) if "|" in operand else value
        return -value if operand[0] == "-" else value

    def _fsetp(self, flags: tuple[str, ...], *operands: str, kind: Any = np.float32) -> None:
        target, _, a, b, also = operands
        x, y = self._get_real(a, kind), self._get_real(b, kind)
        unordered = np.isnan(x) | np.isnan(y)
        if flags[0] in ("NAN", "NUM"):
            result = unordered == (flags[0] == "NAN")
        else:
            result = np.where(unordered, flags[0].endswith("U"), _COMPARISONS[flags[0][:2]](x, y))
        self._set(target, _LOGIC[flags[-1]](result, self._get(also)))

    _dsetp = functools.partialmethod(_fsetp, kind=np.float64)

    def _p2r(self, flags: tuple[str, ...], target: str, _: str, base: str, mask: str) -> None:
        bits = sum(self._get(f"P{i}").astype(np.uint64) << np.uint64(i) for i in range(7))
        self._set(target, self._get(base) & ~self._get(mask) | bits & self._get(mask))

    def _r2p(self, flags: tuple[str, ...], _: str, source: str, mask: str) -> None:
        for index in range(7):
            if int(mask, 16) >> index & 1:
                self._set(f"P{index}", self._get(source) >> np.uint64(index) & 1 != 0)

    def _voteu(self, flags: tuple[str, ...], target: str, source: str) -> None:
        is_all = "ALL" in flags
        votes = np.where(self._active, self._get(source), is_all).reshape(-1, WARP)
        self._set(target, np.repeat(votes.all(axis=1) if is_all else votes.any(axis=1), WARP))

    # These three estimate a reciprocal, for a division of integers.
    def _i2f(self, flags: tuple[str, ...], target: str, source: str) -> None:
        self._set(target, self._get(source.split(".")[0]).astype(np.float32).view(np.uint32))

    def _mufu(self, flags: tuple[str, ...], target: str, source: str) -> None:
        with np.errstate(all="ignore"):
            self._set(target, (1 / _as_float(self._get(source))).view(np.uint32))

    def _f2i(self, flags: tuple[str, ...], target: str, source: str) -> None:
        with np.errstate(all="ignore"):
            self._set(target, _as_float(self._get(source)).astype(np.int64))

    def _bytes_at(self, flags: tuple[str, ...], operand: str) -> Lanes:
        """A row of addresses for each active thread."""
        count = next((_ACCESS_BYTES[flag] for flag in flags if flag in _ACCESS_BYTES), 4)
        first = self._address(operand)[self._active].astype(np.int64)
        if (first % count).any():
            raise ValueError(f"a misaligned access of {count} bytes")
        return np.asarray(first[:, None] + np.arange(count))

    def _receive(self, flags: tuple[str, ...], target: str, data: NDArray[np.uint8]) -> None:
        sign = "i" if {"S8", "S16"} & set(flags) else "u"
        for index, words in enumerate(data.view(f"{sign}{min(data.shape[1], 4)}").T):
            value = self._zero.copy()
            value[self._active] = words.astype(np.uint32)
            self._set(self._after(target, index), value)

    def _send(self, source: str, count: int) -> NDArray[np.uint8]:
        words = [self._get(self._after(source, i))[self._active] for i in range(-(-count // 4))]
        return np.stack(words, axis=1).astype(np.uint32).view(np.uint8)[:, :count]

    def _ldg(self, flags: tuple[str, ...], target: str, address: str) -> None:
        where = self._bytes_at(flags, address)
        self._touched[0].append(where.ravel())
        self._receive(flags, target, self._memory[where % self._memory.size])

    _ld = _ldg

    def _stg(self, flags: tuple[str, ...], address: str, source: str) -> None:
        where = self._bytes_at(flags, address)
        self._touched[1].append(where.ravel())
        self._counts.bytes_written += where.size
        self._memory[where % self._memory.size] = self._send(source, where.shape[1])

    def _lds(self, flags: tuple[str, ...], target: str, address: str) -> None:
        where = self._bytes_at(flags, address)
        self._count_passes(where)
        self._receive(flags, target, self._local[where])

    def _sts(self, flags: tuple[str, ...], address: str, source: str) -> None:
        where = self._bytes_at(flags, address)
        self._count_passes(where)
        self._local[where] = self._send(source, where.shape[1])

    def _count_passes(self, where: Lanes) -> None:
        """Local memory serves 128 bytes of a warp, in as many passes as one bank has words."""
        request = np.flatnonzero(self._active) // min(WARP, 4 * BANKS // where.shape[1])
        words = np.unique(request << 32 | where[:, 0] // 4)
        per_bank = np.bincount((words >> 32) * BANKS + words % BANKS, minlength=self._size * BANKS)
        passes = per_bank.reshape(-1, BANKS).max(axis=1)
        self._counts.local_requests += int(np.count_nonzero(passes))
        self._counts.local_passes += int(passes.sum())

    def _count_sectors(self) -> None:
        distinct, sectors = list(self._counts.distinct_bytes), list(self._counts.sectors)
        for way, touched in enumerate(self._touched):
            if touched:
                addresses = np.sort(np.concatenate(touched))
                distinct[way] += 1 + int(np.count_nonzero(np.diff(addresses)))
                sectors[way] += 1 + int(np.count_nonzero(np.diff(addresses // SECTOR_BYTES)))
                touched.clear()
        self._counts.distinct_bytes = (distinct[0], distinct[1])
        self._counts.sectors = (sectors[0], sectors[1])
