"""Every command in docs/recipes.md does what its comment says."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.S)
LINES = [line for block in BLOCKS for line in block.splitlines()]


def test_there_is_a_recipe_for_each_scenario():
    assert len(BLOCKS) == 9


@pytest.mark.long(every=20)
@pytest.mark.parametrize("line", LINES)
def test_recipe(fpcompare, line):
    (fpcompare.folder / "data").symlink_to(ROOT / "data")
    command, _, comment = line.partition("#")
    status, cause = re.fullmatch(r"(?:exit (\d):? ?)?(.*)", comment.strip()).groups()
    _, name, *arguments = shlex.split(command)
    result = json.loads(fpcompare(name, "--json", *arguments, status=int(status or 0)).stdout)
    if cause:
        assert cause in [found["cause"] for found in result["cases"][0]["causes"] if found["active"]]
