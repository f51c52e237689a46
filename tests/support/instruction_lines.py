"""Lines of assembly that exercise every row of the instruction tables."""

import re
from pathlib import Path

from tools.generators.isa_tables import read_rows

ROWS = read_rows(Path(__file__).parents[2] / "src/gcnback/_core")
FIXED = ("scc", "vcc", "m0")
NO_IMMEDIATE = re.compile(
    r"s_(endpgm|code_end|barrier(_leave)?|ttracedata(_m0)?|wait_idle|wakeup|icache_inv|\w+_off)"
)
IMMEDIATES = {"s_waitcnt": "vmcnt(13) lgkmcnt(5)", "s_delay_alu": "0x491"}
DPP16 = "row_shr:3 row_mask:0x5 bank_mask:0xa bound_ctrl:1"
DPP8 = "dpp8:[7,1,5,3,4,2,6,0] fi:1"


def rows_of(gpu):
    """Those that can be written."""
    column = gpu.processor.removeprefix("gfx").replace("-", "_")
    stand_ins = ("global", "scratch") if gpu.generation < 9 else ()
    rows = [(row, row.encodings[column]) for row in ROWS if column in row.encodings]
    return [(row, encoding) for row, encoding in rows if encoding.format not in stand_ins]


def names_halves(gpu):
    return gpu.generation == 11 or "+real-true16" in gpu.features


def cache_policies(gpu, row):
    """Three, of which the first makes an atomic return its result."""
    if gpu.generation < 12:
        is_cdna3 = gpu.processor in ("gfx942", "gfx950", "gfx9-4-generic")
        return ("sc0", "nt", "sc1") if is_cdna3 else ("glc", "slc", "dlc")
    if is_atomic(row):
        return "th:TH_ATOMIC_RETURN", "th:TH_ATOMIC_NT", "scope:SCOPE_DEV"
    kind = "STORE" if "writes_memory" in row.traits else "LOAD"
    return f"th:TH_{kind}_NT", f"th:TH_{kind}_HT", "scope:SCOPE_SYS"


def is_atomic(row):
    return {"reads_memory", "writes_memory"} <= row.traits and "loads_to_lds" not in row.traits


def register(gpu, operand, number, half="l"):
    """A register that suits an operand of a table row."""
    if operand == "mask":
        operand = f"s{gpu.wave_size}"
    place, pair, kind, width = re.fullmatch(
        r"([svamnuck]?)(2(?=[ifb]))?([ifbw]?)(\d+)", operand
    ).groups()
    bits = int(width) * int(pair or 1) // (gpu.wave_size // 32 if kind == "w" else 1)
    if place == "k":
        return "0x1234"
    file = {"a": "a", "c": "s", "s": "s"}.get(place, "v")
    if bits > 32:
        return f"{file}[{number}:{number + bits // 32 - 1}]"
    return (
        f"{file}{number}.{half}"
        if bits == 16 and file == "v" and names_halves(gpu)
        else f"{file}{number}"
    )


def operands(gpu, row, half="l"):
    """The written definitions and uses, each with its entry in the row."""
    uses = row.uses[:-1] if "tied" in row.traits else row.uses
    defs = row.defs[:1] if "swap_b" in row.name else row.defs
    return [
        [(o, register(gpu, o, first + 16 * i, half)) for i, o in enumerate(kinds) if o not in FIXED]
        for first, kinds in ((4, defs), (40, uses))
    ]


def scalar_lines(gpu, row, encoding):
    defs, uses = ([text for _, text in each] for each in operands(gpu, row))
    if "setreg" in row.name:
        yield True, ", ".join(["hwreg(1, 4, 2)", *uses])
    elif encoding.format in ("sopp", "sopk") or re.search("sendmsg_rtn|idx_on", row.name):
        immediate = [] if NO_IMMEDIATE.fullmatch(row.name) else [IMMEDIATES.get(row.name, "3")]
        uses = ["null"] if row.name.startswith("s_waitcnt_") and uses else uses
        yield True, ", ".join(defs + uses + immediate)
    else:
        yield True, ", ".join(defs + (["m0"] if "barrier" in row.name else uses))
        for source in ("0x12345", "-7", "0.5", "m0", "exec", "vcc_hi", "null", "src_shared_base"):
            if row.uses[:1] in (["c32"], ["c64"]) and "barrier" not in row.name:
                yield False, ", ".join([*defs, source, *uses[1:]])


def vector_operands(gpu, row, is_short, half="l"):
    vcc = "vcc" if gpu.wave_size == 64 else "vcc_lo"
    defs, uses = operands(gpu, row, half)
    if "writes_exec" in row.traits and gpu.generation >= 10:
        defs = []
    if row.name == "v_writelane_b32":
        uses[1] = ("c32", "m0")
    if "co_ci" in row.name or "cndmask" in row.name or row.defs[-1:] == ["mask"]:
        return ([vcc if is_short and o == "mask" else text for o, text in x] for x in (defs, uses))
    return ([text for _, text in each] for each in (defs, uses))


def source_variants(row, uses, is_long):
    first, *rest = uses
    signed = "-{}" if row.defs[1:] == ["mask"] else "-|{}|"  # a carry takes the place of abs
    if row.uses[0][0] not in "vac":
        for source in ("s8", "s[8:9]", "m0", "0x1234", "-16", "64", "-4.0"):
            if source != "-4.0" or "f" in row.uses[0] or "16" not in row.uses[0]:
                yield [source, *rest]
    if is_long and row.uses[0][0] == "f":
        yield from ([source, *rest] for source in (signed.format(first), "neg(2.0)"))
    for index in range(1, len(uses)):
        if is_long and row.uses[index][0] == "f":
            yield [*uses[:index], signed.format(uses[index]), *uses[index + 1 :]]


def vector_lines(gpu, row, encoding):
    """Whether llvm-mc must take it, then a mnemonic's suffix and operands."""
    is_native_short = encoding.format in ("vop1", "vop2", "vopc")
    forms = [("", is_native_short)]
    if is_native_short and "short_only" not in row.traits:
        forms = [("_e32", True), ("_e64", False)]
    for suffix, is_short in forms:
        defs, uses = vector_operands(gpu, row, is_short)
        plain = ", ".join(defs + uses)
        is_spelled = names_halves(gpu) or row.name not in ("v_mov_b16", "v_swap_b16")
        yield is_spelled, f"{suffix} {plain}"
        if not uses:
            continue
        high_defs, high_uses = vector_operands(gpu, row, is_short, "h")
        for each in (
            high_defs + uses,
            defs + high_uses[:1] + uses[1:],
            defs + uses[:1] + high_uses[1:],
        ):
            yield False, f"{suffix} {', '.join(each)}"
        for each in source_variants(row, uses, not is_short):
            yield False, f"{suffix} {', '.join(defs + each)}"
        for control in (DPP16, DPP8):
            yield False, f"{'_dpp' if is_short else '_e64_dpp'} {plain} {control}"
        for modifier in [] if is_short else long_modifiers(row, len(uses), encoding.format):
            # Before gfx8 a carry leaves no room for clamp, which llvm-mc drops.
            if gpu.generation >= 8 or row.defs[1:] != ["mask"] or modifier != "clamp":
                yield False, f"{suffix} {plain} {modifier}"
        if is_short:
            selects = " src0_sel:BYTE_2" + " src1_sel:WORD_1" * (encoding.format != "vop1")
            result = " dst_sel:WORD_0 dst_unused:UNUSED_SEXT" * (encoding.format != "vopc")
            yield False, f"_sdwa {plain}{result}{selects}"


def long_modifiers(row, count, layout):
    def bits(one, size):
        return str([int(i == one) for i in range(size)]).replace(" ", "")

    yield from ("clamp", "div:2")
    if re.match("v_cvt_(scalef32|sr_b?f16)", row.name):
        size = 4 if "writes_byte" in row.traits else count + 1
        yield from (f"op_sel:{bits(one, size)}" for one in range(size))
    if layout == "vop3p":
        ones = [count - 1] if "dot" in row.traits else [0, count - 1]
        for name in ("op_sel", "op_sel_hi", "neg_lo", "neg_hi"):
            yield from (f"{name}:{bits(one, count)}" for one in ones)


def memory_lines(gpu, row, encoding):
    defs, uses = ([text for _, text in each] for each in operands(gpu, row))
    glc, slc, dlc = cache_policies(gpu, row)
    is_silent = gpu.processor == "gfx908" and re.search("atomic_(pk_)?add_f", row.name)
    usual = slc if is_silent else glc
    if "prefetch" in row.name:
        yield from ((True, f"{uses[0]}, 0x124, {length}") for length in ("s56, 0", "null, 7"))
    elif not uses and encoding.format != "ds":
        yield True, ", ".join(defs)
    elif encoding.format == "smem":
        for offset in (
            "s56",
            "0x124",
            "s56 offset:0x124",
            "m0",
            f"0x10 {glc if gpu.generation == 12 else 'glc'}",
        ):
            is_everywhere = offset in ("s56", "m0")
            yield is_everywhere or gpu.generation >= 9, f"{defs[0]}, {uses[0]}, {offset}"
        yield True, f"{defs[0]}, {uses[0]}, 0xff"
    elif encoding.format == "ds":
        offset = (
            "offset0:3 offset1:200"
            if "2addr" in row.name
            else "offset:65000" + " gds" * bool(re.search("ordered|gws|gs_reg", row.name))
        )
        yield True, f"{', '.join(defs + uses)} {offset}"
    elif encoding.format.endswith("buffer"):
        to_lds = "loads_to_lds" in row.traits
        data = [] if to_lds else [register(gpu, row.uses[3], 4)] if row.uses[3:] else defs
        typed = "format:22" * (encoding.format == "tbuffer")
        zero = "null" if gpu.generation == 12 else "0"
        for address, offset, mode in (
            ("off", "s72", ""),
            ("v40", zero, "offen"),
            ("v[40:41]", "m0", "idxen offen"),
            *[("v[40:41]", "s72", "addr64")] * (gpu.generation < 8),
        ):
            for policy in (glc, slc) if is_atomic(row) else (glc, slc, f"{slc} {dlc}"):
                written = ", ".join([*data, address, uses[1], offset])
                yield (
                    policy == usual,
                    f"{written} {typed} {mode} offset:4095 {policy}" + " lds" * to_lds,
                )
    else:
        addresses = {
            "flat": [("v[40:41]", [], 2047 * (gpu.generation >= 9))],
            "global": [("v[40:41]", ["off"], -2048), ("v40", ["s[56:57]"], 2047)],
            "scratch": [("v40", ["off"], 8), ("off", ["s56"], -8), ("v40", ["s56"], 4095)],
        }[encoding.format]
        for address, base, offset in addresses:
            for policy in (glc, slc, dlc):
                results = [] if is_atomic(row) and policy != glc else defs
                line = (
                    f"{', '.join([*results, address, *uses[2:], *base])} offset:{offset} {policy}"
                )
                suffix = " lds" * ("loads_to_lds" in row.traits and "lds" not in encoding.mnemonic)
                yield policy == usual and offset != 4095, line + suffix


def ray_lines(gpu, row, _):
    moves = {"image_bvh_dual_intersect_ray": 2, "image_bvh8_intersect_ray": 1}.get(row.name)
    node = 1 + ("64" in row.name)
    forms = {"": [node, 1, 3, 3, 3], "a16": [node, 1, 3, 3]}
    data = "v[4:13]" if moves else "v[4:7]"
    for suffix, sizes in ({"": [2, 2, 3, 3, moves]} if moves else forms).items():
        parts = sizes if gpu.generation > 10 else [1] * sum(sizes)
        listed = ", ".join(register(gpu, f"v{32 * n}", 90 - 4 * i) for i, n in enumerate(parts))
        whole = register(gpu, f"v{32 * sum(sizes)}", 40)
        yield True, f"{data}, [{listed}], s[8:11] {suffix}"
        yield gpu.generation < 12, f"{data}, {whole}, s[8:11] {suffix}"


def image_lines(gpu, row, _):
    """Of a two-dimensional image, whose address has a dword for each part of the name."""
    words = row.name.split("_")
    parts = {"o": 1, "b": 1, "c": 1, "l": 1, "cl": 1, "mip": 1, "d": 4, "cd": 4, "g16": -2}
    parts |= {"msaa": 1, "multisample": 1, "resinfo": -1}
    size = 2 + sum(parts.get(word, 0) for word in words)
    if gpu.generation <= 9:  # its instructions do not say, and are decoded as of one dimension
        size -= ("resinfo" not in words) + 2 * bool({"d", "cd"} & set(words))
    gathers, samples = {"gather4", "msaa"} & set(words), {"sample", "gather4", "lod"} & set(words)
    channels = 1 if gathers or (is_atomic(row) and "cmpswap" not in words) else 3
    data = register(gpu, f"v{128 if gathers else 32 * channels.bit_count()}", 4)
    has_samples = bool({"msaa", "multisample"} & set(words))
    dim = f"dim:SQ_RSRC_IMG_2D{'_MSAA' * has_samples}" * (gpu.generation > 9)
    rest = f"s[8:15]{', s[20:23]' * bool(samples)} dmask:{channels} {dim}"
    last = min(size, 4 if samples and gpu.generation == 12 else 5) - 1
    pieces = [f"v{30 - 2 * i}" for i in range(last)] + [register(gpu, f"v{32 * (size - last)}", 40)]
    for policy in ("", *cache_policies(gpu, row)):
        is_plain = policy == ""
        yield (
            is_plain and gpu.generation < 12,
            f"{data}, {register(gpu, f'v{32 * size}', 40)}, {rest} {policy}",
        )
        listed = f"[{', '.join(pieces)}]" if last else pieces[0]
        yield is_plain and gpu.generation >= 11, f"{data}, {listed}, {rest} {policy}"


def stated_format_lines(gpu, row, _):
    """The widths in the row's name are those of A and B, and most widths have two formats."""
    formats = {"8": (0, 1), "6": (2, 3), "4": (4, 4)}
    kinds = [row.defs[0], *row.uses[:2], row.uses[-1], *row.uses[2:-1]]
    written = [register(gpu, operand, 32 * i) for i, operand in enumerate(kinds)]
    in_agprs = [text.replace("v", "a") for text in written[:4]] + written[4:]
    selects = "op_sel:[1,0,0] op_sel_hi:[0,1,0]" * ("scales" in row.traits)
    for a, b in zip(formats[row.name[-2]], reversed(formats[row.name[-1]]), strict=True):
        yield True, f"{', '.join(written)} {selects} cbsz:{a} blgp:{b}"
        yield True, f"{', '.join(in_agprs)} cbsz:{a} blgp:{b}"
        yield True, f"{', '.join([*written[:3], '2.0', *written[4:]])} cbsz:{a} blgp:{b}"


def matrix_lines(gpu, row, encoding):
    written = row.uses[:3]
    result = register(gpu, row.defs[0], 0)
    uses = [register(gpu, operand, 64 * (i + 1)) for i, operand in enumerate(written)]
    plain = ", ".join([result, *uses])
    yield gpu.processor != "gfx908", plain
    yield False, ", ".join([result, *uses[:2], "0"]) if written[2][0] in "nu" else plain
    if encoding.format == "mfma":
        yield (
            True,
            ", ".join(
                [
                    result.replace("v", "a"),
                    uses[0].replace("v", "a"),
                    uses[1],
                    uses[2] if row.uses[3:] else uses[2].replace("v", "a"),
                ]
            ),
        )
        yield False, f"{plain} cbsz:1 abid:2 blgp:3"
    else:
        yield from ((False, f"{plain} {m}") for m in ("neg_lo:[1,0,0]", "op_sel:[0,0,1]", "clamp"))


def pixel_lines(gpu, row, encoding):
    wait = "wait_va_vdst:3 wait_vm_vsrc:1" if gpu.generation == 12 else "wait_vdst:3"
    if encoding.format == "vinterp":
        defs, uses = vector_operands(gpu, row, False)
        yield True, f"{', '.join(defs + uses)} wait_exp:3"
        yield True, f"{defs[0]}, -{', '.join(uses)} clamp"
        return
    lines = {
        "export": ["mrt1 v1, off, v3, v4 done", "pos0 v1, v2, v3, v4", "mrtz v9, off, off, off"],
        "lds_param_load": [f"v1, attr31.w {wait}"],
        "lds_direct_load": [f"v1 {wait}"],
        "v_interp_mov_f32": ["v1, p10, attr3.y", "v1, p0, attr0.x"],
        "v_interp_p1ll_f16": ["v1, v2, attr3.y high"],
        "v_interp_p2_f16": ["v1, v2, attr3.y, v4 high"],
    }
    yield from ((True, line) for line in lines.get(row.name, ["v1, v2, attr31.z"]))


def kind_of_lines(row, encoding):
    if "matrix" in row.traits:
        return stated_format_lines if "states_formats" in row.traits else matrix_lines
    if encoding.format in ("exp", "ldsdir", "vinterp", "vintrp", "long_vintrp"):
        return pixel_lines
    if encoding.format == "image":
        return ray_lines if row.name.endswith("_ray") else image_lines
    return scalar_lines if encoding.format.startswith("sop") else memory_lines


def candidates(gpu):
    for row, encoding in rows_of(gpu):
        if encoding.format.startswith("vop") and "matrix" not in row.traits:
            lines = vector_lines(gpu, row, encoding)
        else:
            kind = kind_of_lines(row, encoding)
            lines = ((needed, f" {line}") for needed, line in kind(gpu, row, encoding))
        yield from ((needed, (encoding.mnemonic + line).strip()) for needed, line in lines)
