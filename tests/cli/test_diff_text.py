"""`diff` on logs and tables, and `ulp`."""

import math
import os
import random

import pytest

TABLE = "app,cycles,ipc\nbfs,120450,41.25\nnw,8800,7.5\nlud,1999,0.125\n"


@pytest.fixture
def pair(tmp_path):
    def write(a, b, suffix="txt"):
        for name, text in [("a", a), ("b", b)]:
            (tmp_path / f"{name}.{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
        return "diff", f"a.{suffix}", f"b.{suffix}"
    return write


def moved(report):
    return {array["name"]: array for array in report["arrays"] if array["differing"]}


@pytest.mark.parametrize("a, b", [
    ("1.25E+001.50E+00", "1.25 1.5"), ("100.000200.125", "100 200.125"), ("0x1.8p3 0x10", "12 16"),
    ("NaNNaN-Infinity", "nan(ind) 1.#QNAN0 -1.#INF"), ("1.0Q+01 \u22122", "10 -2"), ("x=  1.e5", "x =100000."),
    ("0.25+100", "2.5e99"), ("step100 ", "step 100"), ("\ufeffa 1\r\n\r\nb 2\r", "a\u00a01\nb 2"),
    ("CFL0.50", "CFL 0.5"), ("9007199254740993", "9007199254740992.0"),
    ("0.1", "0.100000000000000000000000000000000005"), ("0.10000000000000001000", "0.10000000000000000555"),
    ("1.000000000000000055511E-01", "0x1.999999999999ap-4"), ("4.9e-324", "5e-324"), ("1.0Q-400", "0.1-399"),
])
def test_spellings_of_the_same_numbers(fpcompare, pair, a, b):
    fpcompare(*pair(a, b), status=0)


@pytest.mark.parametrize("a, b", [
    ("H2O", "H3O"), ("v1.10.8", "v1.10.9"), ("1e999", "2e999"), ("t 1,05", "t 1,5"), ("n 1,000,000", "n 2,000,000"),
    ("info", "inf"), ("out.0001.h5", "out.0002.h5"), ("not able", "notable"), ("1" * 50, "1" * 49 + "2"), ("1 2", "1"),
    ("", "1"), ("2024-01-15", "2024-01-16"),
])
def test_what_no_tolerance_excuses(fpcompare, pair, a, b):
    fpcompare(*pair(a, b), "--atol", "1e300", status=1)


def test_integers_beyond_a_double(fpcompare, pair):
    command = pair("n 9007199254740993", "n 9007199254740992")
    assert fpcompare.json(*command, status=1)["totals"]["max_abs"] == 1
    fpcompare(*command, "--atol", 1, status=0)
    fpcompare(*command, "--atol", 0.5, status=1)


@pytest.mark.parametrize("a, b, gap", [
    ("1.00000000000000000000000000Q+00", "1.00000000000000000000000003Q+00", 3e-26),
    ("-0x1.0000000000000002p0", "-0x1p0", 2**-63), ("1e-400", "2e-400", 5e-324), ("0", "-1e-400", 5e-324),
    ("1." + "0" * 60 + "1", "1." + "0" * 60 + "2", 2**-119),
])
def test_digits_beyond_a_double(fpcompare, pair, a, b, gap):
    assert fpcompare.json(*pair(a, b), status=1)["totals"]["max_abs"] == pytest.approx(gap, rel=1e-6, abs=0)
    fpcompare(*pair(a, b), "--ulp", 1, status=0)


def test_one_double_printed_to_any_length_is_no_difference(fpcompare, pair):
    generator = random.Random(1)
    values = [math.ldexp(generator.uniform(-1, 1), generator.randint(-1074, 1023)) for _ in range(3000)]
    forms = [repr, float.hex, lambda x: f"{x:.16e}".replace("e", "0000e"), *(f"{{:.{n}e}}".format for n in range(17, 60))]
    fpcompare(*pair(*("\n".join(generator.choice(forms)(x) for x in values) for _ in "ab")), status=0)


def log(steps, drift=lambda step: 0):
    return [f"step {step} mass {1 + step / 7 + drift(step):.16E}\n  wall time {drift(step) * 1e9:.2f} s\n"
            for step in steps]


def test_a_log_reports_by_recurring_line(fpcompare, pair):
    command = pair("".join(log(range(9))), "".join(log(range(9), lambda step: (step > 3) * 1e-9)))
    report = fpcompare.json(*command, "--ignore", "wall t", status=1)
    assert report["first_lines"] == [9, 9]
    assert {name: array["differing"] for name, array in moved(report).items()} == {"step # mass [#]": 5}
    fpcompare(*command, "--rtol", "mass=1e-8", "--exclude", "time", status=0)
    assert "--ignore" in fpcompare.error(*command, "--ignore", "(")


@pytest.mark.parametrize("change, kind", [
    (lambda lines: lines[:5] + ["warning: slow\n"] * 30 + lines[5:], "only-in-b"),
    (lambda lines: lines[:5] + ["p *****\n"] + lines[6:], "text"), (lambda lines: lines[:-2], "only-in-a")])
def test_one_odd_line_does_not_shift_the_rest(fpcompare, pair, change, kind):
    lines = [f"p {index * 1.5}\n" for index in range(600)]
    report = fpcompare.json(*pair("".join(lines), "".join(change(lines))), status=1)
    assert report["totals"]["differing"] == 0 and [finding["kind"] for finding in report["findings"]] == [kind]


def test_few_digits_are_counted_as_printed(fpcompare, pair):
    output = fpcompare(*pair("e 1.2345E+03", "e 1.2347E+03"), status=1).stdout
    assert "2 in the last printed digit" in output and "ULP" not in output


def test_aligned_columns_take_the_names_above_them(fpcompare, pair):
    assert list(moved(fpcompare.json(*pair("run\n# t  E\n1 0.5\n2 0.25\n", "run\n# t  E\n1 0.5\n2 0.26\n")))) == ["E"]


@pytest.mark.parametrize("saved", [
    TABLE.replace(",", ";").replace(".", ","), "\ufeff" + TABLE.replace("\n", "\r\n"), TABLE.replace("\n", "\r"),
    TABLE.replace(",", "\t"), "sep=;\n" + TABLE.replace(",", ";"), "Results of run 3,,\n\n" + TABLE + ",,\n",
    '"app","cycles","ipc"\n"bfs","120,450","41.25"\n"nw","8,800","7.5"\n"lud","1,999","0.125"',
    "app;cycles;ipc\nbfs;120.450;41,25\nnw;8 800;7,5\nlud;1999;1,25E-01\n", TABLE.replace("\n", ",\n"),
    'app,cycles,ipc\nbfs,120450,"41,25"\nnw,8800,"7,5"\nlud,1999,"0,125"\n',
    "ipc , app , cycles\n41.25 , bfs , 120450\n7.5 , nw , 8800\n.125 , lud , 1999\n",
])
def test_a_table_as_people_save_it(fpcompare, pair, saved):
    fpcompare(*pair(TABLE, saved, "csv"), status=0)
    report = fpcompare.json(*pair(TABLE.replace("7.5", "7.75"), saved, "csv"), status=1)
    assert {name: array["max_abs"] for name, array in moved(report).items()} == {"ipc": 0.25}


@pytest.mark.parametrize("saved, cause", [
    ("a;b\nx;1,234\n", "--decimal"), ("a;b\nx;1.234\n", "--decimal"), (TABLE.encode("utf-16"), "UTF-16"),
    (TABLE.replace(".", ","), "4 fields"), ('a,b\nx,1\n"y,2\n', "quote"), (b"a,b\n1,\0\n", "NUL")])
def test_a_table_that_cannot_be_read_safely(fpcompare, pair, saved, cause):
    assert cause in fpcompare.error(*pair("a,b\nx,1.234\n", saved, "csv"))


def test_the_decimal_mark_can_be_given(fpcompare, pair):
    fpcompare(*pair("a;b\nx;1,2340\n", "a;b\nx;1,234\n"), "--decimal", "comma", status=0)
    fpcompare(*pair("t 1,50E+01", "t 15"), "--decimal", "comma", status=0)
    fpcompare(*pair("x\n1,05\n", "x\n1,5\n", "csv"), status=1)


def test_cells_and_columns_that_are_missing(fpcompare, pair):
    report = fpcompare.json(*pair(TABLE, "app,ipc\nbfs,41.25\nnw,\nlud,0.25\n", "csv"), status=1)
    assert [finding["name"] for finding in report["findings"]] == ["cycles", "line 3"]
    assert moved(report)["ipc"]["elements"][0]["row"] == "lud"


def test_a_row_on_one_side_does_not_shift_a_table(fpcompare, pair):
    report = fpcompare.json(*pair(TABLE, TABLE.replace("bfs,120450", ",-,-\nbfs,121000"), "csv"), status=1)
    assert report["totals"]["differing"] == 1 and [finding["kind"] for finding in report["findings"]] == ["only-in-b"]


def test_a_pipe(fpcompare, pair):
    pair("1 2.5\n", "")
    reader, writer = os.pipe()
    os.write(writer, b"1 2.5\n")
    os.close(writer)
    fpcompare("diff", "a.txt", f"/dev/fd/{reader}", pass_fds=[reader], status=0)
    os.close(reader)


def test_the_sample_logs(fpcompare, root):
    report = fpcompare.json("diff", root / "data/column.gpu.log", root / "data/column.cpu.log", "--ignore", "time",
                            "-r", status=1)
    assert {1210, 436} <= {element["ulp"] for array in moved(report).values() for element in array["elements"]}


def test_the_sample_tables(fpcompare, root):
    command = "diff", root / "data/simulator.1.csv", root / "data/simulator.2.csv"
    found = moved(fpcompare.json(*command, status=1))
    assert {name: [row["row"] for row in array["elements"]] for name, array in found.items()} == {
        name: ["bfs", "kmeans", "srad"] for name in ["cycles", "ipc"]}
    assert "Equal columns: instructions" in fpcompare(*command, "--rtol", 0.01, status=0).stdout


@pytest.mark.parametrize("words, distance", [
    ("4.7935972751360820 4.793597275136081", 1), ("0.1273464758709242 0.1273464758709578", 1210),
    ("-0.0 0", 0), ("-5e-324 5D-324", 2), ("nan -NaN", 0), ("-inf 1", None), ("--type f16 1 0x1.008p0", 2),
    # Just above the middle between two floats; by way of a double it would be rounded down.
    ("--type f32 1 1.00000005960464477539062500000001", 1),
    ("-1.7976931348623157e308 1.7976931348623157e308", 2 * 0x7FEFFFFFFFFFFFFF),
])
def test_ulp(fpcompare, words, distance):
    assert fpcompare.json("ulp", *words.split(), status=int(distance != 0))["ulp"] == distance


def test_ulp_shows_bits_and_exact_values(fpcompare):
    output = fpcompare("ulp", "--type", "f32", 0.1, -2).stdout
    assert all(part in output for part in ["0.100000001490116119384765625", "0x3dcccccd", "1 10000000 0000"])
    assert "'1,5'" in fpcompare.error("ulp", "1,5", 1)
    assert "too large" in fpcompare.error("ulp", "--type", "f32", "1e39", 1)
