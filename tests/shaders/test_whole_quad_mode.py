"""Kills, demotes and helper lanes: each shader must give what numpy says, from both compilers."""

import itertools
import re

import numpy as np
import pytest

import gcnback
from tests.support.gpus import GFX900, GFX1030, GFX1030_W64, GFX1100, GFX1100_W64, GFX1200
from tests.support.shading import llc_shader, shade

PIXELS = 128
_RNG = np.random.default_rng(7)
A, B = np.float32(_RNG.integers(-3, 9, (2, PIXELS)))
COVERED = (_RNG.random(PIXELS) < 0.7) | (np.arange(PIXELS) % 32 == 0)
EXPORT = "call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %a, float %b, float 1.0, "
EXPORT += "i1 true, i1 true)"


def shader(body, parameters="", attributes="", convention="amdgpu_ps"):
    """The body computes %r from %a and %b."""
    return f"""target triple = "amdgcn-mesa-mesa3d"
    define {convention} void @main({parameters}float %a, float %b) {attributes} {{
    entry:
      {body}
      {EXPORT}
      ret void
    }}"""


def step(result, value, mode="wqm"):
    """IR for the value of the pixel's horizontal neighbour, less its own."""
    return f"""
      {result}.own = bitcast float {value} to i32
      {result}.bits = call i32 @llvm.amdgcn.mov.dpp.i32(i32 {result}.own, i32 177, i32 15, i32 15,
                                                        i1 true)
      {result}.other = bitcast i32 {result}.bits to float
      {result}.step = fsub float {result}.other, {value}
      {result} = call float @llvm.amdgcn.{mode}.f32(float {result}.step)"""


def stepped(values):
    return values[np.arange(len(values)) ^ 1] - values


def discard(kind, test):
    name = {"kill": "kill", "demote": "wqm.demote"}[kind]
    return f"%keep = fcmp {test}\n call void @llvm.amdgcn.{name}(i1 %keep)\n"


def when(test, body):
    return f"""%c = fcmp {test}
      br i1 %c, label %then, label %join
    then:
      {body}
      br label %join
    join:
    """


@pytest.fixture(params=[GFX900, GFX1030, GFX1100_W64, GFX1200], ids=str)
def device(request):
    return request.param


@pytest.fixture(params=["O2", "O0", "llc"])
def check(request, device):
    def run(source, survives, result, columns=(A, B), coverage=COVERED, **keywords):
        if request.param == "llc":
            binary = llc_shader(device, source)
        else:
            binary = device.compile(source, int(request.param[1])).binary
        alive, colors = shade(device, binary, columns, coverage, **keywords)
        np.testing.assert_array_equal(alive, coverage & survives)
        np.testing.assert_array_equal(colors[:, 0], np.broadcast_to(result, alive.shape)[alive])

    return run


def instructions(listing):
    """Without waits and hints."""
    lines = re.findall(r"^\t((?:[sv]_|exp|ds_|global_|image_|lds_).*)", listing, re.MULTILINE)
    return [line for line in lines if not re.match(r"s_(wait|nop|delay|clause|code_end)", line)]


def exec_writes(gpu, source):
    code = instructions(gpu.compile(source).asm)
    return [line.split()[0] for line in code if re.search(r"^\w+ exec|saveexec", line)]


# Kill by one compare

EDGES = np.float32([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 2.5])
LEFT, RIGHT = np.float32(list(itertools.product(EDGES, EDGES))).T
RELATIONS = {"eq": "=", "gt": ">", "ge": ">=", "lt": "<", "le": "<=", "ne": "<>"}
PREDICATES = {"false": "", "true": "<=>?", "ord": "<=>", "uno": "?"}
PREDICATES |= {f"o{name}": outcomes for name, outcomes in RELATIONS.items()}
PREDICATES |= {f"u{name}": outcomes + "?" for name, outcomes in RELATIONS.items()}


def holds(predicate, x, y):
    outcomes = {"<": x < y, "=": x == y, ">": x > y, "?": np.isnan(x) | np.isnan(y)}
    return sum((outcomes[o] for o in PREDICATES[predicate]), np.zeros(len(LEFT), bool))


@pytest.mark.parametrize(
    ("device", "kind"),
    [(GFX900, "kill"), (GFX1030, "demote"), (GFX1100, "kill"), (GFX1200, "kill")],
    ids=str,
)
@pytest.mark.parametrize("predicate", PREDICATES)
def test_every_predicate_is_inverted_exactly(device, predicate, kind):
    constants = {"0.0": 0, "-0.0": 0, "2.5": 2.5, "0x7FF0000000000000": np.inf}
    constants["0x7FF8000000000000"] = np.nan
    cases = [("%a, %b", LEFT, RIGHT)]
    for text, value in constants.items():
        cases += [
            (f"%a, {text}", LEFT, np.float32(value)),
            (f"{text}, %a", np.float32(value), LEFT),
        ]
    for operands, x, y in cases:
        body = discard(kind, f"{predicate} float {operands}")
        source = shader(body + (step("%r", "%b") if kind == "demote" else "%r = fneg float %b"))
        binary = device.compile(source).binary
        alive, _ = shade(device, binary, (LEFT, RIGHT), np.ones(len(LEFT), bool))
        np.testing.assert_array_equal(alive, holds(predicate, x, y), operands)


@pytest.mark.parametrize("predicate", PREDICATES)
def test_llvm_kills_the_same_pixels(predicate):
    for operands in ("%a, %b", "%a, 2.5", "1.0, %a"):
        source = shader(discard("kill", f"{predicate} float {operands}") + "%r = fneg float %b")
        ours, theirs = (
            shade(GFX1030_W64, binary, (LEFT, RIGHT), np.ones(len(LEFT), bool))
            for binary in (GFX1030_W64.compile(source).binary, llc_shader(GFX1030_W64, source))
        )
        np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize(
    ("predicate", "inverse"), [("ogt", "ngt"), ("ule", "gt"), ("ord", "u"), ("uno", "o")]
)
def test_a_kill_is_one_compare(predicate, inverse, opt_level):
    source = shader(discard("kill", f"{predicate} float %a, %b") + "%r = fadd float %a, %b")
    code = instructions(GFX1030.compile(source, opt_level).asm)
    names = [re.sub(r"_e\d\d", "", line.split()[0]) for line in code[:3]]
    assert names == [f"v_cmp_{inverse}_f32", "s_andn2_b32", "s_cbranch_execz"]


# Control flow

LOOP = """br label %loop
    loop:
      %i = phi float [0.0, %entry], [%next, %latch]
      {}
      br label %latch
    latch:
      %next = fadd float %i, 1.0
      %more = fcmp olt float %next, {}
      br i1 %more, label %loop, label %done
    done:
"""
PLACES = {
    "straight": (lambda kind: discard(kind, "ogt float %a, 0.0"), A > 0),
    "branch": (
        lambda kind: when("olt float %b, 4.0", discard(kind, "ogt float %a, 0.0")),
        (B >= 4) | (A > 0),
    ),
    "divergent loop": (
        lambda kind: LOOP.format(discard(kind, "une float %i, %a"), "%b"),
        (A < 0) | (np.maximum(B, 1) <= A),
    ),
    "uniform loop": (
        lambda kind: LOOP.format(discard(kind, "une float %i, %a"), "5.0"),
        (A < 0) | (A >= 5),
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_killed_lane_stays_off(check, place):
    body, survives = PLACES[place]
    check(shader(body("kill") + "%r = fadd float %a, %b"), survives, A + B)


@pytest.mark.parametrize("place", PLACES)
def test_a_demoted_lane_still_helps(check, place):
    body, survives = PLACES[place]
    source = shader(body("demote") + "%p = fmul float %a, %b" + step("%r", "%p"))
    check(source, survives, stepped(A * B))


@pytest.mark.parametrize("place", PLACES)
def test_a_kill_among_helpers(check, place):
    body, survives = PLACES[place]
    source = shader(body("kill") + "%r = call float @llvm.amdgcn.wqm.f32(float %b)")
    check(source, survives, B)


@pytest.mark.parametrize("kind", ["kill", "demote"])
@pytest.mark.parametrize("place", PLACES)
def test_a_wave_without_pixels_ends_with_an_export(check, place, kind):
    source = shader(PLACES[place][0](kind) + step("%r", "%b"))
    check(source, False, 0, columns=np.zeros((2, PIXELS)))


def test_an_endless_loop_ends_when_all_are_killed(check):
    body = """br label %loop
    loop:
      %i = phi float [0.0, %entry], [%next, %loop]
      %next = fadd float %i, 1.0
    """
    body += discard("kill", "olt float %i, %a") + "br label %loop\nnever:\n %r = fneg float %a"
    check(shader(body), False, 0)


@pytest.mark.parametrize(
    ("gpu", "exports", "owed"),
    [
        (GFX900, "00", ["exp null off, off, off, off done vm"]),
        (GFX1030, "10", ["exp null off, off, off, off done vm"]),
        (GFX1030, "00", []),
        (GFX1100, "11", ["exp mrt0 off, off, off, off done"]),
        (GFX1100, "01", ["exp mrtz off, off, off, off done"]),
        (GFX1100, "00", []),
    ],
    ids=str,
)
def test_the_export_that_each_family_is_owed(gpu, exports, owed):
    attributes = '"amdgpu-color-export"="{}" "amdgpu-depth-export"="{}"'.format(*exports)
    source = shader(discard("kill", "ogt float %a, %b") + "%r = fneg float %a", "", attributes)
    code = instructions(gpu.compile(source).asm)
    assert [line for line in code if "off, off" in line] == owed


@pytest.mark.parametrize("kind", ["kill", "demote"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("has_helpers", [False, True])
def test_a_wave_that_dies_after_its_last_export_makes_no_other(device, place, kind, has_helpers):
    body = "%r = fneg float %b\n" + EXPORT + "\n" + PLACES[place][0](kind)
    source = shader(body + step("%s", "%b") * has_helpers)
    last = "store float %s, ptr addrspace(1) %out" * has_helpers
    source = last.join(source.rsplit(EXPORT, 1)).replace(
        "@main(", "@main(ptr addrspace(1) inreg %out, "
    )
    result, zeros = device.compile(source), np.zeros((2, PIXELS))
    alive, _ = shade(device, result.binary, zeros, COVERED, sgprs=[np.zeros(1, np.float32)])
    np.testing.assert_array_equal(alive, COVERED)
    assert result.asm.count(" done") == 1


@pytest.mark.parametrize("limit", [-9, 3, 9])
def test_only_a_kill_before_the_last_export_owes_one(device, limit):
    body = f"""%r = fneg float %b
      %c = fcmp olt float %a, {limit}.0
      br i1 %c, label %dies, label %exports
    dies:
      call void @llvm.amdgcn.kill(i1 false)
      ret void
    exports:"""
    alive, _ = shade(device, device.compile(shader(body)).binary, (A, B), COVERED)
    np.testing.assert_array_equal(alive, COVERED & (limit <= A))


# Helpers


@pytest.mark.parametrize("query", ["live.mask", "ps.live"])
def test_helpers_see_that_they_are_not_live(check, query):
    body = f"%live = call i1 @llvm.amdgcn.{query}()\n %p = select i1 %live, float %a, float 64.0"
    check(shader(body + step("%r", "%p")), True, stepped(np.where(COVERED, A, 64)))


def test_the_live_mask_follows_a_demote(check):
    body, survives = PLACES["branch"]
    body = body("demote") + "%live = call i1 @llvm.amdgcn.live.mask()\n"
    body += "%p = select i1 %live, float %a, float 64.0" + step("%r", "%p")
    check(shader(body), survives, stepped(np.where(COVERED & survives, A, 64)))


def test_a_vote_reaches_the_quad(check):
    body = """%c = fcmp ogt float %a, 6.0
      %any = call i1 @llvm.amdgcn.wqm.vote(i1 %c)
      %r = select i1 %any, float %a, float %b"""
    votes = (COVERED & (A > 6)).reshape(-1, 4).any(1).repeat(4)
    check(shader(body), True, np.where(votes, A, B))


def test_strict_quads_ignore_branches(check):
    body = """%half = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %half)
      %low = and i32 %lane, 3
      %p = uitofp i32 %low to float""" + step("%s", "%p", "strict.wqm")
    source = shader(when("olt float %b, 4.0", body) + "%r = phi float [%s, %then], [%a, %entry]")
    check(source, True, np.where(B < 4, stepped(np.arange(PIXELS) % 4), A))


STORES = """%index = fptoui float %b to i32
      %p = getelementptr [2 x float], ptr addrspace(1) %out, i32 %index
      store float %a, ptr addrspace(1) %p
      %q = getelementptr float, ptr addrspace(1) %p, i32 1
      %old = atomicrmw fmax ptr addrspace(1) %q, float 20.0 syncscope("agent") monotonic
"""


BUFFER_STORES = """%index = fptoui float %b to i32
      %p = shl i32 %index, 3
      call void @llvm.amdgcn.raw.buffer.store.f32(float %a, <4 x i32> %out, i32 %p, i32 0, i32 0)
      %word = call i32 @llvm.amdgcn.raw.buffer.atomic.swap.i32(i32 1101004800, <4 x i32> %out,
                                                               i32 %p, i32 4, i32 0)  ; 20.0
      %old = bitcast i32 %word to float
"""


@pytest.mark.parametrize(
    ("check", "is_buffer"),
    [("O2", False), ("O0", False), ("O2", True), ("O0", True), ("llc", True)],
    indirect=["check"],
)
def test_helpers_neither_store_nor_update(check, is_buffer):
    """LLVM lets helpers store through pointers."""
    memory = np.full((PIXELS, 2), 9, np.float32)
    body = discard("demote", "ogt float %a, 0.0") + (BUFFER_STORES if is_buffer else STORES)
    body += step("%s", "%a") + "\n%r = fadd float %s, %old"
    source = shader(body, ("<4 x i32>" if is_buffer else "ptr addrspace(1)") + " inreg %out, ")
    out = gcnback.sim.Buffer(memory) if is_buffer else memory
    check(source, A > 0, stepped(A) + 9, (A, np.arange(PIXELS)), sgprs=[out])
    written = np.stack([A, np.full(PIXELS, 20)], 1)
    np.testing.assert_array_equal(memory, np.where((COVERED & (A > 0))[:, None], written, 9))


def test_a_sample_sees_demoted_lanes(check):
    """Each level of the texture holds its own number, and each quad spans four texels."""
    levels = [np.full((16 >> level, 16 >> level, 4), level, np.float32) for level in range(5)]
    body = """%u = fmul float %b, 0.25
      %r = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %u, <8 x i32> %texture,
          <4 x i32> %sampler, i1 false, i32 0, i32 0)"""
    parameters = "<4 x i32> inreg %sampler, <8 x i32> inreg %texture, "
    source = shader(discard("demote", "ogt float %a, 0.0") + body, parameters)
    texture = gcnback.sim.Texture([level[0] for level in levels], kind="1d")
    check(source, A > 0, 2, (A, np.arange(PIXELS) % 2), sgprs=[gcnback.sim.Sampler(), texture])


def test_helpers_call_what_a_derivative_needs(device):
    source = shader("%p = call amdgpu_gfx float @square(float %a)" + step("%r", "%p"))
    source += """define internal amdgpu_gfx float @square(float %x) noinline {
      %y = fmul float %x, %x
      ret float %y
    }"""
    assert len(exec_writes(device, source)) == 2


def calling(body, inner):
    """A shader whose @outer passes its operand to a function that computes %y from %x."""
    return f"""{shader(body)}
    define internal amdgpu_gfx float @outer(float %x) noinline {{
      %y = call amdgpu_gfx float @inner(float %x)
      ret float %y
    }}
    define internal amdgpu_gfx float @inner(float %x) noinline {{
      {inner}
      ret float %y
    }}"""


@pytest.mark.parametrize("check", ["O2", "O0"], indirect=True)
def test_helpers_run_for_a_derivative_in_a_callee(check):
    body = discard("demote", "ogt float %a, 0.0") + "%p = fmul float %a, %b\n"
    body += "%r = call amdgpu_gfx float @outer(float %p)"
    check(calling(body, step("%y", "%x")), A > 0, stepped(A * B))


def test_helpers_never_call_what_stores():
    body = "%p = call amdgpu_gfx float @outer(float %a)" + step("%r", "%p")
    inner = "store float %x, ptr addrspace(1) null\n %y = fneg float %x"
    with pytest.raises(gcnback.Unsupported, match="helper lanes"):
        GFX1030.compile(calling(body, inner))


def test_a_part_leaves_its_results_in_helpers_too(device):
    source = """target triple = "amdgcn-mesa-mesa3d"
    define amdgpu_ps { float, float } @main(float %a, float %b) "amdgpu-ps-wqm-outputs" {
      %p = fmul float %a, %b
      %first = insertvalue { float, float } poison, float %p, 0
      %both = insertvalue { float, float } %first, float %a, 1
      ret { float, float } %both
    }"""
    binary = device.compile(source).binary
    shaded = gcnback.sim.shade(binary, "main", [A, B], COVERED, device.wave_size, returns=True)
    quads = COVERED.reshape(-1, 4).any(1).repeat(4)
    np.testing.assert_array_equal(
        shaded.vgprs[:2, quads].view(np.float32), [(A * B)[quads], A[quads]]
    )
    assert instructions(device.compile(source).asm)[-1].split()[1].startswith("exec")


def test_a_strict_load_runs_for_the_quad(check):
    body = """%half = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %half)
      %low = and i32 %lane, 31
      %at = getelementptr float, ptr addrspace(1) %table, i32 %low
      %p = load float, ptr addrspace(1) %at""" + step("%s", "%p", "strict.wqm")
    body = when("olt float %b, 4.0", body) + "%r = phi float [%s, %then], [%a, %entry]"
    table = np.float32(np.arange(32) ** 2)
    steps = stepped(np.resize(table, PIXELS))
    source = shader(body, "ptr addrspace(1) inreg %table, ")
    check(source, True, np.where(B < 4, steps, A), sgprs=[table])


@pytest.mark.parametrize("check", ["O2", "O0"], indirect=True)
@pytest.mark.parametrize("divergent", ["offset", "descriptor"])
def test_a_strict_waterfall_runs_for_the_quad(check, divergent):
    body = """%lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      %low = and i32 %lane, 3
      %at = shl i32 %low, 2
      %base = extractelement <4 x i32> %table, i32 0
      %sum = add i32 %base, %at
      %moved = insertelement <4 x i32> %table, i32 %sum, i32 0
      %p = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> {}, i32 0, i32 {}, i32 0)"""
    body = body.format(*(("%table", "%at") if divergent == "offset" else ("%moved", 0)))
    body = when("olt float %b, 4.0", body + step("%s", "%p", "strict.wqm"))
    source = shader(body + "%r = phi float [%s, %then], [%a, %entry]", "<4 x i32> inreg %table, ")
    table = np.float32([1, 4, 9, 16])
    lanes = np.arange(32)
    steps = stepped(table[lanes % 4])
    expected = np.where(B[:32] < 4, steps, A[:32])
    check(source, True, expected, (A[:32], B[:32]), COVERED[:32], sgprs=[gcnback.sim.Buffer(table)])


def test_a_shader_that_needs_no_switch_gets_none(device):
    body = "%live = call i1 @llvm.amdgcn.live.mask()\n %p = select i1 %live, float %a, float 0.0\n"
    body += "call void @llvm.amdgcn.kill(i1 true)" + step("%r", "%p", "softwqm")
    assert exec_writes(device, shader(body)) == []


def test_a_soft_request_counts_once_helpers_run(check):
    body = step("%s", "%a") + "\n%p = fmul float %s, %b" + step("%r", "%p", "softwqm")
    check(shader(body), True, stepped(stepped(A) * B))


def test_a_run_of_effects_shares_one_switch():
    body = STORES.replace("fmax", "xchg") + step("%s", "%a") + step("%r", "%s")
    source = shader(body, "ptr addrspace(1) inreg %out, ")
    assert exec_writes(GFX1030, source) == ["s_wqm_b32", "s_and_saveexec_b32", *["s_mov_b32"] * 2]


@pytest.mark.parametrize("kind", ["kill", "demote"])
@pytest.mark.parametrize("place", ["straight", "branch", "divergent loop"])
def test_no_more_instructions_than_llvm(device, place, kind):
    source = shader(PLACES[place][0](kind) + step("%r", "%b"))
    theirs = instructions(llc_shader(device, source, "asm").decode())
    assert len(instructions(device.compile(source).asm)) <= len(theirs)


# The first exec


@pytest.mark.parametrize("mask", [-1, 0x0123456789ABCDEF])
def test_init_exec(device, mask):
    source = shader(f"call void @llvm.amdgcn.init.exec(i64 {mask})\n %r = fadd float %a, %b")
    lanes = np.arange(PIXELS) % device.wave_size
    binary = device.compile(source).binary
    alive, colors = shade(device, binary, (A, B), COVERED)
    np.testing.assert_array_equal(alive, np.int64(mask) >> lanes & 1)
    np.testing.assert_array_equal(colors[:, 0], (A + B)[alive])


@pytest.mark.parametrize("count", [1, 31, 32, 33, 64])
def test_init_exec_from_input(device, count):
    body = "call void @llvm.amdgcn.init.exec.from.input(i32 %info, i32 8)\n %r = fadd float %a, %b"
    binary = device.compile(shader(body, "i32 inreg %info, ")).binary
    alive, _ = shade(device, binary, (A, B), COVERED, sgprs=[0xFF80FF | count << 8])
    np.testing.assert_array_equal(alive, np.arange(PIXELS) % device.wave_size < count)


def test_a_kill_in_a_function_that_stays_is_refused():
    source = """define amdgpu_gfx void @f(i1 %keep) {
      call void @llvm.amdgcn.kill(i1 %keep)
      ret void
    }"""
    with pytest.raises(gcnback.Unsupported, match="kill"):
        GFX1030.compile(source)


@pytest.mark.parametrize("processor", ["gfx90a", "gfx942", "gfx950"])
def test_a_processor_without_exports_ends_early_without_one(processor):
    body = "%c = fcmp olt float %a, %b\ncall void @llvm.amdgcn.kill(i1 %c)"
    source = shader(body).replace(EXPORT, "store volatile float %a, ptr addrspace(1) null")
    listing = gcnback.compile(source, processor, config=gcnback.PassConfig(verify=True)).asm
    assert listing.count("s_endpgm") == 2 and "exp " not in listing


STACK_SLOT = """%slot = alloca float, addrspace(5)
  store volatile float 0.0, ptr addrspace(5) %slot
"""
RELOAD = "\n %p = load volatile float, ptr addrspace(5) %slot" + step("%r", "%p")


@pytest.mark.parametrize("check", ["O2", "O0"], indirect=True)
def test_helpers_call_what_writes_their_stack(check):
    body = "call amdgpu_gfx void @put(ptr addrspace(5) %slot, float %a)"
    callee = """define internal amdgpu_gfx void @put(ptr addrspace(5) %to, float %x) noinline {
      store float %x, ptr addrspace(5) %to
      ret void
    }"""
    check(shader(STACK_SLOT + body + RELOAD) + callee, True, stepped(A))


def test_a_flat_store_that_may_be_to_a_helpers_stack_is_refused():
    body = """%flat = addrspacecast ptr addrspace(5) %slot to ptr
      %c = fcmp ogt float %b, 0.0
      %to = select i1 %c, ptr %flat, ptr %other
      store float %a, ptr %to"""
    with pytest.raises(gcnback.Unsupported, match="flat pointer"):
        GFX1100.compile(shader(STACK_SLOT + body + RELOAD, "ptr inreg %other, "))


def test_helpers_never_call_what_asks_whether_they_are_live():
    body = "%p = call amdgpu_gfx float @outer(float %a)" + step("%r", "%p")
    inner = "%live = call i1 @llvm.amdgcn.live.mask()\n %y = uitofp i1 %live to float"
    with pytest.raises(gcnback.Unsupported, match="which lanes are live"):
        GFX1030.compile(calling(body, inner))


@pytest.mark.parametrize("kind", ["demote", "kill"])
def test_a_move_within_whole_quads_needs_no_old_value(device, kind):
    """A killed neighbour leaves the old value, here the pixel's own."""
    body = discard(kind, "ogt float %b, 0.0") + step("%r", "%a")
    body = body.replace("mov.dpp.i32(", "update.dpp.i32(i32 %r.own, ").replace("true)", "false)")
    binary = device.compile(shader(body)).binary
    alive, colors = shade(device, binary, (A, B), COVERED)
    has_neighbour = (kind == "demote") | (B > 0)[np.arange(PIXELS) ^ 1]
    np.testing.assert_array_equal(colors[:, 0], np.where(has_neighbour, stepped(A), 0)[alive])
    assert ("v_sub_f32_dpp" in device.compile(shader(body)).asm) == (kind == "demote")
