"""What keeps a report short, and what it must not cut."""

import re

import dumps
import h5py
import numpy as np
import pytest
from dumps import cause, line, sides

SOURCE = """#define HALF 0.5
__global__ void step(double *u, int n)
{
    for (int i = 0;
         i < n; i++)
        if (f(i) && g(i))
            u[i] = HALF * a + // not the end;
                   /* nor { this;
                      */ b * ';' +
                   c;
    printf("%d; // (",
           n);
    switch (n) {
    case 1:
        u[0] = n ? 1 :
                   2;
    }
    // a comment
    u[1] = 3;
}""".splitlines()


def report(fpcompare, causes, text=SOURCE, file="demo.cu", columns=120, **fields):
    path = dumps.write(fpcompare.folder / "demo.h5", {"u": sides()}, causes=causes, **fields)
    with h5py.File(path, "a") as dump:
        dumps.store(dump.create_group("listings/0"), dict(file=file, first_line=1, text="\n".join(text)))
    return fpcompare("report", path.name, env={"COLUMNS": columns}).stdout


def quoted(text):
    """The rows between the title of the first cause and its evidence."""
    return re.search(r"fma in u\n(.*?)  It was seen", text, re.S)[1].splitlines()


@pytest.mark.parametrize("named, first, last", [(4, 4, 5), (5, 4, 5), (6, 6, 6), (7, 7, 10), (9, 7, 10), (10, 7, 10),
                                                (12, 11, 12), (15, 15, 16), (16, 15, 16), (19, 19, 19)])
def test_a_statement_is_shown_whole(fpcompare, named, first, last):
    rows = quoted(report(fpcompare, [cause("fma", [line(named, SOURCE[named - 1].strip())])]))
    assert [row.replace(f"demo.cu:{named}", "").strip() for row in rows] == [row.strip() for row in SOURCE[first - 1:last]]
    assert f"demo.cu:{named}" in rows[named - first]


def test_a_line_of_another_language_stands_alone(fpcompare):
    script = ["n = 4", 'launch("k", 1, n)', "t = {", "}"]
    rows = quoted(report(fpcompare, [cause("fma", [line(2, script[1], "a.lua")])], script, "a.lua"))
    assert rows == ['  a.lua:2   launch("k", 1, n)']


def test_a_long_line_is_folded_the_first_time_and_clipped_the_second(fpcompare):
    long = "u = " + " + ".join(f"term{index}" for index in range(15)) + ";"
    text = report(fpcompare, [cause("fma", [line(1, long)])], [long], columns=70, explained=1,
                  line_errors=[dict(line(1, long), error=1e-9)])
    assert " ".join(quoted(text)).split() == ["demo.cu:1", *long.split()]
    assert text.count("term14") == 1 and text.count("term0") == 2 and max(map(len, text.splitlines())) <= 70


def test_a_remedy_is_given_once(fpcompare):
    causes = [cause("data-race", [line(7, "")], evidence=f"Race {index}.", remedy=remedy)
              for index, remedy in enumerate(["Use atomics.", "Wait.", "Use atomics."])]
    text = report(fpcompare, causes, advice=["Wait.", "Think."])
    assert [text.count(words) for words in ["Use atomics.", "Wait.", "Think.", "Race "]] == [1, 1, 1, 3]


@pytest.mark.parametrize("shape, where, background, summary", [
    ((64, 64, 9), np.s_[:, :, 4], 0, "along axis 2, 0 to 8: [        ##        ] only at index 4"),
    ((3, 40, 40), np.s_[1], 1, "along axis 0, 0 to 2: [..##..] largest at index 1, 50 times the next"),
    ((40, 2, 40), np.s_[:], 0, "along axis 1, 0 to 1: [####] about even"),
    ((50, 50, 35), np.s_[3, 4, 34], 0, f"along axis 2, 0 to 34: [{' ' * 17}#] only at index 34")])
def test_a_map_shows_an_error_that_sits_on_a_short_axis(fpcompare, shape, where, background, summary):
    ulps = np.full(shape, background)
    ulps[where] = 50
    path = dumps.write(fpcompare.folder / "demo.h5", {"u": sides(shape, ulps)})
    assert summary in fpcompare("hist", path, "--map", env={"LC_ALL": "C"}).stdout.splitlines()


def test_a_sentence_quotes_the_whole_statement(fpcompare):
    source = "__global__ void k(double *u) {\n    u[0] = 2 *\n        sqrt(u[0]) +\n        1;\n}"
    case = fpcompare.own_case(source, 'launch("k", {grid = 1, block = 1}, array("u", "f64", {1}, -1))')
    notes = fpcompare.json("explain", case, "--device", "emulated")["cases"][0]["notes"]
    assert any(note.endswith("own.cu:3: u[0] = 2 * sqrt(u[0]) + 1;") for note in notes), notes


def test_the_table_of_kernels_has_short_names_and_the_worst_few(fpcompare, tmp_path):
    name = "cub::CUB_300001_SM_900::detail::for_each::static_kernel<cub::policy<500>, thrust::fill<float>>"
    fpcompare("run", "reduce", "--set", "n=64", "--device", "emulated", "-o", "reduce.h5", status=0)
    with h5py.File(tmp_path / "reduce.h5", "a") as dump:
        dump["kernels/0"].attrs.update(name=dumps.encoded(name), launches=1, measured_launches=1, worst_error=0.5)
    rows = fpcompare("report", "reduce.h5").stdout.split("in one launch\n")[1].split("\n\n")[0].splitlines()
    assert rows[1].startswith("  static_kernel<...> ") and len(rows) == 7 and "more, no worse" in rows[6]
    assert fpcompare.json("report", "reduce.h5")["cases"][0]["kernels"][0]["name"] == name
