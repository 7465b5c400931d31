"""What all commands share: help, usage errors and standard output."""

import os
import re
import subprocess

import pytest


def test_version_names_the_libraries(fpcompare):
    text = fpcompare("--version", status=0).stdout
    assert re.match(r"fpcompare \d+\.\d+\.\d+\n", text)
    for library in ["MPFR", "GMP", "HDF5", "Lua", "GLib", "json-c", "libdeflate"]:
        assert re.search(library + r" \d+\.\d+", text)


def test_no_command_is_an_error(fpcompare):
    assert "no command given" in fpcompare.error()
    assert "needs a command" in fpcompare.error("--json")


def test_an_odd_command_name_stays_text(fpcompare):
    assert r"'a\x1b[2J\n\xff'" in fpcompare.error(b"a\x1b[2J\n\xff")


def test_a_full_disk_on_standard_output_is_an_error(fpcompare):
    with open("/dev/full", "w") as full:
        assert "No space left" in fpcompare.error("--help", stdout=full)


def test_a_closed_pipe_is_no_error(fpcompare):
    reader, writer = os.pipe()
    os.close(reader)
    assert fpcompare("--help", stdout=writer, status=0).stderr == ""
    os.close(writer)


def commands(fpcompare):
    return re.findall(r"^  (\w+)", fpcompare("--help").stdout.split("Commands\n")[1].split("\n\n")[0], re.M)


def test_every_command_has_help_that_fits(fpcompare):
    assert "report" in commands(fpcompare)
    for command in commands(fpcompare):
        text = fpcompare(command, "--help", status=0, env={"COLUMNS": 80}).stdout
        assert text.startswith(f"Usage: fpcompare {command} ") and max(map(len, text.splitlines())) <= 80
        assert fpcompare("help", command, status=0, env={"COLUMNS": 80}).stdout == text


@pytest.mark.parametrize("words, message", [
    ("reprot", "did you mean 'report'?"),
    ("report --jsno x", "did you mean --json?"),
    ("report --j x", "--junit or --json"),
    ("report -Z x", "no option -Z"),
    ("report x --ulp", "--ulp needs a value"),
    ("report x --json=1", "--json takes no value"),
    ("report", "too few arguments"),
    ("--threads 0 report x", "--threads wants a whole number from 1 to 1024, not '0'"),
    ("report x --color sometimes", "auto, always or never, not 'sometimes'"),
    ("report -- --json", "--json: No such file"),
])
def test_a_usage_error_names_its_cause(fpcompare, words, message):
    assert message in fpcompare.error(*words.split())


def test_the_manual_has_every_command_and_option(fpcompare, root):
    manual = (root / "man" / "fpcompare.1.scd").read_text()
    for command in commands(fpcompare):
        assert f"*fpcompare {command}*" in manual
        options = re.findall(r"^  (?:-., |    )(--[a-z-]+)", fpcompare(command, "--help").stdout, re.M)
        assert [option for option in options if f"*{option}*" not in manual] == []


@pytest.mark.parametrize("words, offered", [
    ("rep", "report"),
    ("run sha", "shallow-water"),
    ("run --reference d", "dd"),
    ("run --reference = d", "dd"),
    ("run --nofma mi", "mine.lua"),
    ("run lbm --set ta", "tau="),
    ("hist --gr", "--growth"),
    ("report x.h5 --color n", "never"),
])
def test_bash_completes(fpcompare, root, words, offered):
    (fpcompare.folder / "mine.lua").touch()
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _fpcompare "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    arguments = [root / "completions" / "fpcompare.bash", fpcompare.path, *words.split()]
    result = subprocess.run(["bash", "-c", script, "bash", *arguments], cwd=fpcompare.folder, capture_output=True,
                            text=True, env=fpcompare.environment())
    assert result.stdout.split() == [offered]
