"""Every form of the instructions that compute a value, as PTX kernels that apply each to the same operands."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Iterator, Sequence

import numpy as np
from operands import COUNT, operand, width

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
ANY_NAN = 0x7FF8 << 48
MODES = ["rn", "rz", "rm", "rp"]
INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]
HALVES = ["f16", "bf16", "f16x2", "bf16x2"]
ORDERED = ["eq", "ne", "lt", "le", "gt", "ge"]
RELATIONS = ORDERED + [name + "u" for name in ORDERED] + ["num", "nan"]


@dataclass(frozen=True)
class Form:
    name: str
    result: str
    operands: tuple[str, ...]
    code: str = ""  # in terms of d, a, b, c and e; the name and those, if empty


def spellings(*parts: Sequence[str]) -> list[str]:
    choices = [[part] if isinstance(part, str) else part for part in parts]
    return [".".join(filter(None, words)) for words in product(*choices)]


def forms(names: list[str], result: str, *operands: str) -> Iterator[Form]:
    return (Form(name, result, operands) for name in names)


def float_forms() -> Iterator[Form]:
    for t in "f32", "f64":
        ftz, sat = (["", "ftz"], ["", "sat"]) if t == "f32" else ("", "")
        yield from forms(spellings(["add", "sub", "mul"], MODES, ftz, sat, t), t, t, t)
        yield from forms(spellings(["fma", "mad"], MODES, ftz, sat, t), t, t, t, t)
        yield from forms(spellings("div", MODES, ftz, t) + spellings(["min", "max"], ftz, t), t, t, t)
        yield from forms(spellings(["rcp", "sqrt"], MODES, ftz, t) + spellings(["neg", "abs"], ftz, t), t, t)
        yield from forms(spellings("copysign", t), t, t, t)
        yield from forms(spellings("setp", RELATIONS, ftz, t), "pred", t, t)
        yield Form(f"setp.ge.{t} p|q", "pred", (t, t), f"setp.ge.{t} p|d, a, b")
        yield from forms(spellings("setp", "ltu", ["and", "or", "xor"], t), "pred", t, t, "pred")
        classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"]
        yield from forms(spellings("testp", classes, t), "pred", t)
        for result in "u32", "s32", "f32":
            yield from forms(spellings("set", ["lt", "neu"], result, t), result, t, t)
    yield from forms(spellings(["min", "max"], ["", "ftz"], "NaN", "f32"), "f32", "f32", "f32")
    yield from forms(spellings("slct", ["", "ftz"], "u32", "f32"), "u32", "u32", "u32", "f32")


def half_forms() -> Iterator[Form]:
    for t in HALVES:
        ftz, sat = (["", "ftz"], ["", "sat"]) if t[0] == "f" else ("", "")
        yield from forms(spellings(["add", "sub", "mul"], "rn", ftz, sat, t), t, t, t)
        yield from forms(spellings("fma.rn", ftz, sat, t) + spellings("fma.rn.relu", t), t, t, t, t)
        yield from forms(spellings(["min", "max"], ftz, ["", "NaN"], t), t, t, t)
        yield from forms(spellings(["neg", "abs"], ftz, t), t, t)
        yield from forms(spellings("set", ["lt", "geu"], t, t), t, t, t)
        yield from forms(spellings("set.ne.u32", t), "u32", t, t)
        if t.endswith("x2"):
            yield Form(f"setp.le.{t}", "pred", (t, t), f"setp.le.{t} p|d, a, b; xor.pred d, d, p")
        else:
            yield from forms(spellings("setp", RELATIONS, ftz, t), "pred", t, t)


def conversion_forms() -> Iterator[Form]:
    whole = [mode + "i" for mode in MODES]
    integers = ["u8", "s8"] + INTEGERS
    for t in "f16", "bf16", "f32", "f64":
        ftz, sat = ["", "ftz"] if t == "f32" else "", "" if t == "bf16" else ["", "sat"]
        yield from forms(spellings("cvt", whole, ftz, sat, t, t), t, t)
        for i in INTEGERS if t == "bf16" else integers:
            yield from forms(spellings("cvt", whole, ftz, i, t), i, t)
            yield from forms(spellings("cvt", MODES, t, i), t, i)
    for wide, narrow in ("f64", "f32"), ("f64", "f16"), ("f32", "f16"), ("f32", "bf16"), ("f64", "bf16"):
        ftz = ["", "ftz"] if "f32" in (wide, narrow) else ""
        sat = "" if narrow == "bf16" else ["", "sat"]
        yield from forms(spellings("cvt", MODES, ftz, sat, narrow, wide), narrow, wide)
        yield from forms(spellings("cvt", ftz, sat, wide, narrow), wide, narrow)
    yield from forms(spellings("cvt", ["ftz", "sat", "ftz.sat"], "f32.f32"), "f32", "f32")
    yield from forms(["cvt.sat.f64.f64"], "f64", "f64")
    for t in "f16x2", "bf16x2":
        yield from forms(spellings("cvt", ["rn", "rz"], ["", "relu"], t, "f32"), t, "f32", "f32")
    for to, source in product(integers, integers):
        holds_all = width(to) >= width(source) if to[0] == source[0] else to[0] == "s" and width(to) > width(source)
        yield from forms(spellings("cvt", "" if holds_all else ["", "sat"], to, source), to, source)


def approximate_forms() -> Iterator[Form]:
    unary = ["rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos"]
    yield from forms(spellings(unary, "approx", ["", "ftz"], "f32") + ["tanh.approx.f32"], "f32", "f32")
    yield from forms(spellings("div", ["approx", "full"], ["", "ftz"], "f32"), "f32", "f32", "f32")
    yield from forms(["rcp.approx.ftz.f64", "rsqrt.approx.ftz.f64", "rsqrt.approx.f64"], "f64", "f64")
    for t in "f16", "bf16":
        yield from forms([f"tanh.approx.{t}", f"ex2.approx{'.ftz' if t == 'bf16' else ''}.{t}"], t, t)


def integer_forms() -> Iterator[Form]:
    for t in INTEGERS:
        binary = ["add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"]
        yield from forms(spellings(binary, t), t, t, t)
        yield from forms(spellings(["mad.lo", "mad.hi", "sad"], t), t, t, t, t)
        yield from forms(spellings("shr", t), t, t, "count")
        yield from forms(
            spellings("setp", ORDERED + (["lo", "ls", "hi", "hs"] if t[0] == "u" else []), t), "pred", t, t
        )
        yield from forms(spellings("set.lt.u32", t), "u32", t, t)
        yield from forms(spellings("selp", t), t, t, t, "pred")
        yield from forms(spellings("slct", t, "s32"), t, t, t, "s32")
        yield from forms(spellings(["neg", "abs"] if t[0] == "s" else [], t), t, t)
        if width(t) < 64:
            double = f"{t[0]}{2 * width(t)}"
            yield from forms(spellings("mul.wide", t), double, t, t)
            yield from forms(spellings("mad.wide", t), double, t, t, double)
        if width(t) == 32:
            yield from forms(spellings("mul24", ["lo", "hi"], t), t, t, t)
            yield from forms(spellings("mad24", ["lo", "hi"], t), t, t, t, t)
            yield from forms(spellings(["dp4a", "dp2a.lo", "dp2a.hi"], t, ["u32", "s32"]), t, t, t, t)
        if width(t) >= 32:
            yield from forms(spellings("bfind", ["", "shiftamt"], t), "u32", t)
            yield from forms(spellings("bfe", t), t, t, "count", "count")
            yield from carry_forms(t)
    pairs = spellings(["add", "min", "max"], ["u16x2", "s16x2"])
    yield from forms(pairs + spellings(["min", "max"], "relu", ["s16x2", "s32"]), "b32", "b32", "b32")
    yield from forms(["add.sat.s32", "sub.sat.s32"], "s32", "s32", "s32")
    yield from forms(["mad.hi.sat.s32", "mad24.hi.sat.s32"], "s32", "s32", "s32", "s32")


def carry_forms(t: str) -> Iterator[Form]:
    """The carry comes from c and e, and goes out into the result, which is doubled to tell the two apart."""
    for name, chain in ("add", "add"), ("sub", "sub"), ("mad.lo", "add"), ("mad.hi", "add"):
        first, _, half = name.partition(".")
        rest = "a, b, c" if half else "a, b"
        for opcode in spellings(first, half, "cc", t) + spellings(first + "c", half, "cc", t):
            code = f"{chain}.cc.{t} d, c, e; {opcode} d, {rest}; {chain}c.{t} d, d, a; xor.b{width(t)} d, d, b"
            yield Form(opcode, t, (t,) * 4, code)


def bit_forms() -> Iterator[Form]:
    for t in "b16", "b32", "b64":
        yield from forms(spellings(["and", "or", "xor"], t), t, t, t)
        yield from forms(spellings(["not", "cnot"], t), t, t)
        yield from forms(spellings(["shl", "shr"], t), t, t, "count")
        if t != "b16":
            yield from forms(spellings(["popc", "clz"], t), "u32", t)
            yield from forms(spellings("brev", t), t, t)
            yield from forms(spellings("bfi", t), t, t, t, "count", "count")
    yield from forms(spellings(["and", "or", "xor"], "pred"), "pred", "pred", "pred")
    yield from forms(["not.pred"], "pred", "pred")
    yield from forms(spellings("shf", ["l", "r"], ["wrap", "clamp"], "b32"), "b32", "b32", "b32", "count")
    yield from forms(spellings("prmt.b32", ["", "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"]), "b32", "b32", "b32", "b32")
    yield from forms(spellings("bmsk", ["clamp", "wrap"], "b32"), "b32", "count", "count")
    yield from forms(spellings("szext", ["clamp", "wrap"], ["u32", "s32"]), "b32", "b32", "count")
    yield Form(
        "fns.b32",
        "b32",
        ("b32", "count", "count"),
        "and.b32 b, b, 31; sub.s32 c, c, 35; shr.s32 c, c, 2; fns.b32 d, a, b, c",
    )
    for table in 0x1E, 0x96, 0xCA:
        yield Form(f"lop3.b32 {table:#x}", "b32", ("b32",) * 3, f"lop3.b32 d, a, b, c, {table}")


def warp_forms() -> Iterator[Form]:
    for mode, limits in product(["up", "down", "bfly", "idx"], [0x1F, 0x181F, 0x1000, 0, 0x0B]):
        name = f"shfl.sync.{mode}.b32"
        yield Form(f"{name} {limits:#x}", "b32", ("b32", "count"), f"{name} d|p, a, b, {limits}, -1; @p not.b32 d, d")
    for name in "vote.sync.ballot.b32", "vote.sync.all.pred", "vote.sync.any.pred", "vote.sync.uni.pred":
        yield Form(name, name.split(".")[-1], ("u32",), f"setp.lt.u32 p, a, 0xfffffff0; {name} d, p, -1")
    for name in spellings("match", ["any", "all"], "sync", ["b32", "b64"]):
        yield Form(name, "b32", ("u32", name[-3:]), f"{name} d, b, -1")
    for name in spellings("redux.sync", ["add", "min", "max"], ["u32", "s32"]) + spellings(
        "redux.sync", ["and", "or", "xor"], "b32"
    ):
        yield Form(name, "b32", ("b32",), f"{name} d, a, -1")


def atomic_forms() -> Iterator[Form]:
    """Each thread updates a word of its own that holds a."""
    names = spellings("add", ["u32", "s32", "u64", "f32", "f64"]) + ["inc.u32", "dec.u32"]
    names += spellings(["min", "max"], INTEGERS[2:]) + spellings(["and", "or", "xor", "exch", "cas"], ["b32", "b64"])
    for name, (space, at) in product(
        names + spellings("add.noftz", HALVES), [("global", "[out]"), ("shared", "[cell]")]
    ):
        t = name.split(".")[-1]
        rest = "b, c" if name.startswith("cas") else "b"
        access = f"{space}.b{width(t)}"
        code = f"st.{access} {at}, a; atom.{space}.{name} d, {at}, {rest}; ld.volatile.{access} d, {at}"
        yield Form(f"atom.{space}.{name}", t, (t,) * 3, code)
        if not name.startswith(("exch", "cas")):
            yield Form(f"red.{space}.{name}", t, (t,) * 2, code.replace("atom.", "red.").replace(" d,", "", 1))


def fusion_forms() -> Iterator[Form]:
    """Sequences that show each part of the rule by which ptxas fuses. They compute in m, k, x and y."""
    branch = "setp.lt.f32 p, a, c; @p bra over; st.global.b32 [out], b; over:"
    sequences = {
        "difference": "mul m, a, b; sub d, m, c",
        "negated": "mul m, a, b; neg x, m; sub d, c, x",
        "two sums": "mul m, a, b; sub x, m, c; add y, e, m; max d, x, y",
        "another use": "mul m, a, b; sub x, m, c; max d, x, m",
        "two products": "mul m, a, b; mul k, c, e; sub d, k, m",
        "fewer uses": "mul m, a, b; mul k, c, e; add x, m, k; sub y, m, e; max d, x, y",
        "shared pair": "mul m, a, b; mul k, c, e; add x, m, k; sub y, k, m; max d, x, y",
        "doubled": "mul m, a, b; add d, m, m",
        "overwritten": "mul a, a, b; sub d, a, b",
        "pinned": "mul.rn m, a, b; add d, m, c",
    }
    only_f32 = {
        "square": "mul m, a, a; abs x, m; sub d, x, c",
        "branch": f"mul m, a, b; {branch} add d, m, c",
        "branch, constant": f"mul m, a, 1.1; {branch} add d, m, c",
        "division between": "mul m, a, b; div.rn x, c, e; add d, m, x",
        "flushed": "mul.ftz m, a, b; sub.ftz.sat d, c, m",
        "half flushed": "mul.ftz m, a, b; sub d, c, m",
        "quotient": "div.approx.ftz m, a, b; add.ftz d, m, c",
        "constant divisor": "mov x, 1.7; div.approx.ftz d, a, x",
        "constant angle": "mov x, 2.7; sin.approx y, x; mul.rn d, a, y",
    }
    for t in "f32", "f16", "f16x2":
        for name, code in (sequences | only_f32 if t == "f32" else sequences).items():
            typed = re.sub(r"\b((?:mul|add|sub|neg|abs|max|mov|div|sin)[a-z.]*) ", rf"\1.{t} ", code)
            yield Form(f"{name} ({t})", t, (t,) * 4, f".reg .b{width(t)} m, k, x, y; {typed}")


GROUPS = {
    "float": float_forms,
    "half": half_forms,
    "conversion": conversion_forms,
    "approximate": approximate_forms,
    "integer": integer_forms,
    "bits": bit_forms,
    "warp": warp_forms,
    "atomic": atomic_forms,
    "fusion": fusion_forms,
}

PROLOGUE = """(.param .u64 results, .param .u64 operands)
{
.reg .b64 in, out, offset, cell, word; .reg .b32 i, t, n; .reg .pred p;
.shared .align 8 .b8 cells[8192];
ld.param.u64 out, [results]; ld.param.u64 in, [operands];
mov.u32 i, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, n, t;
mul.wide.u32 offset, i, 8; add.u64 in, in, offset; add.u64 out, out, offset;
mov.u64 cell, cells; mad.wide.u32 cell, t, 8, cell;
"""


def register(kind: str, name: str) -> str:
    return f".reg .pred {name};" if kind == "pred" else f".reg .b{max(width(kind), 16)} {name};"


def apply(form: Form, columns: dict[tuple[str, int], int]) -> str:
    """Loads a form's operands, which `columns` numbers as they are met, runs it and stores the result."""
    lines = [register(form.result, "d")]
    for position, (kind, name) in enumerate(zip(form.operands, "abce")):
        address = f"[in+{8 * COUNT * columns.setdefault((kind, position), len(columns))}]"
        load = f"ld.global.u32 n, {address}; setp.ne.u32 {name}, n, 0;"
        lines += [register(kind, name), load if kind == "pred" else f"ld.global.u{width(kind)} {name}, {address};"]
    lines.append((form.code or f"{form.name} d, {', '.join('abce'[:len(form.operands)])}") + ";")
    if form.result == "pred":
        lines.append("selp.b32 n, 1, 0, d; st.global.b32 [out], n;")
    else:
        lines.append(f"st.global.b{max(width(form.result), 16)} [out], d;")
    return "{ " + " ".join(lines) + f" add.u64 out, out, {8 * COUNT}; }}\n"


def module(group: list[Form], per_kernel: int = 50) -> tuple[str, int, np.ndarray]:
    """The PTX, the number of its kernels k0, k1, ..., and their operands. Row k of the results belongs to form k."""
    columns: dict[tuple[str, int], int] = {}
    text = HEADER
    for number, first in enumerate(range(0, len(group), per_kernel)):
        text += f".visible .entry k{number}{PROLOGUE}add.u64 out, out, {8 * COUNT * first};\n"
        text += "".join(apply(form, columns) for form in group[first : first + per_kernel]) + "ret;\n}\n"
    return text, -(-len(group) // per_kernel), np.stack([operand(*column) for column in columns])
