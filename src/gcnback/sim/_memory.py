"""The simulated address space: which of the host's buffers a kernel sees, and where."""

from typing import NamedTuple

import numpy as np

from gcnback._core.sim.engine import REGION_BITS

Storage = bytes | bytearray | np.ndarray

# Each region starts just below a multiple of 4 GiB, so that an address computed without its carry
# misses. Buffers are aligned as the HSA allocators align them.
_BUFFER_START = (1 << 32) - 256
_MAX_BUFFER_BYTES = (1 << REGION_BITS) - (1 << 32)
IMAGE_ADDRESS = (1 << REGION_BITS) + (1 << 32) - 4096


class Region(NamedTuple):
    name: str
    address: int
    storage: Storage
    size: int
    scalar_size: int
    """Scalar loads may read this far. Past the end of `storage` they get junk."""
    writable: range


class AddressSpace:
    """Region n lies within the addresses whose bits from REGION_BITS up are n + 1."""

    def __init__(self, image: bytes, writable: range) -> None:
        storage = bytearray(image) if writable else image
        size = len(image)
        self.regions = [Region("the code object", IMAGE_ADDRESS, storage, size, size + 3, writable)]

    def map(
        self, name: str, storage: Storage, *, is_writable: bool = False, scalar_granule: int = 4
    ) -> int:
        """Make `storage` visible to the kernel, and return its address."""
        size = storage.nbytes if isinstance(storage, np.ndarray) else len(storage)
        if size > _MAX_BUFFER_BYTES:
            raise ValueError(f"{name} has {size} bytes, and the limit is {_MAX_BUFFER_BYTES}")
        address = (len(self.regions) + 1 << REGION_BITS) + _BUFFER_START
        scalar_size = size + -size % scalar_granule
        writable = range(size if is_writable else 0)
        self.regions.append(Region(name, address, storage, size, scalar_size, writable))
        return address
