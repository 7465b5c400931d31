"""The page of --html: what it holds, that it is safe to open and to write, and that a browser runs it."""

import csv
import io
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser
from urllib.parse import unquote

import dumps
import h5py
import numpy as np
import pytest
from dumps import NAN, cause, line, sides, stepped

VOID = {"meta", "link"}
SOURCE = "// A demo.\nint i = 0;\nu[i] = a < b &&\n\tc > d;\n" + "int filler;\n" * 30 + "v[i] += 1;"


class Page(HTMLParser):
    """A page as a tree. Every element must be closed in order."""

    def __init__(self, markup):
        super().__init__()
        self.builder, self.open = ElementTree.TreeBuilder(), []
        self.feed(markup)
        assert not self.open
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        self.open.append(tag)
        if tag in VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        if self.open:
            self.builder.data(data)

    def all(self, path):
        return self.root.findall(f".//{path}")

    def texts(self, path):
        return ["".join(element.itertext()) for element in self.all(path)]

    def rows(self):
        return [["".join(cell.itertext()) for cell in row] for row in self.all("tr")]

    def figures(self):
        """The rows of each figure's CSV, by its name."""
        return {figure.get("data-name"): list(csv.reader(io.StringIO(figure.find("pre").text)))
                for figure in self.all("figure")}


def page_of(fpcompare, *arguments, **options):
    fpcompare(*arguments, "--html", "page.html", **options)
    return Page((fpcompare.folder / "page.html").read_text())


def write_dump(folder, arrays, source=None, **fields):
    path = dumps.write(folder / "demo.h5", arrays, **fields)
    if source:
        with h5py.File(path, "a") as file:
            dumps.store(file.create_group("listings/0"), dict(first_line=1, **source))
    return path


def write_pair(folder, steps, name="u", stem=""):
    for side, ulps in [("a", steps), ("b", 0 * steps)]:
        with h5py.File(folder / f"{side}{stem}.h5", "w") as file:
            file[name] = stepped(np.ones(steps.shape), ulps)


@pytest.fixture
def explained(tmp_path):
    ulps = np.zeros((20, 30, 3))
    ulps[7, 11, 2] = 3
    growth = np.array([(1, 0, NAN, NAN), (2, 1e-12, NAN, NAN), (3, np.inf, NAN, NAN)], dumps.GROWTH)
    return write_dump(tmp_path, {"u": sides(ulps.shape, ulps, growth=growth, atol=1e-13)}, dict(file="demo.cu", text=SOURCE),
                      verdict="defect", headline="Defect: a race.", explained=1, advice=["Think."], notes=["Mind."],
                      causes=[cause("data-race", [line(4, "c > d;")])],
                      line_errors=[dict(line(35, "v[i] += 1;"), error=2.5e-9)])


def test_the_page_has_the_terminals_words_and_changes_none_of_them(fpcompare, explained):
    printed = fpcompare("report", explained, status=1).stdout
    assert fpcompare("report", explained, "--html", "page.html", status=1).stdout == printed
    page = page_of(fpcompare, "report", explained, status=1)
    assert page.texts("p[@class='verdict']") == ["Defect: a race."]
    shown = " ".join(page.all("main")[0].itertext())
    assert [word for word in printed.replace("Dump:", "").split() if word not in shown] == []
    assert fpcompare.json("report", explained, "--html", "page.html") == fpcompare.json("report", explained)


def test_the_figures_hold_the_errors(fpcompare, explained):
    figures = page_of(fpcompare, "report", explained).figures()
    assert figures["u histogram"][0][3] == "device vs reference"
    filled = [row[:4] for row in figures["u histogram"][1:] if row[3] != "0"]
    assert filled == [["0 - 0.5", "", "0.5", "1799"], ["2 - 4", "2", "4", "1"]]
    heading, *rows = figures["u map"]
    assert [(row[0], heading[column]) for row in rows for column in range(1, 31) if float(row[column])] == [("7", "11")]
    assert float(rows[7][12]) == pytest.approx(3 * 2.0**-52 / 1.75, rel=0.01, abs=0)
    assert [row[:2] for row in figures["u other axes"][1:] if float(row[2])] == [["2", "2"]]
    assert figures["u growth"][1:] == [["1", "0"], ["2", "1e-12"], ["3", "inf"]]


def test_the_source_shows_findings_and_errors_and_every_link_leads_somewhere(fpcompare, explained):
    page = page_of(fpcompare, "report", explained)
    assert page.texts("div[@class='named']") == ["4    c > d;data-race: It was seen.", "2.5e-0935v[i] += 1;"]
    assert page.texts("div[@class='quotation']/code")[0] == "u[i] = a < b &&\n c > d;"
    ids = [element.get("id") for element in page.all("*[@id]")]
    links = [link.get("href") for link in page.all("a")]
    assert len(ids) == len(set(ids)) and len(links) >= 6 and {link[1:] for link in links} <= set(ids)


def test_a_run_keeps_its_source_and_the_order_of_its_kernels(fpcompare):
    source = """__global__ void second(double *u) { u[threadIdx.x] *= 1.1; }
__global__ void first(double *u) {
    u[0] += // all threads at once
        0.1 * threadIdx.x;
}"""
    case = fpcompare.own_case(source, 'local u = array("u", "f64", {32}, 1)\n'
                                      'launch("first", {grid = 1, block = 32}, u)\nlaunch("second", {grid = 1, block = 32}, u)')
    fpcompare("run", case, "--device", "emulated", "-o", "own.h5", status=1)
    (fpcompare.folder / "own.cu").unlink()
    page = page_of(fpcompare, "report", "own.h5", status=1)
    assert [row[0] for row in page.rows() if row[0] in ("first", "second")] == ["first", "second"]
    assert page.texts("div[@class='source']/div/code")[0] == source.splitlines()[0]
    assert "0.1 * threadIdx.x;" in fpcompare("report", "own.h5").stdout


def test_a_dump_of_the_first_release_gives_a_page(fpcompare, root):
    page = page_of(fpcompare, "report", root / "data/format-1.h5", root / "data/gpu-lbm.h5")
    assert len(page.all("article")) == 2 and "rho map" in page.figures()


def test_a_folder_of_ranks_gives_the_merged_table_and_the_worst_rank(fpcompare, tmp_path):
    for rank, ulps in enumerate([1, 9, 2]):
        dumps.write(tmp_path / f"demo.rank{rank}.h5", {"u": sides((10,), ulps)})
    page = page_of(fpcompare, "report", ".", status=0)
    assert page.rows()[1][:5] == ["u", "30", "reference", "9.00", "1"] and "./demo.rank1.h5" in page.texts("dd")


def test_users_text_stays_text_and_nothing_is_loaded(fpcompare, tmp_path):
    odd = "=<b id=x>\"'&amp;<script>\x1b[31m\udcff"
    path = write_dump(tmp_path, {odd[:-1]: sides(device=1, atol=1.0)}, dict(file=odd, text=odd), name=odd, headline=odd,
                      parameters=[odd], notes=[odd], advice=[odd], emulated=0, device_name=odd, program_output=odd,
                      causes=[cause("fma", [line(1, odd, odd)], active, [odd], odd, odd) for active in (True, False)])
    (tmp_path / "a.log").write_text("<b id=x> 1.5\n")
    (tmp_path / "b.log").write_text("<b id=x> 2.5\n")
    for command in [["diff", "a.log", "b.log"], ["report", path]]:
        page = page_of(fpcompare, *command)
        assert not page.all("*[@id='x']") and len(page.all("script")) == 1 and not page.all("*[@src]")
        assert all(element.get("href").startswith(("#", "data:")) for element in page.all("*[@href]"))
        assert "default-src 'none'" in page.all("meta[@http-equiv]")[0].get("content")
    assert page.texts("p[@class='verdict']") == ["=<b id=x>\"'&amp;<script>\\x1b[31m\\xff"]


def test_a_page_stays_small(fpcompare, tmp_path):
    noise = np.random.default_rng(2).integers(0, 1000, (700, 700))
    growth = np.array([(step, step * 1e-16, NAN, NAN) for step in range(1, 20001)], dumps.GROWTH)
    page_of(fpcompare, "report", write_dump(tmp_path, {"u": sides(noise.shape, noise, growth=growth)}))
    assert (tmp_path / "page.html").stat().st_size < 130_000
    many = {f"u{index}": sides((8,), index) for index in range(1, 41)}
    figures = page_of(fpcompare, "report", write_dump(tmp_path, many)).figures()
    assert [name for name in figures if "histogram" in name] == [f"u{index} histogram" for index in range(40, 28, -1)]


def test_diff_draws_its_arrays_and_keeps_its_answer(fpcompare, tmp_path):
    steps = np.zeros((640, 96))
    steps[305, 2] = 4
    write_pair(tmp_path, steps)
    assert fpcompare("diff", "a.h5", "b.h5", "-q", "--html", "page.html", status=1).stdout == ""
    assert fpcompare.json("diff", "a.h5", "b.h5", "--html", "page.html") == fpcompare.json("diff", "a.h5", "b.h5")
    page = page_of(fpcompare, "diff", "a.h5", "b.h5", status=1)
    assert page.texts("p[@class='verdict']")[0] in fpcompare("diff", "a.h5", "b.h5").stdout.splitlines()
    assert [(row[0], row[3]) for row in page.figures()["/u map"][1:] if row[3] != "0"] == [("300", "8.88e-16")]


def test_an_array_with_one_axis_gets_a_curve_that_keeps_a_lone_error(fpcompare, tmp_path):
    steps = np.zeros(100_000)
    steps[-1] = 1
    write_pair(tmp_path, steps)
    _, *calm, (index, error) = page_of(fpcompare, "diff", "a.h5", "b.h5", status=1).figures()["/u map"]
    assert 400 < len(calm) < 500 and {row[1] for row in calm} == {"0"}
    assert 99_750 < int(index) < 100_000 and error == "2.22045e-16"


def test_a_vast_dataset_that_is_hardly_written_is_still_compared_at_once(fpcompare, tmp_path):
    for side, value in [("a", 1.0), ("b", 2.0)]:
        with h5py.File(tmp_path / f"{side}.h5", "w") as file:
            file.create_dataset("u", (10**7, 10**7), "f8", chunks=(100, 100))[5, 5] = value
    assert list(page_of(fpcompare, "diff", "a.h5", "b.h5", status=1, timeout=60).figures()) == ["/u histogram"]


def test_two_folders_give_a_series_whose_names_are_no_formulas(fpcompare, tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
    for index in range(3):
        write_pair(tmp_path, np.full(8, index), stem=f"/={index}")
    figures = page_of(fpcompare, "diff", "a", "b", "--ulp", 1, status=1).figures()
    assert figures["Files growth"][1:] == [["'=0.h5", "0"], ["'=1.h5", "2.22045e-16"], ["'=2.h5", "4.44089e-16"]]
    assert figures["/u histogram"][-1] == ["2", "1", "2", "8"]


def test_a_page_replaces_only_a_page_and_never_an_input(fpcompare, tmp_path, explained):
    (tmp_path / "notes.html").write_text("<!DOCTYPE html><p>Mine.")
    (tmp_path / "empty.log").touch()
    (tmp_path / "link").symlink_to("page.html")
    page_of(fpcompare, "report", explained)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in [["report", explained, "--html", explained], ["report", explained, "--html", "notes.html"],
                    ["diff", "empty.log", "notes.html", "--html", "./empty.log"],
                    ["diff", "link", "notes.html", "--html", "page.html"], ["diff", ".", ".", "--html", "page.html"],
                    ["diff", "notes.html", "notes.html", "--ref", "page.html", "--html", "page.html"],
                    ["run", "lbm", "-o", "new", "--html", "new"], ["run", "lbm", "--junit", "new", "--html", "new"],
                    ["run", "lbm", "--html", "notes.html/below"]]:
        assert str(command[-1]) in fpcompare.error(*command)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_error_does_not_leave_an_earlier_verdict_standing(fpcompare, explained):
    page_of(fpcompare, "report", explained)
    for command in [["report", "gone.h5"], ["diff", explained, "gone.h5"]]:
        verdicts = page_of(fpcompare, *command, status=2).texts("p[@class='verdict']")
        assert len(verdicts) == 1 and "ended with an error" in verdicts[0] and "gone.h5" in verdicts[0]


@pytest.mark.long
def test_a_browser_offers_each_figure_as_svg_and_csv(fpcompare, explained, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs chromium or google-chrome")
    figures = page_of(fpcompare, "report", explained).figures()
    shown = subprocess.run([browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                            "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile", "--dump-dom",
                            (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=120, check=True)
    saved = {name: unquote(data) for name, data in re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', shown.stdout)}
    assert len(saved) == 2 * len(figures) == 8
    for name, rows in figures.items():
        stem = name.replace(" ", "-")
        assert list(csv.reader(io.StringIO(saved[f"{stem}.csv"]))) == rows
        assert ElementTree.fromstring(saved[f"{stem}.svg"]).tag == "{http://www.w3.org/2000/svg}svg"
