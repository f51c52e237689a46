"""The waits and hazards that only GCN 1 to 3 or CDNA 1 have."""

import pytest

from tests.support import GFX600, GFX700, GFX803, GFX908
from tests.support.late_passes import FIRST_LANE, SCALAR_LOAD, check_additions

STORE = "buffer_store_dword v1, v2, s[4:7], 0 offen"
READ, WRITE = "v_accvgpr_read_b32 v1, a1", "v_accvgpr_write_b32 a1, v1"


@pytest.mark.parametrize(
    ("gpu", "text"),
    [
        (GFX600, f"{STORE}; v_mov_b32 v2, 0; +s_waitcnt expcnt(0); v_mov_b32 v1, 0"),
        (GFX600, f"{STORE}; {STORE.replace('v1', 'v3')}; +s_waitcnt expcnt(1); v_mov_b32 v1, 0"),
        (GFX600, f"{STORE}; v_not_b32 v3, v1; s_mov_b64 exec, 0"),
        (GFX700, f"{STORE}; v_mov_b32 v1, 0"),
        (
            GFX803,
            "buffer_load_dword v0, off, s[4:7], 0;"
            + f"{STORE};" * 20
            + "+s_waitcnt vmcnt(14); v_not_b32 v0, v0",
        ),
    ],
    ids=str,
)
def test_waits(gpu, text):
    check_additions(gpu, text, "waits")


@pytest.mark.parametrize(
    ("gpu", "text"),
    [
        (GFX600, f"v_readfirstlane_b32 s2, v1; +s_nop 3; {SCALAR_LOAD}"),
        (GFX700, f"v_readfirstlane_b32 s2, v1; {SCALAR_LOAD}"),
        (GFX600, f"s_mov_b32 s2, 0; {SCALAR_LOAD}"),
        (GFX600, "s_mov_b32 s6, 0; +s_nop 3; s_buffer_load_dword s0, s[4:7], 0"),
        (GFX803, f"{FIRST_LANE}; +s_nop 4; buffer_load_dword v0, off, s[4:7], s0"),
        (GFX908, f"v_mov_b32 v1, 0; +s_nop 1; {WRITE}"),
        (GFX908, f"v_cmpx_eq_u32 vcc, v2, v3; +s_nop 3; {WRITE}"),
        (GFX908, f"{WRITE}; +s_nop 2; {READ}"),
        (GFX908, f"{WRITE}; +s_nop 2; v_mfma_f32_4x4x1f32 a[4:7], a1, v2, a[4:7]"),
        (GFX908, f"{READ}; +s_nop 1; ds_write_b32 v0, v1"),
        (GFX908, f"v_mov_b32 v2, 0; {READ}; +s_nop 0; ds_write_b32 v0, v2"),
    ],
    ids=str,
)
def test_hazards(gpu, text):
    check_additions(gpu, text, "hazards")
