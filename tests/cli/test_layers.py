"""The table of folders in docs/design.md is true of the code."""

import re

from conftest import ROOT

TABLE = (ROOT / "docs/design.md").read_text().split("## Folders")[1].split("##")[0]
ROWS = [re.findall(r"`([\w/]+)`", cell) for cell in re.findall(r"^\| (`.*?) \|", TABLE, re.M)]
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}


def folder_of(header):
    first = header.split("/")[0]
    return "reference" if first == "machine.h" or (ROOT / "reference" / first).is_dir() else f"src/{first}"


def test_every_folder_has_a_row():
    assert set(ROW_OF) == {"reference", *(f"src/{path.name}" for path in (ROOT / "src").iterdir() if path.is_dir())}


def test_no_folder_includes_a_header_from_a_row_below():
    includes = [(folder, path, header) for folder in ROW_OF for path in (ROOT / folder).rglob("*.[ch]")
                for header in re.findall(r'^#include "(.*?)"', path.read_text(), re.M)]
    assert len(includes) > 1000
    assert not [(str(path), header) for folder, path, header in includes if ROW_OF.get(folder_of(header), 0) > ROW_OF[folder]]
