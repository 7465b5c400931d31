"""Arrays of structs: their types in Lua, their members as rows, and what `init` writes for them."""

import h5py
import numpy as np
import pytest

SOURCE = """\
#include <cuda_fp16.h>
struct Tagged { int id; };
struct Particle : Tagged {
    float3 pos;
    char kind;
    double2 spin;
    float v[2][3];
    struct { short count; __half weight; } bins[2];
};
struct Odd { union { int raw; float value; }; unsigned low : 3, high : 9; Odd *next; };
struct Fields { float dt; double *u; Particle *p; };
__global__ void move(Particle *p, float dt)
{
    Particle &own = p[threadIdx.x];
    own.pos.x = own.pos.x * dt + own.v[1][2];
    own.spin.y /= 3;
    own.bins[1].count = own.id + own.kind;
    own.bins[0].weight = own.bins[1].weight * __float2half(dt);
}
__global__ void odd(Odd *o) { o[threadIdx.x].value *= 0.1f; o[threadIdx.x].high = 300; }
__global__ void through(Fields f) { f.p[threadIdx.x].pos.y = f.dt * f.u[threadIdx.x]; }
__global__ void shift(float3 *x) { x[threadIdx.x].z += 0.1f; }
__global__ void scratch(void *work, unsigned char *mask)
{
    if (threadIdx.x >= 4) return;
    ((double *)work)[threadIdx.x] = threadIdx.x / 3.0;
    ((float *)work)[8 + threadIdx.x] = threadIdx.x / 7.0f;
    mask[threadIdx.x] = threadIdx.x / 3.0f > 0.5f;
}
__global__ void halve(__half *x) { x[threadIdx.x] /= __float2half(3); }
"""
TYPES = """
local float3 = {{"x", "f32"}, {"y", "f32"}, {"z", "f32"}}
local Particle = {{"id", "i32"}, {"pos", float3}, {"kind", "i8"}, {"spin", {{"x", "f64"}, {"y", "f64"}}, offset = 32},
                  {"v", "f32", {2, 3}}, {"bins", {{"count", "i16"}, {"weight", "f16"}}, 2}}
local four = {grid = 1, block = 4}
"""
PARTICLE = np.dtype({"names": ["id", "pos", "kind", "spin", "v", "bins"], "offsets": [0, 4, 16, 32, 48, 72],
                     "formats": ["i4", [(axis, "f4") for axis in "xyz"], "i1", [("x", "f8"), ("y", "f8")],
                                 ("f4", (2, 3)), ([("count", "i2"), ("weight", "f2")], 2)], "itemsize": 80})
MEMBERS = {"id": "i32", "pos.x": "f32", "pos.y": "f32", "pos.z": "f32", "kind": "i8", "spin.x": "f64", "spin.y": "f64",
           "v": "f32", "bins.count": "i16", "bins.weight": "f16"}


def member(particles, path):
    for name in path.split("."):
        particles = particles[name]
    return particles


def particles():
    made = np.zeros(4, PARTICLE)
    for number, path in enumerate(MEMBERS):
        values = member(made, path)
        values[...] = 1 + number + np.arange(values.size).reshape(values.shape)
    return made


def moved(before):
    after = before.copy()
    after["pos"]["x"] = before["pos"]["x"] * np.float32(0.1) + before["v"][:, 1, 2]
    after["spin"]["y"] /= 3
    after["bins"]["count"][:, 1] = before["id"] + before["kind"]
    after["bins"]["weight"][:, 0] = before["bins"]["weight"][:, 1] * np.float16(0.1)
    return after


def run(fpcompare, script, *options, status=0):
    """The case's JSON, and the device's arrays."""
    name = fpcompare.own_case(SOURCE, TYPES + script)
    case = fpcompare.json("run", name, "--nofma", "-o", "out.h5", *options, status=status)["cases"][0]
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        return case, {name: values[...] for name, values in dump["device"].items()}


@pytest.mark.parametrize("first_values", [
    """function(i)
         return {id = 1 + i, pos = {2 + i, 3 + i, z = 4 + i}, kind = 5 + i, spin = {x = 6 + i, y = 7 + i},
                 v = {{8 + 6 * i, 9 + 6 * i, 10 + 6 * i}, {11 + 6 * i, 12 + 6 * i, 13 + 6 * i}},
                 bins = {{9 + 2 * i, 10 + 2 * i}, {count = 10 + 2 * i, weight = 11 + 2 * i}}}
       end""",
    """{id = {1, 2, 3, 4}, pos = dataset("in.h5", "/pos"), kind = function(i) return 5 + i end,
        spin = {{6, 7}, {7, 8}, {8, 9}, {9, 10}}, v = dataset("in.h5", "/v"),
        bins = {count = {9, 10, 11, 12, 13, 14, 15, 16}, weight = function(i, j) return 10 + 2 * i + j end}}""",
    'dataset("in.h5", "/p")',
], ids=["whole structs", "by member", "compound"])
def test_each_member_is_a_row_with_its_own_type_and_shape(fpcompare, tmp_path, first_values):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["p"], file["v"] = particles(), particles()["v"]
        file["pos"] = np.stack([particles()["pos"][axis] for axis in "xyz"], axis=1)
    case, device = run(fpcompare, f'launch("move", four, array("p", Particle, 4, {first_values}), 0.1)')
    assert [(array["name"], array["type"]) for array in case["arrays"]] == [
        (f"p.{path}", name) for path, name in MEMBERS.items()]
    for path in MEMBERS:
        assert device[f"p.{path}"].tolist() == member(moved(particles()), path).tolist()


def test_expect_and_tolerances_go_by_member(fpcompare, tmp_path):
    wrong = moved(particles())
    wrong["spin"]["y"][2] *= 1 + 1e-9
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["p"], file["right"], file["wrong"], file["x"] = particles(), moved(particles()), wrong, wrong["pos"]["x"]
    start = 'local p = array("p", Particle, nil, dataset("in.h5", "/p")) launch("move", four, p, 0.1) step(p)\n'
    run(fpcompare, start + 'expect(p, dataset("in.h5", "/right"))')
    case, _ = run(fpcompare, start + 'expect(p, dataset("in.h5", "/wrong"))', status=1)
    assert "p.spin.y" in case["headline"] and "p.pos" not in case["headline"]
    chosen = start + 'compare(p, "spin", "bins.weight") expect(p, {pos = {x = dataset("in.h5", "/x")}})'
    assert set(run(fpcompare, chosen, "--ulp", "p.spin.*=1")[1]) == {"p.pos.x", "p.spin.x", "p.spin.y", "p.bins.weight"}
    assert "matches no compared array" in fpcompare.error("run", "own.lua", "--ulp", "p.spin.z=1")


def test_copy_fill_and_uniform(fpcompare):
    _, device = run(fpcompare, """
        local a, b, c = array("a", float3, 4, uniform(0, 1, 5)), array("b", float3, 4, undefined), array("c", float3, 4, 7)
        copy(b, a) fill(c, 0) launch("shift", four, c)
        compare(b, c, array("flat", "f32", {3, 4}, uniform(0, 1, 5)))""")
    assert [device[f"b.{axis}"].tolist() for axis in "xyz"] == device["flat"].tolist()
    assert device["c.x"].tolist() == [0] * 4 and device["c.z"].tolist() == [np.float32(0.1)] * 4


def test_floats_in_bytes_are_measured_as_floats(fpcompare, tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["p"], file["after"] = (values.view("u1").reshape(4, -1) for values in [particles(), moved(particles())])
        file["h"] = np.arange(4, dtype="f2").view("u1")
    case, device = run(fpcompare, """
        local p = array("p", "u8", nil, dataset("in.h5", "/p"))
        launch("move", four, p, 0.1)
        expect(p, dataset("in.h5", "/after"))
        launch("halve", four, array("h", "u8", 8, dataset("in.h5", "/h")))
        launch("through", four, struct{{"f32", 0.1}, array("u", "f64", 4, 3), array("q", "u8", 320)})""")
    assert device["p.pos.x"].tolist() == moved(particles())["pos"]["x"].tolist()
    assert device["h"].tolist() == (np.arange(4, dtype="f2") / np.float16(3)).tolist()
    assert device["q.pos.y"].tolist() == [np.float32(np.float32(0.1) * np.float64(3))] * 4
    assert "u8" not in {array["type"] for array in case["arrays"]}


def test_floats_behind_a_pointer_to_void_are_found_by_running(fpcompare, tmp_path):
    thirds, sevenths = np.arange(4) / 3, np.arange(4, dtype="f4") / np.float32(7)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["work"] = np.concatenate([(np.arange(4) * (1 / 3)).view("u1"), (np.nextafter(sevenths, 2 * sevenths)).view("u1")])
    _, device = run(fpcompare, """
        local work, saved = array("work", "u8", 48), array("saved", "u8", 48)
        launch("scratch", four, work, array("mask", "u8", 4))
        copy(saved, work) compare(saved) expect(work, dataset("in.h5", "/work"))""")
    assert {name: values.tolist() for name, values in device.items()} == {
        name + suffix: values.tolist() for name in ["work", "saved"] for suffix, values in [("", thirds), ("+32", sevenths)]}


def test_init_writes_the_types_of_the_source(fpcompare, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    fpcompare("init", "k.cu", status=0)
    case = fpcompare.json("run", "k.lua", "--set", "n=32", "--tpb", 32, status=0)["cases"][0]
    rows = {array["name"]: array["type"] for array in case["arrays"]}
    assert {f"p.{path}": name for path, name in MEMBERS.items()}.items() <= rows.items()
    assert {"o.value": "f32", "o.low": "u8", "o.high": "u8", "x.z": "f32", "x1": "f16"}.items() <= rows.items()
    assert rows["mask"] == "u8" and not any("next" in name for name in rows)


@pytest.mark.parametrize("line, wanted", [
    ('launch("move", four, array("p", float3, 4), 1)', "pointer to a struct of 80 bytes, but 'p' on line 7 holds structs of 12"),
    ('Particle[3][2] = "f32" launch("move", four, array("p", Particle, 4), 1)', "'kind' is an i8 at byte 16"),
    ('table.remove(Particle, 5) Particle.size = 80 launch("move", four, array("p", Particle, 4), 1)', "'v' is an f32 at byte 48"),
    ('launch("move", four, array("p", "u8", 100), 1)', "100 bytes, which is no whole number"),
    ('float3[2][2] = "i32" launch("shift", four, array("x", float3, 4))', "'x.y' on line 7 holds i32"),
    ('launch("through", four, struct{{"f32", 1}, array("u", "f32", 8), array("p", Particle, 4)})', 'make it "f64"'),
    ('array("p", {x = "f32"}, 4)', "list the members in order"),
    ('array("p", {{"x", "f32"}, {"x", "f32"}}, 4)', "two members 'x'"),
    ('array("p", {{"x", "f32"}, {"y", "f32", offset = 2}}, 4)', "offset must be a whole number from 4"),
    ('local t = {} t[1] = {"t", t} array("p", t, 4)', "nested 16 deep at most"),
    ('array("p", {{"x", "f32", {2^30, 2^30}}}, 4)', "too large"),
    ('array("p", {{"x", "f32", {1, 1, 1, 1, 1}}}, {1, 1, 1, 1})', "more than 8 dimensions"),
    ('array("p", float3, 4, {w = 1})', "'p' has no member 'w'; it has x, y, z"),
    ('array("p", float3, 4, function() return {1, 2, 3, 4} end)', "has no member '4'"),
    ('array("p", float3, 4, function() return 1 end)', "element 0 of 'p' must be a table of its members"),
    ('array("p", float3, 4, {{1, 2, 3}})', "4 elements, but its list has 1"),
    ('array("p", float3, 4) array("p.x", "f32", 4)', "both an array and a member"),
    ('fill(array("p", float3, 4), 1)', "only be filled with 0"),
    ('copy(array("p", float3, 4), array("q", "f32", 12))', "one type and size"),
    ('compare(array("p", Particle, 4), "pos.w")', "'p.pos' has no member 'w'"),
])
def test_a_wrong_type_or_value_is_refused_with_its_line(fpcompare, line, wanted):
    message = fpcompare.error("run", fpcompare.own_case(SOURCE, TYPES + line), "--no-cpu")
    assert "own.lua:7: " in message and wanted in message
