"""The tables of intrinsics, the manual and the compiler agree."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import gcnback

ROOT = Path(__file__).parents[2]
TABLES = {
    table.stem: {
        row[0]: row
        for row in map(str.split, table.read_text(encoding="utf-8").splitlines())
        if row and row[0][0] != "#" and row[2] != "refuse"
    }
    for table in (ROOT / "src/gcnback/_core/llvm/intrinsics/tables").glob("*.table")
}
ROWS = TABLES["general"]  # The others need a stage or a processor, and have tests of their own.
EXAMPLES = {
    "I": "i32", "N": "i32", "T": "i32", "J": "i32", "int": "i32", "B": "i1", "F": "float",
    "S": "float", "VI": "<2 x i32>", "VF": "<2 x float>", "f64": "double", "p0": "ptr",
    "ptr": "ptr addrspace(1)", "p4": "ptr addrspace(4)", "f32": "float", "v4i32": "<4 x i32>",
    "v2f16": "<2 x half>", "v2i16": "<2 x i16>", "MASK": "<2 x i1>", "POINTERS": "<2 x ptr>",
}  # fmt: skip

# Where any example of each shape will not do.
CONCRETE = {
    "stacksave": "p0()",
    "stackrestore": "void(p0)",
    "ptrmask": "p0(p0,i64)",
    "amdgcn.ds.fadd": "F(ptr,F)", "amdgcn.global.atomic.fadd": "F(ptr,F)",
    "amdgcn.flat.atomic.fadd": "F(ptr,F)",
    "fpext": "f64(F)", "fptrunc": "half(F)", "fptosi": "I(F)", "fptoui": "I(F)", "sitofp": "F(I)",
    "uitofp": "F(I)",
    "masked.load": "VI(ptr,MASK,VI)", "masked.gather": "VI(POINTERS,MASK,VI)",
    "masked.store": "void(VI,ptr,MASK)", "masked.scatter": "void(VI,POINTERS,MASK)",
}  # fmt: skip
ABSENT_FROM_BOTH = (
    "buffer.wbinvl1 buffer.wbinvl1.vol s.get.waveid.in.workgroup s.sleep.var fmad.ftz"
)
ABSENT = {
    processor: {f"amdgcn.{name}" for name in f"{ABSENT_FROM_BOTH} {names}".split()}
    for processor, names in {
        "gfx942": "fma.legacy s.ttracedata.imm sudot4 sudot8 permlane16 permlanex16 permlane64",
        "gfx1100": "s.dcache.wb s.dcache.wb.vol s.dcache.inv.vol s.memtime s.memrealtime",
    }.items()
}


def test_the_manual_lists_the_tables():
    section = (ROOT / "docs/using/ir.md").read_text(encoding="utf-8").partition("## Intrinsics")[2]
    generic, _, amdgcn = section.partition("These follow")

    def names(text):
        return re.findall(r"(?<= )`([\w.*]+)`(?= [`|])", text)

    listed = names(generic) + [f"amdgcn.{name}" for name in names(amdgcn)]
    rows = [name for table in TABLES.values() for name in table]
    assert len(TABLES) > 1 and len(set(rows)) == len(rows)
    assert not [row for row in rows if not any(fnmatchcase(row, name) for name in listed)]
    assert not [name for name in listed if not any(fnmatchcase(row, name) for row in rows)]


def caller(name, signature):
    """A kernel that loads the operands, and stores the result."""
    examples = {**EXAMPLES, "E": "float" if "VF" in signature else "i32"}
    signature = re.sub(r"<=\d+|/.*|\?", "", signature)
    signature = CONCRETE.get(name.rpartition("constrained.")[2], signature)
    result, operands = (
        re.sub(r"\w+", lambda shape: examples.get(shape[0], shape[0]), part)
        for part in signature.removesuffix(")").replace("...", "").split("(")
    )
    lines, arguments = [], []
    for index, type_ in enumerate(filter(None, operands.split(","))):
        if type_.startswith("#"):
            arguments.append(f"{type_[1:]} 1")
        elif name == "stackrestore":
            lines.append(f"%top = call {type_} @llvm.stacksave()")
            arguments.append(f"{type_} %top")
        else:
            lines.append(f"%a{index} = load volatile {type_}, ptr addrspace(1) %own")
            arguments.append(f"{type_} %a{index}")
    call = f"call {result} @llvm.{name}({', '.join(arguments)})"
    lines.append(
        call if result in ("void", "token") else f"%r = {call}\nstore {result} %r, ptr %out"
    )
    body = "\n".join(lines)
    return f"""
        define amdgpu_kernel void @k(ptr %out, ptr addrspace(1) %in) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %own = getelementptr i64, ptr addrspace(1) %in, i32 %lane
          {body}
          ret void
        }}"""


@pytest.mark.parametrize("name", ROWS)
def test_every_intrinsic_compiles(gpu, name):
    signature = ROWS[name][1]
    source = caller(name, signature)
    if name in ABSENT[gpu.processor]:
        with pytest.raises(gcnback.CompileError, match=f"{gpu.processor} lacks"):
            gpu.compile(source)
    else:
        assert gpu.compile(source).binary.startswith(b"\x7fELF")
