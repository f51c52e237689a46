"""Runs libFuzzer on one target, inside the interpreter of python.cpp."""

import ctypes
import hashlib
import random
import re
import sys
import traceback
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

from tests.fuzz.mutations import mutate_text
from tests.fuzz.targets import HEADER_BYTES, TARGETS

_process = ctypes.CDLL(None)


def is_available():
    return hasattr(_process, "fuzz_main")


def _record(folder, data, error):
    """An exception does not end the run. The shortest input of each cause is kept."""
    cause = re.sub(r"\.\d+|[%\w]*\d\w*|on '.*':", "N", repr(error).partition("\\n")[0])
    path = folder / f"error-{hashlib.sha1(cause.encode()).hexdigest()[:12]}"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), "utf-8")


def fuzz(target, findings, flags):
    """Never returns: libFuzzer ends the process."""
    mutate_bytes = CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_size_t)(("LLVMFuzzerMutate", _process))

    @CFUNCTYPE(c_int, c_void_p, c_size_t)
    def test(address, size):
        data = ctypes.string_at(address, size)
        try:
            target.run(data)
        except Exception as error:
            _record(findings, data, error)
        return 0

    @CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_size_t, c_uint)
    def mutate(address, size, capacity, seed):
        rng = random.Random(seed)
        if not target.is_text or size <= HEADER_BYTES or rng.random() < 0.3:
            return mutate_bytes(address, size, capacity)
        data = ctypes.string_at(address, size)
        header = rng.randbytes(HEADER_BYTES) if rng.random() < 0.1 else data[:HEADER_BYTES]
        data = (header + mutate_text(rng, data[HEADER_BYTES:]))[:capacity]
        ctypes.memmove(address, data, len(data))
        return len(data)

    for name, function in ("fuzz_test", test), ("fuzz_mutate", mutate):
        c_void_p.in_dll(_process, name).value = ctypes.cast(function, c_void_p).value
    arguments = [b"fuzz", *(flag.encode() for flag in flags)]
    sys.exit(_process.fuzz_main(len(arguments), (c_char_p * (len(arguments) + 1))(*arguments)))


if __name__ == "__main__":
    fuzz(TARGETS[sys.argv[1]], Path(sys.argv[2]), sys.argv[3:])
