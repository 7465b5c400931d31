"""A function fills a large array on several cores, and must give the values that it gives in order."""

import h5py
import numpy as np

PTX = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }"
SHAPE = (3, 131073)
LATE = "i == 1 and j == 70000"
FUNCTIONS = {
    "pure": "function(i, j) return i * 1e6 + j end",
    "counter": "function() count = count + 1 return count end",
    "late_local": f"function(i, j) if {LATE} then level = level + 1 end return level end",
    "late_global": f"function(i, j) if {LATE} then state.inner[1] = 'b' end return state.inner[1]:byte() end",
    "late_random": "function(i, j) return i > 0 and j % 1000 == 0 and math.random() or 0 end",
    "late_coroutine": "function(i, j) return i > 0 and j == 0 and next_value() or 0 end",
    "late_print": f"function(i, j) if {LATE} then print('once') end return 0 end",
}
START = """source "k.ptx" launch("k", {grid = 1, block = 1})
local count, level, shape = 0, 0, {%d, %d}
state = {inner = {"a"}}
local next_value = coroutine.wrap(function() for i = 1, 9 do coroutine.yield(i) end end)
""" % SHAPE


def write(folder, script):
    (folder / "k.ptx").write_text(PTX)
    (folder / "c.lua").write_text(START + script)
    return "run", "c.lua", "--device", "emulated", "--no-cpu"


def test_the_values_do_not_depend_on_the_number_of_cores(fpcompare, tmp_path):
    lines = [f'compare(array("{name}", "f32", shape, {text}))' for name, text in FUNCTIONS.items()]
    lines.append('compare(array("p", {{"a", "u8"}, {"b", "i32"}}, shape, {a = 7, b = function(i, j) return i - j end}))')
    command, results = write(tmp_path, "\n".join(lines)), []
    for threads in [1, 3]:
        assert fpcompare(*command, "--threads", threads, "-o", "out.h5", status=0).stderr.count("once") == 1
        with h5py.File(tmp_path / "out.h5") as dump:
            results.append({name: values[...] for name, values in dump["device"].items()})
    assert [name for name in results[0] if not np.array_equal(results[0][name], results[1][name])] == []
    i, j = np.indices(SHAPE)
    assert np.array_equal(results[1]["pure"], i * 1e6 + j) and np.array_equal(results[1]["p.b"], i - j)
    assert (results[1]["p.a"] == 7).all() and results[1]["late_local"][2, 0] == 1


def test_an_error_in_a_late_element_is_reported(fpcompare, tmp_path):
    command = write(tmp_path, f'array("x", "u8", shape, function(i, j) return {LATE} and 256 or 0 end)')
    assert "c.lua:5: element 201073 of 'x' must be" in fpcompare.error(*command, "--threads", 3)


def test_a_dump_holds_arrays_whose_chunks_do_not_come_out_even(fpcompare, tmp_path):
    """h5py verifies each chunk's checksum as it reads."""
    shapes = {"f64": (100003,), "u8": (3, 70001), "f32": (2, 3, 211, 199), "i16": (257, 16, 9), "i64": (40000, 1)}
    lines = [f'compare(array("{kind}", "{kind}", {{{", ".join(map(str, shape))}}}, '
             "function(...) local sum = 0 for _, i in ipairs{...} do sum = 7 * sum + i end return sum % 251 end))"
             for kind, shape in shapes.items()]
    fpcompare(*write(tmp_path, "\n".join(lines)), "-o", "out.h5", status=0)
    with h5py.File(tmp_path / "out.h5") as dump:
        for kind, shape in shapes.items():
            wanted = sum(7 ** power * i for power, i in enumerate(np.indices(shape)[::-1])) % 251
            assert dump["device"][kind].fletcher32 and np.array_equal(dump["device"][kind], wanted), kind
