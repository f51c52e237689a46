"""The simulated address space: which of the host's buffers a kernel sees, and where."""

from typing import NamedTuple

import numpy as np

from gcnback._core.python import simulator

REGION_BITS = simulator.REGION_BITS
Storage = bytes | bytearray | np.ndarray

# Each region starts just below a multiple of 4 GiB, so that an address computed without its carry
# misses. Buffers are aligned as the HSA allocators align them.
_BUFFER_START = (1 << 32) - 256
_MAX_BUFFER_BYTES = (1 << REGION_BITS) - (1 << 32)
_LOW_START = 1 << 31  # so that a pointer that is extended by its sign misses
_MAX_REGIONS = (1 << 47 - REGION_BITS) - 1  # a buffer resource has 48 bits of address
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

    def __init__(
        self, image: bytes, writable: range, address: int = IMAGE_ADDRESS, address_high: int = 0
    ) -> None:
        storage = bytearray(image) if writable else image
        size = len(image)
        self.regions = [Region("the code object", address, storage, size, size + 3, writable)]
        self.low_region = 0
        """The index of the one exception, which 32-bit pointers reach; 0 if there is none."""
        self._low_address = address_high << 32 | _LOW_START
        self._low_content = bytearray()
        self._arrays: dict[int, int] = {}

    def map(
        self, name: str, storage: Storage, *, is_writable: bool = False, scalar_granule: int = 4
    ) -> int:
        """Make `storage` visible to the kernel, and return its address."""
        size = storage.nbytes if isinstance(storage, np.ndarray) else len(storage)
        if size > _MAX_BUFFER_BYTES:
            raise ValueError(f"{name} has {size} bytes, and the limit is {_MAX_BUFFER_BYTES}")
        if len(self.regions) == _MAX_REGIONS:
            raise ValueError(f"the simulator holds at most {_MAX_REGIONS} buffers")
        address = (len(self.regions) + 1 << REGION_BITS) + _BUFFER_START
        scalar_size = size + -size % scalar_granule
        writable = range(size if is_writable else 0)
        self.regions.append(Region(name, address, storage, size, scalar_size, writable))
        return address

    def map_array(self, name: str, array: np.ndarray, *, is_shared: bool = True) -> int:
        """A shared array has one address, however often it is passed."""
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} must be a numpy array, not {type(array).__name__}")
        if array.dtype.hasobject:
            raise TypeError(f"{name} holds Python objects")
        if not array.flags.c_contiguous:
            raise ValueError(f"{name} is not C-contiguous, so it cannot be updated in place")
        if not is_shared:
            return self.map(name, array, is_writable=array.flags.writeable)
        if id(array) not in self._arrays:
            self._arrays[id(array)] = self.map(name, array, is_writable=array.flags.writeable)
        return self._arrays[id(array)]

    def map_low(self, content: bytes) -> int:
        """Returns a 32-bit pointer to a read-only copy."""
        self._low_content += bytes(-len(self._low_content) % 64)
        pointer = _LOW_START + len(self._low_content)
        self._low_content += content
        if not self.low_region:
            self.low_region = len(self.regions)
            self.map("the 32-bit tables", self._low_content)
        size = len(self._low_content)
        region = self.regions[self.low_region]
        self.regions[self.low_region] = region._replace(
            address=self._low_address, size=size, scalar_size=size
        )
        return pointer
