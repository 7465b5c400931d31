"""`report` and `hist`, on dumps whose every value is known."""

import re
import shlex
import xml.etree.ElementTree as ElementTree

import h5py
import numpy as np
import pytest

import dumps
from dumps import NAN, cause, line, sides


@pytest.fixture
def dump(tmp_path):
    return lambda arrays=None, **fields: dumps.write(tmp_path / "demo.h5", arrays or {"u": sides()}, **fields)


def row(text, name):
    return next(line for line in text.splitlines() if line.startswith(name + "  ")).split()


def full_dump(dump, name="velocity"):
    """One with every part of a report."""
    noise = np.random.default_rng(2).normal(size=(64, 64))
    growth = np.array([(step, 1e-16 * step**2, 2e-16 * step, 0) for step in range(1, 300)], dumps.GROWTH)
    wide = sides(device=np.exp(3 * noise), cpu=3 * noise, growth=growth, atol=2.31e-13, repeat_spread=1e-15)
    wide["expected"] = wide["cpu"]
    wide["device"][3, 4] = NAN
    source = line(41, "F[cell] += force * wx * wy; " * 6)
    return dump({name: wide, "a_rather_long_name_for_an_array_of_doubles": sides((5000,), 1, atol=1e-15)},
                headline="A long sentence of a verdict, which must be broken." * 3, repeat=3, distinct_results=3,
                emulated=0, device_name="NVIDIA H100 80GB HBM3", gpu_seconds=1.2e-3, explained=1,
                causes=[cause("fma", [source]), cause("ftz", [source], active=False)],
                experiments=[dict(label=label, bits_class=bits, error=1e-15, gpu_seconds=2e-5)
                             for label, bits in [("as given", 7), ("--nofma", 3), ("CPU loop", 3)]],
                line_errors=[{**source, "error": 4e-16}], advice=["Build with --fmad=false." * 5],
                notes=["Something to know."])


def test_the_verdict_comes_first_then_a_line_an_array(fpcompare, dump):
    text = fpcompare("report", dump({"u": sides(device=3, cpu=1, residual=0.25)}), status=0).stdout
    assert text.split("\n\n")[1] == "Rounding only."
    assert row(text, "u")[:7] == ["u", "4,096", "2.75", "2.75", "3.5e-16", "0.75", "0%"]


def test_an_emulated_device_is_never_called_a_gpu(fpcompare, dump):
    path = dump({"u": sides(device=1, growth=np.array([(1, 1e-16, 0, 1e-16)], dumps.GROWTH))})
    for command in [["report"], ["hist"], ["hist", "--map", "--growth"]]:
        text = fpcompare(*command, path, env={"COLUMNS": 40}).stdout
        assert "emulated" in text.splitlines()[0] and "GPU" not in text


def test_json_has_the_fixed_keys(fpcompare, dump):
    race = cause("data-race", [line(41, "x += y;"), line(7, "in a header", "other.cuh"), line(43, "y = x;")])
    path = dump({"u": sides(device=3, cpu=1, residual=0.25)}, verdict="defect", causes=[race])
    (case,) = fpcompare.json("report", path, status=1)["cases"]
    assert (case["name"], case["dump"], case["verdict"]) == ("demo", str(path), "defect")
    assert case["device"]["kind"] == "emulated" and case["settings"]["parameters"] == {"n": "64"}
    (array,) = case["arrays"]
    assert [array[side]["max_ulp"] for side in ["device", "cpu", "device_vs_cpu"]] == [2.75, 0.75, 2]
    assert array["device_vs_cpu"]["histogram"] == [0, 0, 4096] and array["device"]["max_abs"] == 2.75 * 2**-52
    assert case["causes"][0].items() >= dict(cause="data-race", defect=True, active=True, lines=[41, 43],
                                             file="demo.cu", arrays=["u"], remedy="Mend it.").items()


def test_json_stays_valid_with_nan_and_odd_names(fpcompare, dump):
    array = sides((4,))
    array["device"][1:3] = NAN, 1.0
    array["cpu"][2] = 0
    (case,) = fpcompare.json("report", dump({'"\\\x1b\n': array}, name="\udcff"))["cases"]
    stats = case["arrays"][0]["device_vs_cpu"]
    assert case["name"] == "\ufffd" and case["arrays"][0]["name"] == '"\\\x1b\n'
    assert stats["first_mismatch"] == {"index": [1], "a": "nan", "b": array["cpu"][1]}
    assert stats["max_rel"] > 1e308 and case["device"]["gpu_seconds"] is None


@pytest.mark.parametrize("verdict, status", [("identical", 0), ("rounding", 0), ("none", 0), ("defect", 1),
                                             ("unexplained", 1)])
def test_the_status_follows_the_verdict(fpcompare, dump, verdict, status):
    fpcompare("report", dump(verdict=verdict), status=status)
    fpcompare("hist", dump(verdict=verdict), status=status)


def test_tolerances_judge_the_device_against_the_reference(fpcompare, dump):
    path = dump({"u": sides(device=3, cpu=3), "v": sides(device=9)})
    assert "Within the tolerance" in fpcompare("report", path, "--ulp", 9, status=0).stdout
    assert "4,096 beyond the tolerance" in fpcompare("report", path, "--ulp", 8, status=1).stdout
    fpcompare("report", path, "--ulp", "u=3", status=0)
    fpcompare("report", path, "--ulp", "u=2", status=1)
    assert "'w' matches no" in fpcompare.error("report", path, "--ulp", "w=2")
    assert "did you mean 'rho'" in fpcompare.error("report", dump({"u": sides(), "rho": sides()}), "--ulp", "roh=2")


def test_without_a_reference_tolerances_judge_against_the_cpu(fpcompare, dump):
    array = sides(device=7, cpu=5)
    path = dump({"u": dict(device=array["device"], cpu=array["cpu"])}, reference_kind="none")
    assert "no reference" in fpcompare("report", path, "--ulp", 2, status=0).stdout
    fpcompare("report", path, "--ulp", 1, status=1)


def test_the_device_alone_is_listed_and_not_judged(fpcompare, dump):
    path = dump({"u": dict(device=np.array([-2, 5, NAN]))}, reference_kind="none", verdict="none")
    assert row(fpcompare("report", path, status=0).stdout, "u")[:6] == ["u", "f64", "3", "-2", "5", "1"]
    assert "no tolerance applies" in fpcompare.error("report", path, "--ulp", 1)
    assert "no error to draw" in fpcompare("hist", path).stdout


def test_a_racy_result_has_no_truth_and_no_tolerance(fpcompare, dump):
    path = dump({"u": sides(device=4, cpu=1, order_spread=0.83, atol=1.0)}, verdict="defect", order_dependent=1,
                headline="A data race.", explained=1, causes=[cause("data-race", [line(41, "F[i] += f;")])])
    text = fpcompare("report", path, "--ulp", 9, status=1).stdout + fpcompare("hist", path).stdout
    assert "demo.cu:41   F[i] += f;" in text and row(text, "u")[2] == "3" and "0.83" in row(text, "u")
    assert not re.search("exact|nearer|olerance|--atol|vs reference|MPFR", text)


@pytest.mark.parametrize("settling, words", [("settled", "confirmed at twice"), ("not-tried", "not repeated"),
                                             ("unsettled", "only a guide")])
def test_the_report_says_whether_the_reference_settled(fpcompare, dump, settling, words):
    assert words in fpcompare("report", dump(settling=settling)).stdout


def test_elements_near_zero_raise_no_alarm(fpcompare, dump):
    array = sides((100,), device=2)
    array["reference"][:3], array["device"][:3], array["cpu"][:3] = 1e-77, 1e-17, 1e-17
    text = fpcompare("report", dump({"u": array}), status=0).stdout
    assert row(text, "u")[2] == "2.00" and "3 near zero" in text and "e+" not in text


def test_explain_marks_equal_bits_and_gives_flags_to_paste(fpcompare, dump):
    text = fpcompare("report", full_dump(dump, "it's $u*"), env={"COLUMNS": 70}).stdout
    assert re.search(r"as given +A .*\n +--nofma +B .* 20 us\n +CPU loop +B", text)
    assert text.index("fma in u") < text.index("Other settings") < text.index("ftz:")
    flags = text.split("fpcompare diff\n")[1].split("\n\n")[0].replace("\\\n", "")
    assert shlex.split(flags) == ["--atol", r"it's $u\*=2.4e-13", "--atol",
                                  "a_rather_long_name_for_an_array_of_doubles=1.0e-15"]


@pytest.mark.parametrize("width", [50, 60, 80, 120])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_everything_fits_the_terminal(fpcompare, dump, width, locale):
    path = full_dump(dump).name
    for command in [["report"], ["hist"], ["hist", "--map", "--growth"]]:
        text = fpcompare(*command, path, env={"COLUMNS": width, "LC_ALL": locale}).stdout
        assert [line for line in text.splitlines() if len(line.split("--atol")[0]) > width] == []
        assert "\x1b" not in text and (locale != "C" or text.isascii())


def test_colour_changes_nothing_else(fpcompare, dump):
    path = full_dump(dump)
    for command in [["report"], ["hist"], ["hist", "--map", "--growth"]]:
        coloured = fpcompare(*command, path, "--color", "always").stdout
        assert "\x1b[" in coloured and re.sub("\x1b\\[[0-9;]*m", "", coloured) == fpcompare(*command, path).stdout


def test_text_from_a_dump_cannot_steer_the_terminal(fpcompare, dump):
    odd = "a\x1b[2J\r\x07"
    path = dump({odd: sides(device=1, atol=1.0)}, name=odd, headline=odd, parameters=[odd], notes=[odd], advice=[odd],
                emulated=0, device_name=odd, causes=[cause("fma", [line(1, odd, odd)], active, [odd], odd, odd)
                                                     for active in (True, False)])
    assert not re.search("[\x1b\r\x07]", fpcompare("report", path).stdout + fpcompare("hist", path).stdout)


def test_a_histogram_counts_each_bin(fpcompare, dump):
    array = sides((100,), device=[0] * 90 + [3] * 9 + [1000])
    text = fpcompare("hist", dump({"u": dict(device=array["device"], cpu=array["cpu"])})).stdout
    assert re.findall(r"^ *(\d+(?: - \d+)?)   +(\d+) ", text, re.M) == [("0", "90"), ("3 - 4", "9"), ("513 - 1024", "1")]
    assert f"worst [99]: device {float(array['device'][99])!r}, CPU {float(array['cpu'][99])!r}" in text


@pytest.mark.parametrize("shape, where, cell", [((32, 40), (7, 30), (7, 60)), ((2, 64, 64), (1, 63, 5), (31, 5)),
                                                ((64, 64, 9), (2, 63, 4), (1, 63)), ((2048,), (1030,), (8, 3))])
def test_a_map_marks_where_the_error_is(fpcompare, dump, shape, where, cell):
    ulps = np.zeros(shape)
    ulps[where] = 5
    text = fpcompare("hist", dump({"u": sides(shape, ulps)}), "--map", env={"LC_ALL": "C"}).stdout
    rows = re.findall(r"\|(.*)\|", text)
    assert [(index, marks.index("#")) for index, marks in enumerate(rows) if marks.strip()] == [cell]


def test_growth_rises_with_the_error(fpcompare, dump):
    growth = np.array([(step, 10.0**(step - 17), NAN, NAN) for step in range(1, 13)], dumps.GROWTH)
    path = dump({"u": sides(growth=growth)})
    text = fpcompare("hist", path, "--growth").stdout
    columns = [marks.index("d") for marks in re.findall("│(.*)", text)]
    assert len(columns) == 12 and columns == sorted(columns, reverse=True)
    assert "1.0e-05 │" in text and "1.0e-16 │" in text
    assert fpcompare.json("hist", path, "--growth")["cases"][0]["arrays"][0]["growth"][0]["device"] == 1e-16


def test_hist_picks_arrays_by_name(fpcompare, dump):
    path = dump({"rho": sides(), "ux": sides(), "uy": sides()})
    assert re.findall(r"^(\w+)   f64", fpcompare("hist", path, "u*").stdout, re.M) == ["ux", "uy"]
    assert "did you mean 'rho'" in fpcompare.error("hist", path, "roh")


def test_a_mistyped_array_of_two_files_gets_a_suggestion(fpcompare, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["fields/rho"] = file["fields/energy"] = [1.0]
    for command, name in [("hist", "roh"), ("diff", "/feilds/rho"), ("diff", "/rho")]:
        assert "did you mean '/fields/rho'" in fpcompare.error(command, "a.h5", "a.h5", name)


def test_junit_has_a_test_for_the_verdict_and_for_each_array(fpcompare, dump, tmp_path):
    fpcompare("report", dump({"<u>\x01": sides(device=5), "v": sides()}), "--ulp", 1, "--junit", "out/r.xml", status=1)
    (suite,) = ElementTree.parse(tmp_path / "out/r.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert [(test.get("name"), len(test)) for test in suite] == [("verdict", 0), (r"array <u>\x01", 1), ("array v", 0)]
    fpcompare.error("report", "absent.h5", "--junit", "out/r.xml")
    assert ElementTree.parse(tmp_path / "out/r.xml").getroot()[0].get("errors") == "1"


def test_junit_replaces_no_other_file(fpcompare, dump):
    path = dump()
    assert "not a JUnit report" in fpcompare.error("report", "--junit", path, path)
    fpcompare("report", path, status=0)


def test_a_foreign_newer_or_damaged_dump_is_refused(fpcompare, dump, tmp_path):
    h5py.File(tmp_path / "other.h5", "w").close()
    assert "not a dump" in fpcompare.error("report", "other.h5")
    assert "format 2" in fpcompare.error("report", dump(format_version=2))
    assert "'verdict' cannot be read" in fpcompare.error("report", dump(verdict="fine"))
    assert "another shape or type" in fpcompare.error("report", dump({"u": {**sides(), "cpu": np.zeros(3)}}))
    with h5py.File(dump(), "r+") as file:
        del file["reference/u"]
    assert "/reference/u is missing" in fpcompare.error("report", "demo.h5")
    (tmp_path / "cut.h5").write_bytes(dump().read_bytes()[:9000])
    assert "cut short" in fpcompare.error("report", "cut.h5")


def test_several_dumps_end_with_a_summary_and_the_worst_status(fpcompare, tmp_path):
    paths = [dumps.write(tmp_path / f"{name}.h5", {"u": sides(device=ulps)}, name=name, verdict=verdict)
             for name, verdict, ulps in [("a", "defect", 0), ("b", "rounding", 9), ("c", "identical", 0)]]
    text = fpcompare("report", *paths, "--ulp", 4, status=1).stdout
    assert text.splitlines()[-1] == "a: defect    b: beyond the tolerance    c: identical"
    partial = fpcompare.json("report", paths[2], "absent.h5", status=2)
    assert len(partial["cases"]) == 1 and "absent.h5" in partial["error"]


def test_explain_stays_short_but_hides_no_failure(fpcompare, dump):
    arrays = {f"a{ulps}": sides((4,), ulps, device_unexplained=int(ulps == 1)) for ulps in range(9)}
    rows = [("CPU loop", 1, 1e-9), ("--tpb 32", 2, 3e-9), ("--tpb 64", 3, 2e-9), ("--tpb 128", 1, 1e-9)]
    experiments = [dict(label=label, bits_class=bits, error=error, gpu_seconds=NAN) for label, bits, error in rows]
    text = fpcompare("report", dump(arrays, explained=1, experiments=experiments)).stdout
    assert re.findall(r"^a(\d) ", text, re.M) == list("15678") and "and 4 more" in text
    assert re.search(r"--tpb 32, 64 +B to C +up to 3.0e-09\n +--tpb 128 +A ", text)


@pytest.mark.parametrize("last, shown", [({}, False), ({"bits_class": 0}, True), ({"error": 0.1}, True),
                                         ({"gpu_seconds": 1e-3}, True)])
def test_explain_leaves_out_what_tells_nothing(fpcompare, dump, last, shown):
    rows = [dict(label=f"run {bits}", bits_class=bits, error=1e-15 * (bits + 1), gpu_seconds=NAN) for bits in range(3)]
    rows[-1] |= last
    lines = [{**line(number, "x"), "error": error} for number, error in [(1, 1e-15), (2, 1e-16), (3, 1e-17)]]
    text = fpcompare("report", dump(explained=1, experiments=rows, line_errors=lines, advice=["No setting."])).stdout
    assert ("Results by setting" in text) == shown and re.findall(r"demo.cu:(\d)", text) == ["1", "2"]


def test_a_stored_dump_of_format_1_opens_whole(fpcompare, root):
    path = root / "data" / "format-1.h5"
    (case,) = fpcompare.json("hist", path, "--growth", status=0)["cases"]
    assert (case["name"], case["verdict"], case["device"]["kind"]) == ("ibm", "rounding", "emulated")
    assert all(case[key] for key in ["causes", "experiments", "line_errors", "advice", "notes", "tolerance_flags"])
    with h5py.File(path) as file:
        assert [array["name"] for array in case["arrays"]] == ["X", "Z", "F"]
        for array in case["arrays"]:
            device, cpu = file["device"][array["name"]][...], file["cpu"][array["name"]][...]
            assert array["device_vs_cpu"]["max_abs"] == abs(device - cpu).max()
            assert len(array["growth"]) == 2 and array["device"]["count"] == device.size
