"""What the HSA runtime and the command processor do before a kernel's first instruction."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from gcnback._core.python import simulator
from gcnback.sim._arguments import Argument, ArgumentSegment
from gcnback.sim._loader import Kernel, load
from gcnback.sim._memory import IMAGE_ADDRESS, AddressSpace
from gcnback.sim._resources import Binder
from gcnback.sim._results import Counters
from gcnback.sim._running import MAX_WORKGROUP_SIZE, Trace, count, object_bytes, run

Shape = tuple[int, ...]

_DYNAMIC_STACK_BYTES = 16 << 10
_PRELOAD_HEADER_BYTES = 256  # code that loads the arguments where firmware cannot preload them
_WAVE32, _USES_DYNAMIC_STACK = 1 << 10, 1 << 11
_KERNEL_DISPATCH = 2
_PACKET = struct.Struct("<6H5I4Q")
_QUEUE = struct.pack("<64x2I184x", simulator.LDS_APERTURE, simulator.SCRATCH_APERTURE)


class _Scratch(NamedTuple):
    size: int
    descriptor: bytes
    flat_init: int


def launch(
    binary: bytes,
    kernel: str,
    grid: Sequence[int] = (1, 1, 1),
    block: Sequence[int] = (1, 1, 1),
    args: Sequence[Argument] = (),
    dynamic_lds: int = 0,
    *,
    step_limit: int = 100_000_000,
    trace: Trace = None,
) -> Counters:
    """Run a kernel of a linked code object on `grid` workgroups of `block` work-items.

    An argument is a numpy array (a buffer, updated in place), a numpy scalar or `bytes` (by value),
    `None` (null), a `Local`, or a `Buffer`, `Texture`, `Sampler` or `Table`. A workgroup may
    execute `step_limit` wave instructions. `trace` is called with a line of text after each one.

    Raises SimulationError if the kernel misbehaves, and TypeError or ValueError if it cannot start.
    """
    code = load(object_bytes(binary))
    entry = code.kernel(kernel)
    grid, block = _shape("grid", grid), _shape("block", block)
    _check_extent(entry, grid, block)
    descriptor, processor = entry.descriptor, code.processor.encode()

    space = AddressSpace(code.image, code.writable)
    dynamic_lds = count("dynamic_lds", dynamic_lds, 0, 1 << 24)
    segment = ArgumentSegment(entry, Binder(processor, space), dynamic_lds)
    segment.set_explicit(args)
    scratch_bytes = descriptor.scratch_bytes
    if descriptor.properties & _USES_DYNAMIC_STACK:
        scratch_bytes += _DYNAMIC_STACK_BYTES
    if max(segment.lds_bytes, scratch_bytes) >= 1 << 31:
        raise ValueError(f"{kernel} asks for gigabytes of LDS or scratch")
    start = descriptor.entry_offset + (_PRELOAD_HEADER_BYTES if descriptor.preload & 0x7F else 0)
    if entry.descriptor_offset + start not in code.code:
        raise ValueError(f"the descriptor of {kernel} does not point at code")

    wave_size = 32 if descriptor.properties & _WAVE32 else 64
    scratch = _Scratch(
        scratch_bytes,
        simulator.scratch_descriptor(wave_size),
        simulator.flat_scratch_init(processor, scratch_bytes),
    )
    user_sgprs = _user_sgprs(entry, space, segment, grid, block, scratch)
    return run(
        binary,
        kernel,
        space,
        step_limit,
        trace,
        processor=processor,
        wave_size=wave_size,
        rsrc=(descriptor.rsrc1, descriptor.rsrc2, descriptor.rsrc3),
        user_sgprs=user_sgprs,
        code=code.code,
        entry=entry.descriptor_offset + start,
        grid=grid,
        block=block,
        lds_bytes=segment.lds_bytes,
        scratch_bytes=scratch_bytes,
    )


def _shape(name: str, sizes: Sequence[int]) -> Shape:
    if not hasattr(sizes, "__len__") or not 1 <= len(sizes) <= 3:
        raise TypeError(f"{name} must hold one to three integers, as (64, 1, 1), not {sizes!r}")
    return (*(count(f"each size in {name}", size, 1, (1 << 32) - 1) for size in sizes), 1, 1)[:3]


def _check_extent(kernel: Kernel, grid: Shape, block: Shape) -> None:
    limit = min(kernel.max_workgroup_size, MAX_WORKGROUP_SIZE)
    if math.prod(block) > limit:
        raise ValueError(f"block {block} is too large: {kernel.name} allows {limit} work-items")
    if any(kernel.required_block) and block != kernel.required_block:
        raise ValueError(f"{kernel.name} requires block {kernel.required_block}, not {block}")
    if any(groups * items >= 1 << 32 for groups, items in zip(grid, block, strict=True)):
        raise ValueError(f"grid {grid} of block {block} has 2**32 or more work-items on one axis")


def _user_sgprs(
    kernel: Kernel,
    space: AddressSpace,
    segment: ArgumentSegment,
    grid: Shape,
    block: Shape,
    scratch: _Scratch,
) -> bytes:
    """Map the queue, the arguments and the packet, and return what the descriptor asks for."""
    descriptor = kernel.descriptor
    extent = [groups * items for groups, items in zip(grid, block, strict=True)]
    dimensions = 3 if extent[2] > 1 else 2 if extent[1] > 1 else 1
    queue = space.map("the queue", _QUEUE)
    segment.set_hidden(
        {
            **{f"hidden_block_count_{axis}": n for axis, n in zip("xyz", grid, strict=True)},
            **{f"hidden_group_size_{axis}": n for axis, n in zip("xyz", block, strict=True)},
            "hidden_grid_dims": dimensions,
            "hidden_dynamic_lds_size": segment.lds_bytes - descriptor.lds_bytes,
            "hidden_shared_base": simulator.LDS_APERTURE,
            "hidden_private_base": simulator.SCRATCH_APERTURE,
            "hidden_queue_ptr": queue,
        }
    )
    arguments = space.map("the kernel arguments", segment.content, scalar_granule=64)
    sizes = (*block, 0, *extent, scratch.size, segment.lds_bytes)
    pointers = (IMAGE_ADDRESS + kernel.descriptor_offset, arguments, 0, 0)
    packet = _PACKET.pack(_KERNEL_DISPATCH, dimensions, *sizes, *pointers)
    by_property_bit = (
        scratch.descriptor,
        struct.pack("<Q", space.map("the dispatch packet", packet)),
        struct.pack("<Q", queue),
        struct.pack("<Q", arguments),
        bytes(8),  # the dispatch id
        struct.pack("<Q", scratch.flat_init),
        struct.pack("<I", scratch.size),
    )
    enabled = [v for bit, v in enumerate(by_property_bit) if descriptor.properties >> bit & 1]
    first, length = 4 * (descriptor.preload >> 7), 4 * (descriptor.preload & 0x7F)
    return b"".join([*enabled, segment.content[first : first + length].ljust(length, b"\0")])
