"""Changes to words and lines. Unlike changes to bytes, many of them get past a parser."""

import re

_KINDS = [
    kind.encode().split(b"|")
    for kind in (
        "i1|i2|i7|i8|i16|i24|i32|i33|i48|i64|i65|i96|i128|i256|i1000",
        "half|bfloat|float|double",
        "i32|i64|float|ptr|half|<1 x i32>|<2 x i16>|<3 x i8>|<5 x i1>|<2 x ptr>|{}|[0 x i8]|void",
        "0|1|2|3|4|5|6|7|8|15|16|31|32|33|63|64|65|127|128|255|256|1024|4095|4096|65535|65536|-1|"
        "-2|2147483647|-2147483648|4294967295|4294967296|9223372036854775807|-9223372036854775808",
        "undef|poison|zeroinitializer|null|true|false|0.0|-0.0|1.0|0x7FF8000000000000|0",
        "add|sub|mul|udiv|sdiv|urem|srem|and|or|xor|shl|lshr|ashr",
        "fadd|fsub|fmul|fdiv|frem",
        "eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge",
        "zext|sext|trunc|bitcast|inttoptr|ptrtoint|addrspacecast",
        "fptoui|fptosi",
        "xchg|add|nand|max|umin|uinc_wrap|udec_wrap|usub_sat|fadd|fmax",
        "unordered|monotonic|acquire|release|acq_rel|seq_cst",
        "|".join(f"addrspace({space})" for space in range(10)),
        "amdgpu_kernel|amdgpu_ps|amdgpu_vs|amdgpu_cs|amdgpu_gs|amdgpu_hs|amdgpu_gfx|fastcc",
        "inreg|noalias|zeroext|signext|byval(i32)|byref([4 x i64])|align 1|noundef",
        "s1|s2|s3|s4|s8|v1|v2|v3|v4|v16|m1|m2|w1|a1|a4",
        "off|null|vcc|vcc_lo|exec|exec_lo|m0|scc|v0|v255|v[0:3]|s0|s[0:1]|s[104:107]|a0|ttmp0",
    )
]
_WORD = re.compile(rb"addrspace\(\d+\)|[%@]?[-\w.]+")


def _shape(word):
    """Names that differ only in their last part are likely to fit in each other's place."""
    return word[:1] if word[:1] in b"%@" else re.sub(rb"[-\d]+|(?<=_).*", b"0", word)


def _replace_word(rng, text):
    matches = list(_WORD.finditer(text))
    if not matches:
        return text
    chosen = rng.choice(matches)
    word = chosen[0]
    kinds = [kind for kind in _KINDS if word in kind or kind[0] == _shape(word)]
    if not kinds:
        nearby = rng.sample(matches, min(len(matches), 30))
        earlier = [match[0] for match in nearby if match.start() < chosen.start()]
        kinds = [[other for other in earlier if _shape(other) == _shape(word)] or [word]]
    other = rng.choice(rng.choice(kinds))
    if word[:1] not in b"%@" and rng.random() < 0.4:  # a type must change everywhere at once
        return _WORD.sub(lambda match: other if match[0] == word else match[0], text)
    return text[: chosen.start()] + other + text[chosen.end() :]


def _move_line(rng, text):
    lines = text.split(b"\n")
    index = rng.randrange(len(lines))
    line = lines[index] if rng.random() < 0.4 else lines.pop(index)
    if rng.random() < 0.7:
        lines.insert(max(0, index + round(rng.gauss(0, 5))), line)
    return b"\n".join(lines)


def mutate_text(rng, text):
    return (_replace_word if rng.random() < 0.75 else _move_line)(rng, text)
