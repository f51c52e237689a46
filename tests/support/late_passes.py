"""Pieces of machine code for the late passes."""

from tests.support.machine_code import after


def lines_of(text):
    return [line.strip() for line in text.replace("A:", "A:;").split(";")]


def check_additions(gpu, text, *passes):
    """The passes must add exactly the lines that start with a plus."""
    lines = lines_of(text)
    given = ";".join(line for line in lines if not line.startswith("+"))
    assert after(gpu, given, *passes) == after(gpu, ";".join(line.lstrip("+") for line in lines))


LOAD0, LOAD1 = (f"global_load_dword v{n}, v[8:9], off" for n in range(2))
STORE = "global_store_dword v[8:9], v7, off"
USE0, USE1 = (f"v_not_b32 v5, v{n}" for n in range(2))
SCALAR_LOAD = "s_load_dword s0, s[2:3], 0"
FIRST_LANE = "v_readfirstlane_b32 s0, v1"
FILLER = "v_mov_b32 v9, 0; "
