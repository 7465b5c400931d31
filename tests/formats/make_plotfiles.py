#!/usr/bin/python3
"""Writes this folder's plotfiles with pyAMReX: one field on two levels, cut into boxes in two ways.

The cell (i, j, k) of level n holds rho = 1000 n + 100 k + 10 j + i, and e = -rho. Run make.py afterwards.
"""

import os
import shutil
from pathlib import Path

import amrex.space3d as amr
import numpy as np


def level(number: int, low: int, high: int, size: int) -> amr.MultiFab:
    boxes = amr.BoxArray(amr.Box(amr.IntVect(low), amr.IntVect(high)))
    boxes.max_size(size)
    field = amr.MultiFab(boxes, amr.DistributionMapping(boxes), 2, 0)
    for part in field:
        values, first = field.array(part).to_numpy(), part.validbox().small_end
        i, j, k = np.indices(values.shape[:3]) + np.reshape([first[0], first[1], first[2]], (3, 1, 1, 1))
        values[..., 0] = 1000 * number + 100 * k + 10 * j + i
        values[..., 1] = -values[..., 0]
    return field


def write(name: str, size: int) -> None:
    shutil.rmtree(name, ignore_errors=True)
    bounds = amr.RealBox([0, 0, 0], [1, 1, 1])
    geometries = [amr.Geometry(amr.Box(amr.IntVect(0), amr.IntVect(high)), bounds, 0, [0, 0, 0]) for high in (7, 15)]
    amr.write_multi_level_plotfile(name, [level(0, 0, 7, size), level(1, 4, 7, size // 2)], ["rho", "e"], geometries, 0.5,
                                   [10, 20], [amr.IntVect(2)])


os.chdir(Path(__file__).parent)
amr.initialize([])
write("plt-coarse-boxes", 8)
write("plt-fine-boxes", 4)
amr.finalize()
