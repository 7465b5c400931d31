"""A path or an argument is any bytes, and need not be UTF-8."""

import os

PROGRAM = """
__global__ void k(double *x) { x[1] = 1; }
int main() { double *x; cudaMalloc(&x, sizeof *x); k<<<1, 1>>>(x); return cudaDeviceSynchronize(); }
"""


def test_a_program_in_a_folder_named_in_latin_1_keeps_its_lines(fpcompare, tmp_path):
    folder = tmp_path / os.fsdecode(b"\xe9t\xe9\xff")
    folder.mkdir()
    (folder / "p.cu").write_text(PROGRAM)
    options = {"cwd": folder, "errors": "replace"}
    fpcompare("nvcc", "-arch=sm_90", "p.cu", "-o", "p", status=0, **options)
    assert "p.cu:2" in fpcompare("run", "--device", "emulated", "--", "./p", status=1, **options).stdout
    message = fpcompare.error("run", "--device", "emulated", "--kernel", b"*\xff\xe9", "--", "./p", **options)
    assert "--kernel" in message
