"""Defects that only a whole program can have, each beside its mended form."""

import json
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1] / "programs" / "stream_mistakes.cu"


@pytest.fixture(scope="module")
def program(module_fpcompare):
    module_fpcompare("nvcc", "-lineinfo", "-g", SOURCE, "-o", "mistakes", status=0)
    return module_fpcompare.folder / "mistakes"


def marked_lines(part):
    return {number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {part}")}


@pytest.mark.parametrize("part, cause, evidence", [
    ("event", "stream-race", "launch of twice at"),
    ("chunks", "stream-race", "writes b[128]"),
    ("interleaved", "stream-race", "writes b[0]"),
    ("atomics", "stream-race", "and the memset at"),
    ("download", "stream-race", "and the copy at"),
    ("upload", "uninitialized", "reads a[64] before anything has written it"),
    ("freed", "out-of-bounds", "after it was freed"),
    ("refused", "failed-launch", "never asked for the error"),
])
def test_a_mistake_is_found_at_its_host_lines(fpcompare, program, part, cause, evidence):
    run = ["run", "--json", "--device", "emulated", "--", program, part]
    [found] = json.loads(fpcompare(*run, 1, status=1).stdout)["cases"][0]["causes"]
    assert found["cause"] == cause and evidence in found["evidence"]
    assert marked_lines(part) <= {line["line"] for line in found["source"]}
    fpcompare(*run, 0, status=0)


def test_padding_and_a_buffer_that_is_read_back_half_filled_are_no_defects(fpcompare, program):
    fpcompare("run", "--device", "emulated", "--", program, "harmless", 0, status=0)
