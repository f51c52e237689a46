"""What a graphics driver and the fixed-function hardware do around a shader."""

import struct
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gcnback.sim._memory import AddressSpace
from gcnback.sim._resources import JUNK_DWORD, Binder, Item
from gcnback.sim._results import Counters, Shaded
from gcnback.sim._running import MAX_WORKGROUP_SIZE, Trace, count, object_bytes, run
from gcnback.sim._shader_loader import SHADER_ADDRESS, Shader, load_shader

Column = np.ndarray | np.generic | None

_ROW = 64  # the engine's registers have this many lanes in either wave size
_NO_AGPRS = 63  # as RSRC3: they would start after all VGPRs
_MAX_SGPRS, _MAX_VGPRS, _MAX_ATTRIBUTES = 102, 256, 64
_TARGETS = {
    **{index: f"mrt{index}" for index in range(8)},
    8: "mrtz",
    9: "null",
    **{12 + index: f"pos{index}" for index in range(5)},
    20: "prim",
    21: "dual_src_blend0",
    22: "dual_src_blend1",
    **{32 + index: f"param{index}" for index in range(32)},
}


def shade(
    binary: bytes,
    shader: str = "main",
    vgprs: Sequence[Column] = (),
    coverage: ArrayLike | None = None,
    wave_size: int = 64,
    *,
    sgprs: Sequence[Item] = (),
    attributes: ArrayLike | None = None,
    primitive_mask: int = 0,
    packed: Collection[str] = (),
    needs_export: bool = True,
    returns: bool = False,
    workgroup_size: int | None = None,
    address_high: int = 0,
    step_limit: int = 100_000_000,
    trace: Trace = None,
) -> Shaded:
    """Run a shader of a relocatable graphics object on pixels in lane order, four to a quad.

    `vgprs` are the first values of v0, v1, ..., and `coverage` is the first exec mask. `sgprs` are
    the shader's inreg arguments, and `attributes` the values at a triangle's vertices.
    docs/using/simulator.md describes these and the other keywords.

    Raises SimulationError if the shader misbehaves, and TypeError or ValueError if it cannot start.
    """
    if wave_size not in (32, 64):
        raise ValueError(f"wave_size must be 32 or 64, not {wave_size!r}")
    code = load_shader(object_bytes(binary), shader, wave_size)
    covered = _coverage(coverage, vgprs, wave_size)
    size = wave_size if workgroup_size is None else workgroup_size
    size = count("workgroup_size", size, 1, MAX_WORKGROUP_SIZE)
    is_pixel = code.settings.stage == "ps" and not returns
    stage = _Stage(covered, wave_size, size, packed)
    stage.inputs = _inputs(vgprs, len(covered))
    stage.attributes = _attributes(attributes, len(covered))
    stage.primitive_mask = count("primitive_mask", primitive_mask, 0, 0xFFFFFFFF)
    stage.is_pixel, stage.owes_export, stage.returns = is_pixel, is_pixel and needs_export, returns

    image = _with_end(code) if returns else code.image
    high = count("address_high", address_high, 0, 0xFFFFFFFF)
    space = AddressSpace(image, range(0), SHADER_ADDRESS, high)
    user_sgprs = _user_sgprs(code, Binder(code.processor, space), sgprs)
    counters = run(
        binary,
        shader,
        space,
        step_limit,
        trace,
        processor=code.processor,
        wave_size=wave_size,
        rsrc=(code.settings.rsrc1, 0, _NO_AGPRS),
        user_sgprs=user_sgprs,
        code=range(code.code_bytes + 4 * returns),
        entry=count("the shader's offset", code.function.start, 0, code.code_bytes),
        grid=(-(-len(covered) // size), 1, 1),
        block=(size, 1, 1),
        lds_bytes=0,
        scratch_bytes=count("the shader's scratch", code.settings.scratch_bytes, 0, 1 << 30),
        stage=stage,
    )
    return stage.result(counters)


def _coverage(coverage: ArrayLike | None, vgprs: Sequence[Column], wave_size: int) -> np.ndarray:
    if coverage is None:
        lengths = (column.size for column in vgprs if isinstance(column, np.ndarray))
        coverage = np.ones(next(lengths, wave_size), bool)
    covered = np.ascontiguousarray(coverage, bool)
    if covered.ndim != 1 or not 0 < len(covered) < 1 << 31:
        raise ValueError(f"coverage must have a bool for each pixel, not the shape {covered.shape}")
    return covered


def _inputs(vgprs: Sequence[Column], pixels: int) -> np.ndarray:
    count("the number of vgprs", len(vgprs), 0, _MAX_VGPRS)
    inputs = np.full((len(vgprs), pixels), JUNK_DWORD, np.uint32)
    for index, column in enumerate(vgprs):
        if column is None:
            continue
        if not isinstance(column, np.ndarray | np.generic) or column.itemsize not in (2, 4):
            found = getattr(column, "dtype", type(column).__name__)
            raise TypeError(f"v{index} takes numpy values of 32 or 16 bits, not {found}")
        if column.shape not in ((), (pixels,)):
            raise ValueError(f"v{index} has the shape {column.shape}, for {pixels} pixels")
        inputs[index] = np.asarray(column).view(f"u{column.itemsize}")
    return inputs


def _attributes(attributes: ArrayLike | None, pixels: int) -> np.ndarray:
    """The first vertex and the others' differences from it, for each quad or for all."""
    vertices = np.array(np.zeros((0, 3, 4)) if attributes is None else attributes)
    if vertices.dtype != np.float16 or vertices.shape[-1:] != (2,):
        vertices = vertices.astype(np.float32)[..., None]
    shape = vertices.shape[:-1]
    if len(shape) < 3 or shape[-2:] != (3, 4) or shape[:-3] not in ((), (-(-pixels // 4),)):
        raise ValueError(f"attributes must have the shape ([quads,] count, 3, 4), not {shape}")
    count("the number of attributes", shape[-3], 0, _MAX_ATTRIBUTES)
    with np.errstate(all="ignore"):
        vertices[..., 1:, :, :] -= vertices[..., :1, :, :]
    return np.ascontiguousarray(vertices if len(shape) == 4 else vertices[None])


def _with_end(code: Shader) -> bytes:
    """A shader part runs on into the next part: here, an s_endpgm."""
    end = count("the shader's end", code.function.stop, 0, code.code_bytes)
    endpgm = struct.pack("<I", 0xBFB00000 if code.generation >= 11 else 0xBF810000)
    return code.image[:end] + endpgm + code.image[end + 4 :]


def _user_sgprs(code: Shader, binder: Binder, sgprs: Sequence[Item]) -> bytes:
    """Each ABI's way to the scratch buffer, the arguments, and the wave's offset in scratch."""
    table, items = code.driver_table, list(sgprs)
    start = b""
    if code.abi == "mesa3d" and code.settings.stage == "cs":
        start = code.image[table - SHADER_ADDRESS :][:8]
    elif code.abi == "mesa3d":
        start = struct.pack("<Q", table)
    elif code.abi == "pal" and items and items[0] is None:
        items[0] = table & 0xFFFFFFFF
    content = start + binder.pack(items, "SGPR argument {}")
    if code.settings.scratch_bytes and code.generation < 11:
        content += bytes(4)
    count("the number of SGPRs", len(content) // 4, 0, _MAX_SGPRS)
    return content


class _Stage:
    """The engine reads the inputs from this, and calls its methods with what the waves give out."""

    inputs: np.ndarray
    attributes: np.ndarray
    primitive_mask: int
    is_pixel: bool
    owes_export: bool
    returns: bool

    def __init__(
        self, covered: np.ndarray, wave_size: int, workgroup_size: int, packed: Collection[str]
    ) -> None:
        self.coverage = covered.view(np.uint8)
        self._waves = -(-len(covered) // workgroup_size) * -(-workgroup_size // wave_size)
        self._packed = packed
        self._alive = np.zeros(len(covered), bool)
        self._exports: dict[str, np.ndarray] = {}
        self._messages: list[tuple[int, int, int]] = []
        self._vgprs = np.zeros((0, len(covered)), np.uint32)
        self._sgprs = np.zeros((self._waves, 0), np.uint32)

    def exported(
        self, first: int, lanes: int, target: int, channels: int, is_compressed: bool, rows: bytes
    ) -> None:
        name = _TARGETS.get(target, f"target{target}")
        if name not in self._exports:
            self._exports[name] = np.full((len(self._alive), 4), np.nan, np.float32)
        values = np.frombuffer(rows, np.float32).reshape(4, _ROW).T
        enabled = _set_bits(channels)
        if is_compressed or name in self._packed:
            values = values[:, :2].copy().view(np.float16).astype(np.float32)
            pairs = channels & 1 | channels >> 1 & 2 if is_compressed else channels & 3
            enabled = _set_bits((pairs & 1) * 0b0011 | (pairs >> 1) * 0b1100)
        active = _set_bits(lanes)[:, None]
        self._exports[name][first + active, enabled] = values[active, enabled]

    def sent(self, wave: int, message: int, m0: int) -> None:
        self._messages.append((wave, message, m0))

    def ended(
        self, wave: int, first: int, lanes: int, alive: int, sgprs: bytes, vgprs: bytes
    ) -> None:
        rows = np.frombuffer(vgprs, np.uint32).reshape(-1, _ROW)
        if not len(self._vgprs):
            self._vgprs = np.zeros((len(rows), len(self._alive)), np.uint32)
            self._sgprs = np.zeros((self._waves, len(sgprs) // 4), np.uint32)
        self._alive[first + _set_bits(alive)] = True
        self._vgprs[:, first : first + lanes] = rows[:, :lanes]
        self._sgprs[wave] = np.frombuffer(sgprs, np.uint32)

    def result(self, counters: Counters) -> Shaded:
        if "mrt0" not in self._exports and self.is_pixel:
            self._exports["mrt0"] = np.full((len(self._alive), 4), np.nan, np.float32)
        self._exports.pop("null", None)
        registers = self._vgprs, self._sgprs
        return Shaded(self._alive, self._exports, self._messages, *registers, counters)


def _set_bits(mask: int) -> np.ndarray:
    octets = np.frombuffer(mask.to_bytes(8, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(octets, bitorder="little"))
