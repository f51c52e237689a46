"""Buffers, textures, samplers and tables of them, and the descriptors that code sees them by."""

import functools
import operator
import re
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gcnback._core.python import simulator
from gcnback.sim._memory import AddressSpace

JUNK_DWORD = 0x5BD1E995

# The widths of a texel's channels, with the hardware's number for each layout.
_LAYOUTS = {
    "r8": (1, 1),
    "r16": (2, 2),
    "rg8": (3, 2),
    "r32": (4, 4),
    "rg16": (5, 4),
    "rg11b10": (6, 4),
    "rgb10a2": (9, 4),
    "rgba8": (10, 4),
    "rg32": (11, 8),
    "rgba16": (12, 8),
    "rgb32": (13, 12),
    "rgba32": (14, 16),
}
_NUMBERS = {"unorm": 0, "snorm": 1, "uscaled": 2, "sscaled": 3, "uint": 4, "sint": 5, "float": 7}
_NUMBERS_BY_DTYPE = {"u1": "unorm", "i1": "snorm", "f2": "float", "f4": "float"}
_NUMBERS_BY_DTYPE |= {"u2": "uint", "i2": "sint", "u4": "uint", "i4": "sint"}
# The axes of each kind of texture before its channels, in the order of the hardware's numbers.
# Layers do not shrink from one mip level to the next, and depth does.
_KINDS = {
    "1d": ("width",),
    "2d": ("height", "width"),
    "3d": ("depth", "height", "width"),
    "cube": ("layers", "height", "width"),
    "1darray": ("layers", "width"),
    "2darray": ("layers", "height", "width"),
    "2dmsaa": ("height", "width", "samples"),
    "2darraymsaa": ("layers", "height", "width", "samples"),
}
_MAX_EXTENT, _MAX_LEVELS, _MAX_STRIDE = 16384, 15, 16383
_FILTERS = ("nearest", "linear")
_WRAPS = ("repeat", "mirror", "clamp", "border")
_COMPARISONS = (
    "never",
    "less",
    "equal",
    "less_equal",
    "greater",
    "not_equal",
    "greater_equal",
    "always",
)


class _Format(NamedTuple):
    layout: int
    size: int
    number: int


def _format(name: str) -> _Format:
    layout, _, number = name.partition("_")
    _choose("a format's channels", layout, _LAYOUTS)
    _choose("a format's type", number, _NUMBERS)
    return _Format(*_LAYOUTS[layout], _NUMBERS[number])


def _choose(what: str, name: str, names: Collection[str]) -> int:
    if name not in names:
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {name!r}")
    return list(names).index(name)


@dataclass(frozen=True, eq=False)
class Buffer:
    """A buffer resource of four dwords. With a stride it is structured, and otherwise raw."""

    array: np.ndarray
    stride: int = 0
    format: str | None = None
    """For the format instructions, as "rgba8_unorm" or "rg32_float"."""

    def _describe(self, binder: "Binder", title: str) -> bytes:
        if not 0 <= operator.index(self.stride) <= _MAX_STRIDE:
            raise ValueError(f"the stride of {title} must be from 0 to {_MAX_STRIDE}")
        texel = _format(self.format or "r32_float")
        address = binder.space.map_array(title, self.array)
        records = min(self.array.nbytes // max(self.stride, 1), 0xFFFFFFFF)
        return simulator.buffer_descriptor(
            binder.processor, address, self.stride, records, texel.layout, texel.number
        )


@dataclass(frozen=True, eq=False)
class Texture:
    """An image resource of eight dwords: one array, or a list with one for each mip level.

    An array's shape is ([layers or depth,] [height,] width, [samples,] channels).
    """

    levels: np.ndarray | Sequence[np.ndarray]
    kind: str = "2d"
    format: str | None = None
    """By default that of the dtype: 8-bit integers are normalized, and wider ones are not."""

    def _describe(self, binder: "Binder", title: str) -> bytes:
        kind = _choose("a texture's kind", self.kind, _KINDS)
        levels = [self.levels] if isinstance(self.levels, np.ndarray) else list(self.levels)
        if not 1 <= len(levels) <= _MAX_LEVELS:
            raise ValueError(f"{title} must have from 1 to {_MAX_LEVELS} mip levels")
        # The simulator finds each level in the region after the one before.
        address, *_ = (
            binder.space.map_array(f"level {index} of {title}", level, is_shared=False)
            for index, level in enumerate(levels)
        )
        size = self._extent(levels, title)
        texel = _format(self.format or _natural_format(levels[0], title))
        if texel.size != levels[0].shape[-1] * levels[0].itemsize:
            raise ValueError(f"a texel of {title} must have {texel.size} bytes, as {self.format}")
        words = (
            address & 0xFFFFFFFF,
            address >> 32,
            size["width"] | size.get("height", 1) << 16,
            size.get("depth", size.get("layers", 1)) | len(levels) << 16 | kind << 24,
            texel.layout | texel.number << 4 | size.get("samples", 1) << 8,
        )
        return _sealed(*words) + struct.pack("<2i", 0, -1)

    def _extent(self, levels: list[np.ndarray], title: str) -> dict[str, int]:
        axes, (*extent, channels) = _KINDS[self.kind], levels[0].shape
        if len(extent) != len(axes) or not all(1 <= n <= _MAX_EXTENT for n in extent):
            raise ValueError(
                f"the shape of {title} must be ({', '.join(axes)}, channels), with sizes from 1 "
                f"to {_MAX_EXTENT}, not {levels[0].shape}"
            )
        size = dict(zip(axes, extent, strict=True))
        if self.kind == "cube" and size["layers"] % 6:
            raise ValueError(f"{title} must have six layers for each cube")
        for index, level in enumerate(levels):
            shrunk = (n if a in ("layers", "samples") else n >> index or 1 for a, n in size.items())
            shape = (*shrunk, channels)
            if (level.shape, level.dtype) != (shape, levels[0].dtype):
                raise ValueError(f"level {index} of {title} must be {levels[0].dtype} {shape}")
        return size


def _natural_format(array: np.ndarray, title: str) -> str:
    channels = array.shape[-1]
    layout = f"{'rgba'[:channels]}{8 * array.itemsize}"
    number = _NUMBERS_BY_DTYPE.get(re.sub("[<|]", "", array.dtype.str))
    if number is None or channels > 4 or layout not in _LAYOUTS:
        raise ValueError(f"{title} has {channels} channels of {array.dtype}, which no format has")
    return f"{layout}_{number}"


def _sealed(*words: int) -> bytes:
    """With a last dword by which the simulator tells a descriptor from junk."""
    seal = functools.reduce(lambda total, word: total * 33 + word, words, simulator.SEAL)
    return struct.pack(f"<{len(words) + 1}I", *words, seal & 0xFFFFFFFF)


@dataclass(frozen=True)
class Sampler:
    """A sampler of four dwords. The border is transparent black."""

    filter: str = "nearest"
    mip_filter: str = "nearest"
    wrap: str = "repeat"
    compare: str = "less"

    def _describe(self, binder: "Binder", title: str) -> bytes:
        return _sealed(
            _choose("filter", self.filter, _FILTERS)
            | _choose("mip_filter", self.mip_filter, _FILTERS) << 1,
            _choose("wrap", self.wrap, _WRAPS),
            _choose("compare", self.compare, _COMPARISONS),
        )


@dataclass(frozen=True, eq=False)
class Table:
    """A pointer of 64 or 32 bits to read-only memory that holds `items`, with no padding."""

    items: Sequence["Item"]
    bits: int = 64

    def _describe(self, binder: "Binder", title: str) -> bytes:
        content = binder.pack(self.items, f"item {{}} of {title}")
        if self.bits == 32:
            return struct.pack("<I", binder.space.map_low(content))
        if self.bits != 64:
            raise ValueError(f"the pointer to {title} must have 32 or 64 bits, not {self.bits}")
        return struct.pack("<Q", binder.space.map(title, content))


Resource = Buffer | Texture | Sampler | Table
Item = Resource | np.ndarray | np.generic | int | bytes | None


@dataclass(frozen=True)
class Binder:
    """Makes items into the dwords that code gets, and maps the memory that those point to."""

    processor: bytes
    space: AddressSpace

    def pack(self, items: Sequence[Item], titles: str) -> bytes:
        """`titles` has a {} for an item's index."""
        return b"".join(self.encode(item, titles.format(i)) for i, item in enumerate(items))

    def encode(self, item: Item, title: str) -> bytes:
        if isinstance(item, Resource):
            return item._describe(self, title)
        if isinstance(item, np.ndarray):
            return struct.pack("<Q", self.space.map_array(title, item))
        if isinstance(item, np.generic | bytes):
            content = item if type(item) is bytes else np.asarray(item).tobytes()
            return content + bytes(-len(content) % 4)
        if item is None:
            return struct.pack("<I", JUNK_DWORD)
        if not isinstance(item, int):
            raise TypeError(f"{title} cannot be a {type(item).__name__}: pass a numpy scalar")
        if not -(1 << 31) <= item < 1 << 32:
            raise ValueError(f"{title} does not fit 32 bits: pass a numpy.uint64")
        return struct.pack("<I", item & 0xFFFFFFFF)
