"""The wait states around gfx950's scaled instructions."""

import pytest

from tests.support import GFX950
from tests.support.late_passes import FILLER, check_additions

PRODUCT = "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], {}, v[20:23], v[0:3], v30, v31 cbsz:{} blgp:4"
NARROW, WIDE = PRODUCT.format("v[10:13]", 4), PRODUCT.format("v[10:17]", 0)
READ = "v_not_b32 v5, v0"


@pytest.mark.parametrize(
    "text",
    [
        f"{NARROW}; {FILLER * 7}+s_nop 0; {READ}",
        f"{WIDE}; {FILLER * 11}+s_nop 0; {READ}",
        f"{WIDE}; {WIDE}",
        f"v_not_b32 v31, v5; +s_nop 1; {NARROW}",
        f"v_not_b32 v3, v5; +s_nop 1; {NARROW}",
        f"v_cvt_scalef32_pk_fp8_f32 v0, v1, v2, v3; {READ}",
        f"v_cvt_scalef32_pk_fp8_f32 v0, v1, v2, v3 op_sel:[0,0,0,1]; +s_nop 0; {READ}",
        f"v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, v3 op_sel:[0,0,1,0]; +s_nop 0; {READ}",
        f"v_cvt_scalef32_sr_pk_fp4_f16 v0, v1, v2, v3; +s_nop 0; {READ}",
    ],
)
def test_wait_states(text):
    check_additions(GFX950, text, "hazards")


@pytest.mark.parametrize("register", ["v3", "v31"])
def test_a_product_waits_for_its_addend_and_its_scales(register):
    load = f"global_load_dword {register}, v[8:9], off"
    check_additions(GFX950, f"{load}; +s_waitcnt vmcnt(0); {NARROW}", "waits")
