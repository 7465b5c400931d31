"""Case scripts and their mistakes. `list` runs a script without compiling anything."""

import h5py
import numpy as np
import pytest

START = 'source "k.cu"\nlocal u, m = array("u", "f64", {4}), array("m", "i32", {4})\n'
LAUNCH = 'launch("k", {threads = 4}, u)\n'


@pytest.fixture
def case(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(double *u) { u[0] = 1; }\n")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"] = np.arange(6.0).reshape(2, 3) / 2

    def write(text):
        (tmp_path / "c.lua").write_bytes(text if isinstance(text, bytes) else text.encode())
        return "c.lua"

    return write


@pytest.mark.parametrize("line, wanted", [
    ('x = = 1', "unexpected symbol"),
    ('lanuch("k", {threads = 4}, u)', "did you mean 'launch'?"),
    ('local size = 4; launch("k", {threads = 4}, sise)', "did you mean 'size'?"),
    ('array("w", "f64", {4}, undefned)', "did you mean 'undefined'?"),
    ('array("w", "f64", {4, rows})', "'rows' is not defined"),
    ('x = sqrt(2)', "did you mean 'math.sqrt'?"),
    ('io.open("in.h5")', "a case has no 'io'"),
    ('os.exit()', "a case has no 'os'"),
    ('load("x = 1")()', "a case has no 'load'"),
    ('error({})', "table"),
    ('tpb = 128', "tpb comes from --tpb"),
    ('source "k.cu"', "a case has one source"),
    ('include("nowhere")', "nowhere is not a folder"),
    ('array("u", "f64", {4})', "already an array 'u', from line 2"),
    ('array("a/b", "f64", {4})', "hold no '/'"),
    ('array("w", "double", {4})', '"f64"'),
    ('array("w", "f64", {10 / 4})', "// divides and rounds down"),
    ('array("w", "f64", {0})', "from 1 to"),
    ('array("w", "f64", {1e6, 1e6, 1e6, 1e6}, 1)', "use a smaller size"),
    ('array("w", "f64", {3}, {1, 2})', "has 3 elements, but its list has 2"),
    ('array("w", "f64", {2}, {[0] = 1, 2})', "start at [1]"),
    ('array("w", "f64", {3}, function(i) if i < 2 then return 1 end end)', "element 2 of 'w'"),
    ('array("w", "u8", {1}, 256)', "fits u8"),
    ('array("w", "i32", {1}, 0.5)', "whole number"),
    ('array("w", "f32", {1}, 1e300)', "fits f32"),
    ('array("w", "f64", {4}, uniform(0, 1))', "SEED"),
    ('array("w", "f64", {3, 2}, dataset("in.h5", "/x"))', "transposed"),
    ('array("w", "f64", {5}, dataset("in.h5", "/x"))', "is 2x3; give nil"),
    ('array("w", "f64", nil, dataset("in.h5", "/y"))', "/y; did you mean '/x'?"),
    ('array("w", "f64", nil, dataset("out.h5", "/x"))', "out.h5"),
    ('array("w", "i32", nil, dataset("in.h5", "/x"))', "/x"),
    ('expect(u, dataset("in.h5", "/x"))', "'u' is 4, but"),
    ('expect(u, {1, 2, 3, 4})', "dataset(FILE, PATH)"),
    ('x = u[1]', "never sees device data"),
    ('launch("k", 4, u)', "{threads = N}"),
    ('launch("k", {thread = 4}, u)', "no field 'thread'"),
    ('launch("k", {grid = 4}, u)', "{grid = G, block = B}"),
    ('launch("k", {grid = 1, block = {64, 32}}, u)', "CUDA allows 1024"),
    ('launch("k", {grid = {1, 70000}, block = 1}, u)', "65535"),
    ('launch("k", {threads = 4}, "u")', "argument 1 of k must be a number, an array or struct"),
    ('launch("k", {threads = 4}, struct{0.5})', '{"f64", 0.5}'),
    ('launch("k", {threads = 4}, struct{dt = {"f64", 0.5}})', "no names"),
    ('copy(u, m)', "'u' holds 4 f64 and 'm' 4 i32"),
    ('fill(m, 0.5)', "fits i32"),
    ('compare("u")', "but is the string 'u'"),
    ('constant("w", u)', "but is the array 'u'"),
    ('param("n")', "default"),
])
def test_a_mistake_gets_its_line_and_a_fix(fpcompare, case, line, wanted):
    message = fpcompare.error("list", case(START + line + "\n" + LAUNCH))
    assert message.startswith("fpcompare: c.lua:3: ") and wanted in message


@pytest.mark.parametrize("text, wanted", [
    (LAUNCH.replace(", u", ""), "names no source"),
    (START, "launches no kernel"),
    ('source "other.cu"', "c.lua:1: cannot read other.cu"),
    (START.encode("utf-16"), "save it as UTF-8"),
    (START + 'local s = ("x"):rep(2 ^ 31 - 2)', "ran out of memory"),
])
def test_a_case_that_cannot_run_says_why(fpcompare, case, text, wanted):
    assert wanted in fpcompare.error("list", case(text))


def test_block_sizes_bind_a_run_but_not_a_listing(fpcompare, case):
    name = case(START + "block_sizes{64, 128}\n" + LAUNCH)
    assert "set --tpb to one of 64, 128" in fpcompare.error("run", name)
    fpcompare("list", name, status=0)


def test_a_case_too_large_is_refused_before_its_arrays_are_filled(fpcompare, case):
    script = START + """
        array("a", "u8", {1e6}, function(i) assert(i < 999999, "filled to its end") return 0 end)
        array("b", "f64", {1e6, 1e6})"""
    assert "use a smaller size" in fpcompare.error("run", case(script))


def test_a_script_may_rely_on_every_call_of_a_function(fpcompare, case):
    script = START + """
        local seen = {}
        array("a", "u8", {1e5}, function(i) seen[i] = 1 return 0 end)
        param("last", seen[99999])
    """
    assert "last=1" in fpcompare("list", case(script + LAUNCH), status=0).stdout


def test_an_endless_script_is_stopped_even_under_pcall(fpcompare, case):
    script = START + "while true do pcall(function() while true do end end) end"
    assert "c.lua:3: the script is still running" in fpcompare.error("list", case(script))


@pytest.mark.very_long
def test_a_script_that_no_error_can_reach_is_stopped_too(fpcompare, case):
    slow_pattern = 'string.find(("a"):rep(200), ("a*"):rep(20) .. "b")'
    script = START + LAUNCH + "kept = setmetatable({}, {__gc = function() " + slow_pattern + " end})"
    assert "c.lua: the script is still running" in fpcompare.error("list", case(script))


def test_a_mark_a_shebang_and_crlf_change_nothing(fpcompare, case):
    text = "#!/usr/bin/env fpcompare\n" + START + 'param("dt", 0.1 + 0.2) -- the step\n' + LAUNCH
    clean = fpcompare.json("list", case(text))
    assert clean["cases"][0]["parameters"] == [
        {"name": "dt", "default": "0.30000000000000004", "description": "the step"}]
    assert fpcompare.json("list", case("\ufeff" + text.replace("\n", "\r\n"))) == clean


def test_a_handle_takes_a_datasets_shape_and_print_stays_off_stdout(fpcompare, case):
    script = START + 'local x = array("x", "f32", nil, dataset("in.h5", "x"))\nprint(x.size, table.unpack(x.shape))\n'
    result = fpcompare("list", case(script + LAUNCH), status=0)
    assert result.stderr == "6\t2\t3\n" and result.stdout.strip() == "c"


def test_list_describes_every_built_in_case_and_parameter(fpcompare):
    cases = {case["name"]: case for case in fpcompare.json("list", status=0)["cases"]}
    assert set(cases) == {"channel", "column", "decay", "ibm", "lbm", "mathlib", "reduce", "shallow-water"}
    for case in cases.values():
        assert case["description"] and all(parameter["description"] for parameter in case["parameters"])
    assert "spread=atomic" in fpcompare("list", "ibm", status=0).stdout
    assert "did you mean 'channel'?" in fpcompare.error("list", "chanel")
