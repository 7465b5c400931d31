"""A dump holds nothing of the program's memory but its results."""

import h5py
import numpy as np


def test_the_bytes_between_the_statistics_are_zero(fpcompare, tmp_path):
    fpcompare("run", "lbm", "--set", "n=16", "--steps", 3, "--device", "emulated", "-o", "out.h5", status=0)
    with h5py.File(tmp_path / "out.h5") as dump:
        attributes = []
        dump.visititems(lambda _, entry: attributes.extend(entry.attrs.get_id(name) for name in entry.attrs))
        statistics = [attribute for attribute in attributes if attribute.dtype.names]
        assert statistics
        for attribute in statistics:
            layout = attribute.get_type()
            raw = np.zeros((), f"V{layout.get_size()}")
            attribute.read(raw, layout)
            padding = bytearray(raw.tobytes())
            for index in range(layout.get_nmembers()):
                member, offset = layout.get_member_type(index), layout.get_member_offset(index)
                size = member.get_precision() // 8 if member.get_class() == h5py.h5t.FLOAT else member.get_size()
                padding[offset:offset + size] = bytes(size)
            assert not any(padding)
