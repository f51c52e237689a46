"""Small kernels that store what the reader made of them."""

import numpy as np

OUT = "ptr addrspace(1) %out"


def kernel(body, parameters="", before="", after=""):
    return (
        f"{before}\ndefine amdgpu_kernel void @k({OUT}{parameters}) {{\n"
        f"entry:\n{body}\nret void\n}}\n{after}"
    )


def written(gpu, source, size, *args):
    """The bytes that one work-item leaves in %out."""
    out = np.zeros(size, np.uint8)
    gpu.run(source, [out, *args], block=1, kernel="k")
    return out.tobytes()


def signed(value, bits):
    return value - (value >> bits - 1 << bits)
