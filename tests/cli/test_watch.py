"""Programs that are watched on their own GPU. The driver and CUPTI are the mock in tests/mock."""

import json
import shutil
import subprocess
import sys
import textwrap

import h5py
import numpy
import pytest

OPENING = '''
import ctypes, os, struct, sys, threading
from pathlib import Path
import numpy
from gpu import Gpu, address

gpu, n = Gpu(), numpy.int32(256)
start = 1 / (1 + numpy.arange(256) % 37)
rate = gpu.memory[-8:].view("f8")
gpu.copy(rate, numpy.array([0.23]))

def diffuse_work(following, u, n):
    following[1:n - 1] = u[1:n - 1] + rate * (u[:n - 2] - 2 * u[1:n - 1] + u[2:n])

def kernels(code, call="cuModuleLoadData"):
    module = gpu.load(code, call, ("rate", rate))
    return (gpu.kernel(module, "diffuse", diffuse_work, "Library" in call),
            gpu.kernel(module, "shift", lambda out, u: None, "Library" in call))

def opaque(name, work):
    return gpu.kernel(gpu.load(Path("bare.cubin").read_bytes()), name, work)
'''
PTX = 'diffuse, shift = kernels(Path("kernels.ptx").read_bytes())\n'
WATCH = ["--watch", "--device", "emulated"]


def line_of(text, mark):
    return next(number for number, line in enumerate(text.splitlines(), 1) if mark in line)


class Mock:
    def __init__(self, fpcompare, root):
        self.fpcompare, self.folder = fpcompare, fpcompare.folder
        self.env = {"MOCK_DRIVER": self.folder / "libcuda.so.1", "FPCOMPARE_CUPTI": self.folder,
                    "PYTHONPATH": self.folder / "site-packages", "OPENBLAS_NUM_THREADS": 1}
        self.kernels = (root / "tests/mock/kernels.cu").read_text()

    def program(self, body, *arguments):
        self.source = OPENING + "\n".join(map(textwrap.dedent, body.split("\0")))
        (self.folder / "program.py").write_text(self.source)
        return ["--", sys.executable, "program.py", *arguments]

    def json(self, *words, status):
        at = words.index("--") if "--" in words else len(words)
        result = self.fpcompare(*words[:at], "--json", *words[at:], env=self.env, status=status)
        return json.loads(result.stdout)

    def run(self, body, *options, status=0, command="run"):
        return self.json(command, *WATCH, *options, *self.program(body), status=status)["cases"][0]

    def diff(self, body, *options, status=1):
        for name in "ab":
            self.json("record", *WATCH, *options, "-o", f"{name}.h5", *self.program(body, name), status=0)
        return self.json("diff", "a.h5", "b.h5", status=status)["first_difference"]


@pytest.fixture(scope="module")
def mock(module_fpcompare, root, nvcc):
    folder = module_fpcompare.folder
    (folder / "site-packages").mkdir()
    for name in "gpu.py", "graphs.py":
        shutil.copy(root / "tests/mock" / name, folder / "site-packages")
    shutil.copy(root / "tests/mock/kernels.cu", folder)
    ptxas = nvcc.removesuffix("nvcc") + "ptxas"
    for command in [["cc", "-O2", "-shared", "-fPIC", "-I", root / "src", root / "tests/mock/driver.c",
                     "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1"],
                    [nvcc, "-arch=sm_90", "-lineinfo", "-fmad=false", "-ptx", "kernels.cu"],
                    [nvcc, "-arch=sm_90", "-fatbin", "kernels.ptx"],
                    [ptxas, "-arch=sm_90", "kernels.ptx", "-lineinfo", "-o", "lines.cubin"],
                    [ptxas, "-arch=sm_90", "-", "-o", "bare.cubin"]]:
        subprocess.run(command, cwd=folder, check=True, text=True,
                       input=".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(){ret;}\n")
    (folder / "libcupti.so").symlink_to("libcuda.so.1")
    return Mock(module_fpcompare, root)


def kernels_of(case):
    return {kernel["name"]: (kernel["launches"], kernel["opaque"]) for kernel in case["kernels"]}


def lines_of(case, cause):
    return {(line["file"], line["line"]) for found in case["causes"] if found["cause"] == cause for line in found["source"]}


def test_a_sound_program_gives_the_values_that_it_got_itself(mock):
    case = mock.run(PTX + '''\0
        u, following = gpu.upload(start), gpu.upload(start)
        for _ in range(3):
            diffuse(256, following, u, n)
            u, following = following, u
        numpy.save("own.npy", gpu.download(u))
        gpu.end_context()
        ''', "-o", "sound.h5")
    assert kernels_of(case) == {"diffuse": (3, False)}
    assert case["verdict"] == "identical"
    with h5py.File(mock.folder / "sound.h5") as dump:
        (values,) = dump["cpu"].values()
        assert numpy.array_equal(values[:], numpy.load(mock.folder / "own.npy"))


@pytest.mark.parametrize("loading", [
    'Path("lines.cubin").read_bytes()',
    'gpu.link("kernels.ptx")',
    'gpu.words(1 << 32 | 0x466243b1, gpu.keep(Path("kernels.fatbin").read_bytes()), 0), "cuLibraryLoadData"',
    'b"lines.cubin", "cuLibraryLoadFromFile"'])
def test_ptx_and_its_lines_are_found_however_it_is_loaded(mock, loading):
    case = mock.run(f'''
        diffuse, shift = kernels({loading})
        u, following = gpu.upload(start), gpu.allocate(256)
        shift(256, following, u)
        gpu.download(following)
        ''', status=1)
    assert ("kernels.cu", line_of(mock.kernels, "OVERRUN")) in lines_of(case, "out-of-bounds")


def test_a_race_has_the_lines_of_the_kernel(mock):
    case = mock.run(PTX + "u = gpu.upload(start)\ndiffuse(256, u, u, n)\ngpu.download(u)", status=1, command="explain")
    assert ("kernels.cu", line_of(mock.kernels, "STORE")) in lines_of(case, "data-race")


@pytest.mark.parametrize("writer, status", [
    ("pass", 1),
    ('opaque("clear", lambda u: u.fill(0))(128, u)', 0),
    ('gpu.done("cuMemcpyBatchAsync", 0)', 0),
    ('gpu.done("cuMemsetD2D32_v2", u, 1024, 0, 256, 2)', 0)])
def test_memory_is_unwritten_only_if_nothing_can_have_written_it(mock, writer, status):
    case = mock.run(PTX + f'''\0
        u, following = gpu.allocate(256), gpu.upload(start)
        {writer}
        diffuse(256, following, u, n)
        gpu.download(following)
        ''', status=status)
    assert (case["verdict"] == "defect") == bool(status)


def test_opaque_kernels_graphs_threads_and_a_second_gpu_feed_the_kernels_that_are_checked(mock):
    case = mock.run(PTX + '''\0
        u = gpu.upload(start)
        gpu.context += 1
        following, shared = gpu.upload(start), gpu.allocate(256, call="cuMemAllocManaged")
        diffuse(256, following, u, n)
        opaque("square", lambda x: numpy.square(x, out=x))(128, following)
        gpu.copy(u, start / 3)
        thread = threading.Thread(target=diffuse, args=(256, u, following, n))
        thread.start(), thread.join()
        gpu.done("cuStreamBeginCapture_v2", 1, 0)
        gpu.flag("mock_capturing").value = 1
        diffuse(256, following, u, n)
        gpu.flag("mock_capturing").value = 0
        gpu.done("cuStreamEndCapture", 1, 0)
        assert not gpu.flag("mock_waits_in_capture")
        with gpu.call("cuGraphLaunch", 1, 1):
            diffuse_work(following, u, n)
        shared[:] = following + 1
        diffuse(256, u, shared, n)
        numpy.save("own.npy", gpu.download(u))
        ''', "-o", "mixed.h5")
    assert kernels_of(case) == {"diffuse": (3, False), "square": (1, True), "CUDA graph": (1, True)}
    with h5py.File(mock.folder / "mixed.h5") as dump:
        (values,) = dump["cpu"].values()
        assert numpy.array_equal(values[:], numpy.load(mock.folder / "own.npy"))


GRAPH = PTX + '''\0
    from graphs import CONDITIONAL, Graphs, Node
    graphs, u, following = Graphs(gpu), gpu.upload(start), gpu.allocate(256)
    clear = graphs.zeroing(following)
    there, back = graphs.kernel(diffuse, 256, following, u, n), graphs.kernel(diffuse, 256, u, following, n)
    there.after, back.after = [clear], [there]

    def two_steps(u=u, following=following):
        following[:] = 0
        diffuse_work(following, u, n)
        diffuse_work(u, following, n)
    \0'''


def test_a_graphs_kernels_are_checked_in_the_order_of_its_edges(mock):
    case = mock.run(GRAPH + '''
        steps, wanted = graphs.instantiate(back, there, clear), start.copy()
        for _ in range(3):
            graphs.launch(steps, two_steps)
            two_steps(wanted, start.copy())
        assert numpy.array_equal(gpu.download(u), wanted)
        numpy.save("own.npy", wanted)
        ''', "-o", "graph.h5")
    assert kernels_of(case) == {"diffuse": (6, False)}
    with h5py.File(mock.folder / "graph.h5") as dump:
        assert any(numpy.array_equal(values[:], numpy.load(mock.folder / "own.npy")) for values in dump["cpu"].values())


def test_a_race_is_found_in_a_node_that_was_changed_later(mock):
    case = mock.run(GRAPH + '''
        steps = graphs.instantiate(clear, there, back)
        graphs.launch(steps, two_steps)
        graphs.change(steps, back, graphs.kernel(diffuse, 256, u, u, n))
        graphs.launch(steps, two_steps)
        gpu.download(u)
        ''', status=1)
    assert case["causes"][0]["cause"] == "data-race" and kernels_of(case) == {"diffuse": (4, False)}


@pytest.mark.parametrize("more, change", [('Node(CONDITIONAL, b"")', ""), ("", 'gpu.done("cuGraphNodeSetEnabled", steps, 0, 1)')])
def test_a_graph_that_cannot_be_followed_runs_whole(mock, more, change):
    case = mock.run(GRAPH + f'''
        steps = graphs.instantiate(clear, there, back, {more})
        {change}
        graphs.launch(steps, two_steps)
        diffuse(256, following, u, n)
        gpu.download(following)
        ''')
    assert kernels_of(case) == {"CUDA graph": (1, True), "diffuse": (1, False)}


def test_a_graph_never_runs_twice_unnoticed(mock):
    program = mock.program(GRAPH + "graphs.launch(graphs.instantiate(clear), two_steps, heeds_changed_arguments=False)")
    assert "does not let a graph be watched" in mock.fpcompare("run", *WATCH, *program, env=mock.env, status=2).stderr


def test_a_pool_is_not_copied_whole(mock):
    mock.json("record", *WATCH, "-o", "pool.h5", *mock.program(PTX + '''\0
        pool = gpu.allocate(1 << 24)
        opaque("fill", lambda u: numpy.copyto(u, start))(128, pool[:256])
        diffuse(256, pool[256:512], pool[:256], n)
        '''), status=0)
    assert (mock.folder / "pool.h5").stat().st_size < 1 << 22


def test_a_kernel_that_the_gpu_stops_is_still_checked(mock):
    case = mock.run(PTX + '''\0
        u = gpu.upload(start)
        module = gpu.load(Path("kernels.ptx").read_bytes())
        gpu.kernel(module, "shift", lambda out, u: setattr(gpu.flag("mock_fault"), "value", 700))(256, u, 8)
        gpu.download(u)
        ''', status=1)
    assert ("kernels.cu", line_of(mock.kernels, "OVERRUN")) in lines_of(case, "out-of-bounds")


SCATTER = '''
    values, sums = gpu.upload(start.astype("f4")), gpu.allocate(16, "f4")
    table = gpu.upload(numpy.array([address(values), address(sums)], "u8"))
    def scatter(sums, values, table):
        sums[:] = values.reshape(16, 16).sum(0)
        sums[5] = numpy.nextafter(sums[5], numpy.float32(99)) if NUDGED else sums[5]
    double = opaque("double", lambda x: numpy.multiply(x, 2, out=x))
    double(128, values)
    double(128, values)
    opaque("scatter", scatter)(128, sums, values, table)  # HERE
    double(128, sums)
    '''


def test_diff_names_the_first_launch_that_differs_from_equal_inputs(mock):
    found = mock.diff(SCATTER.replace("NUDGED", 'sys.argv[1] == "b"'))
    assert (found["launch"], found["kernel"], found["opaque"], found["inputs_equal"]) == (3, "scatter", True, True)
    assert (found["file"], found["line"]) == ("program.py", line_of(mock.source, "HERE"))
    assert [found["gap"][key] for key in ["type", "differing", "worst_element", "ulp"]] == ["f32", 1, 5, 1]
    assert (found["later_launches"], found["later_differing"]) == (1, 1)


def test_addresses_and_leftovers_do_not_make_runs_differ(mock):
    assert mock.diff(SCATTER.replace("NUDGED", "False") + '''
    opaque("link", lambda x: numpy.copyto(x, x[::-1]))(128, table)''', status=0) is None


def test_values_that_were_not_kept_are_asked_for(mock):
    found = mock.diff(SCATTER.replace("NUDGED", 'sys.argv[1] == "b"'), "--launches", "1")
    assert (found["launch"], found["gap"]) == (3, None)
    assert "--launches 3" in " ".join(mock.fpcompare("diff", "a.h5", "b.h5", status=1).stdout.split())


def test_repeat_fetches_the_values_where_the_runs_part(mock):
    case = mock.run(SCATTER.replace("NUDGED", "len(list(Path().glob('ran.*'))) % 2") + '''
    Path(f"ran.{os.getpid()}").touch()''', "--repeat", "3", "--launches", "1", status=1)
    assert kernels_of(case) == {"double": (3, True), "scatter": (1, True)}
    assert (case["first_difference"]["launch"], case["first_difference"]["gap"]["ulp"]) == (3, 1)


def test_a_program_of_opaque_kernels_gets_their_list_and_no_verdict(mock):
    case = mock.run(SCATTER.replace("NUDGED", "False"), status=2)
    assert case["verdict"] is None and kernels_of(case) == {"double": (3, True), "scatter": (1, True)}


def test_two_processes_at_once_are_refused(mock):
    command = mock.program('''
        gpu.upload(start)
        if len(sys.argv) == 1:
            import subprocess
            subprocess.run([sys.executable, "program.py", "child"])
        ''')
    assert "mpirun -n 2 fpcompare" in mock.fpcompare("run", *WATCH, *command, env=mock.env, status=2).stderr


@pytest.mark.parametrize("extra, status", [("", 0), ('gpu.upload(numpy.array([address(u)], "u8"))', 2)])
def test_the_reference_on_the_gpu_takes_a_watched_program_that_stores_no_pointers(mock, extra, status):
    command = mock.program(PTX + f"""\0
        u, following = gpu.upload(start), gpu.upload(start)
        {extra}
        diffuse(256, following, u, n)
        gpu.download(following)
        """)
    result = mock.fpcompare("run", *WATCH, "--reference", "gpu", *command, env=mock.env, status=status)
    assert ("may store pointers" in result.stderr) if status else ("agree bit for bit" in result.stdout)
