"""The operations that see other lanes of a wave. Each takes the Machine and its Instruction."""

import numpy as np

from tests.random_programs.oracle.integers import each, signed, wrap
from tests.random_programs.values import I32


def _by_wave(m, x):
    return np.broadcast_to(x, m.active.shape).reshape(-1, m.wave_size)


def _to_lanes(m, x):
    return x.repeat(m.wave_size)


def _read(m, x, lane):
    """What each lane finds in another of its wave."""
    columns = m.columns - m.lanes + lane % m.wave_size
    return x if x.shape[-1] == 1 else x[..., columns]


def _read_active(m, x, lane, otherwise=0):
    return np.where(_read(m, m.active, lane), _read(m, x, lane), otherwise)


def _ballot(m, i, votes):
    return _to_lanes(m, _by_wave(m, votes * m.active << m.lanes).sum(1))


def _first_lane(m, i, x):
    return _read(m, x, _to_lanes(m, _by_wave(m, m.active).argmax(1).astype(np.uint64)))


def _count_below(first):
    def count(m, i, mask, start):
        below = (np.uint64(1) << m.lanes) - 1 >> first
        return wrap(I32, start + each(int.bit_count, mask & below).astype(np.uint64))

    return count


def _reduction(function, identity, is_signed=False):
    def reduce(m, i, x, _):
        x = signed(I32, x) if is_signed else x.view(np.int64)
        waves = function.reduce(_by_wave(m, np.where(m.active, x, identity)), 1)
        return _to_lanes(m, wrap(I32, waves))

    return reduce


def _dpp_source(control, lane):
    """The place in its row of 16 that each lane reads, which may be outside the row."""
    kind, amount = divmod(control, 16)
    if control < 0x100:
        return lane & 12 | control >> 2 * (lane & 3) & 3
    shifts = {0x10: lane + amount, 0x11: lane - amount, 0x12: (lane - amount) % 16}
    return shifts[kind] if kind in shifts else lane ^ (7 if amount else 15)


def _dpp(m, i, old, x, control, rows, banks, reads_zero):
    source = _dpp_source(int(control[0]), m.lanes.view(np.int64) % 16).view(np.uint64)
    missing = old * (1 - reads_zero)
    moved = np.where(source < 16, _read_active(m, x, (m.lanes & 48) + source, missing), missing)
    return np.where(rows >> m.lanes // 16 & banks >> m.lanes // 4 % 4 & 1, moved, old)


def _swizzle(m, i, x, pattern):
    keep, force, flip = (pattern >> at & 31 for at in (0, 5, 10))
    return _read_active(m, x, (m.lanes & (keep | 32) | force) ^ flip)


def _permute_rows(flip):
    def permute(m, i, old, x, low, high, *_):
        place = (high << 32 | low) >> m.lanes % 16 * 4 & 15
        return _read_active(m, x, m.lanes & 48 ^ flip | place, old)

    return permute


def _enter_whole_wave(m, i, x, inactive):
    """Programs keep all of a whole-wave computation between this and its `strict.wwm`."""
    m.suspended, m.active = m.active, np.ones_like(m.active)
    return np.where(m.suspended, x, inactive)


def _leave_whole_wave(m, i, x):
    m.active = m.suspended
    return x


OPERATIONS = {
    "ballot": _ballot,
    "inverse.ballot": lambda m, i, mask: mask >> m.lanes & 1,
    "mbcnt.lo": _count_below(0),
    "mbcnt.hi": _count_below(32),
    "readfirstlane": _first_lane,
    "readlane": lambda m, i, x, lane: _read(m, x, lane),
    "writelane": lambda m, i, x, lane, old: np.where(m.lanes == lane, x, old),
    "ds.bpermute": lambda m, i, address, x: _read_active(m, x, address >> 2),
    "ds.swizzle": _swizzle,
    "update.dpp": _dpp,
    "permlane16": _permute_rows(0),
    "permlanex16": _permute_rows(16),
    "set.inactive": _enter_whole_wave,
    "strict.wwm": _leave_whole_wave,
    "wave.reduce.add": _reduction(np.add, 0),
    "wave.reduce.and": _reduction(np.bitwise_and, -1),
    "wave.reduce.or": _reduction(np.bitwise_or, 0),
    "wave.reduce.xor": _reduction(np.bitwise_xor, 0),
    "wave.reduce.umin": _reduction(np.minimum, 1 << 32),
    "wave.reduce.umax": _reduction(np.maximum, 0),
    "wave.reduce.min": _reduction(np.minimum, 1 << 31, is_signed=True),
    "wave.reduce.max": _reduction(np.maximum, -1 << 31, is_signed=True),
}
