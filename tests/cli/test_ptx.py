"""Forms of PTX that people write by hand, in inline assembly or whole files."""

import h5py
import numpy as np
import pytest

# The values are those that ptxas 13.0 gives.
EXPRESSIONS = {"WARP_SZ-1": 31, "(1<<4)+3*2": 22, "~0>>60": 15, "-16>>2": -4, "-7/2": -3, "-7 % 5": 4, "1<2?10:20": 10,
               "-1<1U": 0, "0b101U|010": 13, "!0+!5": 1, "(.s64)~0>>60": -1, "1<<65": 2, "1.5<2.0": 1, "3^1&2": 3,
               "1&&2||0": 1, "10-4-3": 3}


def run(fpcompare, body, out, variables="", launch="out"):
    """Runs one thread with the address of `out` in %out, and gives that array on the device and CPU sides. The device
    is emulated, since ptxas does not take all that the PTX manual allows."""
    (fpcompare.folder / "k.ptx").write_text(f""".version 8.0\n.target sm_90\n.address_size 64\n{variables}
        .entry k(.param .u64 first, .param .u64 second) {{
        .reg .b64 %out, %in, %d<4>; .reg .b32 %r<4>; .reg .b16 %h<4>; .reg .pred %p;
        ld.param.u64 %out, [first]; ld.param.u64 %in, [second]; {body} ret; }}\n""")
    (fpcompare.folder / "k.lua").write_text(
        f'source "k.ptx" local out = array("out", {out}) launch("k", {{grid = 1, block = 1}}, out, {launch})')
    fpcompare("run", "k.lua", "--device", "emulated", "-o", "out.h5", status=0)
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        assert np.array_equal(dump["device/out"], dump["cpu/out"])
        return list(dump["cpu/out"])


def test_constant_expressions(fpcompare):
    body = "".join(f"mov.s64 %d0, {text}; st.s64 [%out+{i + 1}*8-8], %d0;" for i, text in enumerate(EXPRESSIONS))
    body += f"mov.pred %p, 2; selp.s64 %d0, 5, 6, %p; st.s64 [%out+8*{len(EXPRESSIONS)}], %d0;"
    assert run(fpcompare, body, f'"i64", {{{len(EXPRESSIONS) + 1}}}') == [*EXPRESSIONS.values(), 5]


def test_initial_values(fpcompare):
    variables = """.const .f64 rows[][1+2] = {{.5}, {1.0/3.0, -(1e2+2.5E-1)}};
                   .global .u8 masked[] = {0xFF(1000 + 546), 0xFF00(131587)};"""
    body = "".join(f"ld.const.f64 %d0, rows[{i}]; st.f64 [%out+8*{i}], %d0;" for i in range(6))
    body += "".join(f"ld.global.u8 %r0, masked[{i}]; cvt.rn.f64.u32 %d0, %r0; st.f64 [%out+48+8*{i}], %d0;" for i in (0, 1))
    assert run(fpcompare, body, '"f64", {8}', variables) == [0.5, 0, 0, 1 / 3, -100.25, 0, 10, 2]


def test_oddities_that_a_gpu_showed(fpcompare):
    body = "mov.f64 %d0, 0f3FC00000; st.f64 [%out], %d0;"
    body += "".join(f"mov.u32 %r0, {i}; vshl.u32.u32.u32.sat.clamp %r1, %r0, 32; st.u32 [%out+4+4*{i}], %r1;"
                    for i in (1, 2, 3, 4))
    assert run(fpcompare, body, '"u32", {6}') == [0x3FC00000, 0, 2**32 - 1, 0, 0, 0]


def test_a_copy_reads_only_the_bytes_that_it_is_told_to(fpcompare):
    body = """.shared .align 8 .b8 tile[8]; cp.async.ca.shared.global [tile], [%in], 8, 5; cp.async.wait_all;
              ld.shared.u64 %d0, [tile]; st.u64 [%out], %d0;"""
    assert run(fpcompare, body, '"u8", {8}', launch='array("in", "u8", {5}, 7)') == [7] * 5 + [0] * 3


def test_a_phase_ends_once_its_arrivals_and_bytes_are_in(fpcompare):
    steps = ["init.shared.b64 [gate], 2", "arrive.expect_tx.shared.b64 _, [gate], 16", "arrive_drop.shared.b64 _, [gate]",
             "complete_tx.relaxed.cta.shared.b64 [gate], 16", "expect_tx.relaxed.cta.shared.b64 [gate], 8",
             "complete_tx.relaxed.cta.shared.b64 [gate], 8", "arrive.shared.b64 _, [gate]"]
    body = ".shared .b64 gate;" + "".join(
        f"mbarrier.{step}; mbarrier.test_wait.parity.shared.b64 %p, [gate], 0; selp.u32 %r0, 1, 0, %p;"
        f"st.u32 [%out+4*{i}], %r0;" for i, step in enumerate(steps))
    assert run(fpcompare, body, '"u32", {7}') == [0, 0, 0, 1, 1, 1, 0]


def test_nofma_reaches_inline_assembly_and_half_precision(fpcompare):
    (fpcompare.folder / "k.cu").write_text("""#include <cuda_bf16.h>
        __global__ void k(float *out) {
            float x = 0.37f + threadIdx.x / 64.0f, product;
            __nv_bfloat16 b = x;
            __half h = x;
            asm("mul.f32 %0, %1, %1;" : "=f"(product) : "f"(x));
            asm("sub.f32 %0, %1, %2;" : "=f"(out[threadIdx.x]) : "f"(product), "f"(x));
            out[32 + threadIdx.x] = b * b - b;
            out[64 + threadIdx.x] = h * h - h;
        }""")
    (fpcompare.folder / "k.lua").write_text('source "k.cu" launch("k", {grid = 1, block = 32}, array("out", "f32", {3, 32}))')
    for options, differs in (["--nofma"], False), ([], True):
        fpcompare("run", "k.lua", "--device", "emulated", "-o", "out.h5", *options, status=0)
        with h5py.File(fpcompare.folder / "out.h5") as dump:
            assert list((dump["device/out"][...] != dump["cpu/out"][...]).any(axis=1)) == [differs] * 3


@pytest.mark.parametrize("operand, words", [("1/0", "a divisor other than 0"), ("1.5<<2", "whole numbers"),
                                            ("-" * 300 + "1", "nested more than 200 deep")])
def test_an_expression_without_a_value_is_an_error(fpcompare, operand, words):
    (fpcompare.folder / "k.ptx").write_text(
        f".version 8.0\n.target sm_90\n.address_size 64\n.entry k() {{ .reg .b32 r; mov.b32 r, {operand}; }}\n")
    message = fpcompare.error("list", "k.ptx")
    assert "k.ptx:4: " in message and words in message


def test_an_array_indexed_by_a_register(fpcompare):
    variables = ".global .u16 table[] = {10, 20, 30, 40};"
    body = """.shared .u32 tile[4]; .local .u64 own[4]; mov.u32 %r0, 1; mov.u64 %d1, 3;
              ld.global.u16 %r1, table[%r0]; st.u32 [%out], %r1;
              ld.global.u16 %r1, table[%d1+-1]; st.u32 [%out+4], %r1;
              st.shared.u32 tile[%r0+2], 7; ld.shared.u32 %r1, [tile+12]; st.u32 [%out+8], %r1;
              st.local.u64 own[%d1], 8; ld.local.u32 %r1, [own+24]; st.u32 [%out+12], %r1;
              mov.u64 %d0, table[%d1]; ld.global.u16 %r1, [%d0]; st.u32 [%out+16], %r1;"""
    assert run(fpcompare, body, '"u32", {5}', variables) == [20, 30, 7, 8, 40]


def test_unified_variables_and_functions(fpcompare):
    variables = """.global .attribute(.unified(19, 95)) .u32 both = 6;
                   .func .attribute(.unified(0xAB, 0xCD)) idle() { ret; }"""
    body = "call idle; ld.global.u32 %r0, [both].unified; st.u32 [%out], %r0;"
    assert run(fpcompare, body, '"u32", {1}', variables) == [6]
