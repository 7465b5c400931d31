"""`run` and `explain` as commands: their options, and where their dumps go."""

import os
import pty
import resource
import signal
import subprocess

import h5py
import pytest

SMALL = ["lbm", "--steps", "2", "--set", "n=8", "--device", "emulated"]
# With no compiler, a mistake that is not found first would be reported as that.
NO_NVCC = {"FPCOMPARE_NVCC": "/nonexistent"}


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("words, message", [
    ("--tpb 0", "--tpb wants a whole number from 1 to 1024, not '0'"),
    ("--tpb 2000", "from 1 to 1024, not '2000'"),
    ("--tpb 32x", "not '32x'"),
    ("--steps -1", "--steps wants"),
    ("--precision 8", "from 64 to 4096"),
    ("--repeat 0", "--repeat wants"),
    ("--ftz=f16", "off, f32 or all"),
    ("--reference quad", "mpfr, dd, none or gpu"),
    ("--device gpu:x", "auto, gpu, gpu:N or emulated"),
    ("--set steps", "NAME=VALUE"),
    ("-D 1x", "NAME or NAME=VALUE"),
    ("--no-fma", "did you mean --nofma?"),
    ("--no-cpu --reference dd", "needs --reference none"),
    ("--no-cpu --ulp 1", "no tolerance applies"),
    ("lbm --ulp nothing=1", "'nothing' matches no"),
    ("lbm --atol -1", "--atol wants"),
    ("lbm ibn", "did you mean 'ibm'?"),
    ("lbm ibm --set sprad=racy", "did you mean 'spread'?"),
    ("-o one.h5", "3 cases run"),
    ("lbm -o /dev/null", "not a regular file"),
    ("lbm -o /dev/null/x.h5", "Not a directory"),
    ("lbm --junit /dev/null/x.xml", "Not a directory"),
])
def test_a_mistake_is_found_before_any_work(fpcompare, tmp_path, words, message):
    assert message in fpcompare.error("run", *words.split(), env=NO_NVCC)
    assert files(tmp_path) == []


def test_only_a_dump_is_replaced(fpcompare, tmp_path):
    with h5py.File(tmp_path / "mine.h5", "w") as file:
        file["device/u"] = [1.0]
    before = (tmp_path / "mine.h5").read_bytes()
    assert "not a readable fpcompare dump" in fpcompare.error("run", "lbm", "-o", "mine.h5", env=NO_NVCC)
    assert (tmp_path / "mine.h5").read_bytes() == before


def test_a_dump_is_named_after_the_settings_and_holds_the_report(fpcompare, tmp_path):
    printed = fpcompare("run", *SMALL, "--tpb", 32, "--nofma", status=0).stdout
    path = "fpcompare-out/lbm.nofma.tpb32.emulated.n8.steps2.h5"
    assert files(tmp_path) == [path]
    assert fpcompare("report", path, status=0).stdout == printed
    with h5py.File(tmp_path / path) as file:
        assert file.attrs["format_version"] == 1 and file.attrs["tpb"] == 32
        assert (file["device/u"][...] == file["cpu/u"][...]).all()
        assert abs(file["residual/u"][...]).max() <= 0.5 and file["reference/u"].dtype == "f8"


def test_cases_of_one_name_and_odd_values_get_a_plain_file_each(fpcompare, tmp_path):
    cases = fpcompare.json("run", *SMALL, "lbm", "-D", "A=../x y", "--no-cpu", "-o", "out/", status=0)["cases"]
    assert [case["verdict"] for case in cases] == ["none", "none"]
    assert sorted(case["dump"] for case in cases) == files(tmp_path)
    assert all(os.path.dirname(path) == "out" and " " not in path for path in files(tmp_path))


def test_a_write_that_fails_keeps_the_earlier_dump(fpcompare, tmp_path):
    fpcompare("run", *SMALL, "--no-cpu", "-o", "x.h5", status=0)
    before = (tmp_path / "x.h5").read_bytes()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, 1 << 22))
    message = fpcompare.error("run", *SMALL, "--set", "n=256", "--steps", 1, "--no-cpu", "-o", "x.h5", preexec_fn=limit)
    assert "cannot write x.h5: File too large" in message
    assert files(tmp_path) == ["x.h5"] and (tmp_path / "x.h5").read_bytes() == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_progress_shows_on_a_terminal_and_a_stopped_run_leaves_nothing(fpcompare, tmp_path, stop):
    screen, terminal = pty.openpty()
    command = [fpcompare.path, "run", "lbm", "--steps", "100000", "--device", "emulated"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal, env=fpcompare.environment({"TERM": "xterm"})) as run:
        os.close(terminal)
        shown = b""
        try:
            while b" left" not in shown:
                shown += os.read(screen, 1000)
        finally:
            run.send_signal(stop)
    os.close(screen)
    assert run.returncode == -stop and files(tmp_path) == []


def test_the_flags_that_explain_prints_work_in_diff(fpcompare):
    (case,) = fpcompare.json("explain", "column", "--set", "n=64", "--device", "emulated", status=0)["cases"]
    fpcompare("run", "column", "--set", "n=64", "--device", "emulated", "--nofma", "-o", "nofma.h5", status=0)
    assert " ".join(case["tolerance_flags"]) in fpcompare("report", case["dump"]).stdout
    fpcompare("diff", case["dump"], "nofma.h5", status=1)
    fpcompare("diff", case["dump"], "nofma.h5", *case["tolerance_flags"], status=0)
