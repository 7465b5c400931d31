"""A GPU for tests. Each method tells CUPTI's subscriber of a driver call, as the real driver would, and does the
work with NumPy. $MOCK_DRIVER names driver.c, built as libcuda.so.1."""

import ctypes
import mmap
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy

DRIVER_DOMAIN, RESOURCE_DOMAIN, CONTEXT_ENDS = 1, 3, 2
Array = numpy.ndarray[Any, Any]


def address(value: Any) -> int:
    if isinstance(value, numpy.ndarray):
        return int(value.ctypes.data)
    return value if isinstance(value, int) else ctypes.addressof(value)


class Gpu:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL(os.environ["MOCK_DRIVER"])
        ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
        subscriber = ctypes.c_void_p.in_dll(self.driver, "mock_subscriber").value
        assert subscriber
        self.tell = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)(subscriber)
        self.context = 0x1000
        self.ids: dict[str, int] = {}
        self.kept: list[Any] = []
        self.memory = numpy.frombuffer(mmap.mmap(-1, 1 << 29, mmap.MAP_PRIVATE), numpy.uint8)
        self.used = 0

    def flag(self, name: str) -> ctypes.c_int:
        return ctypes.c_int.in_dll(self.driver, name)

    def keep(self, content: bytes) -> int:
        self.kept.append(ctypes.create_string_buffer(content))
        return address(self.kept[-1])

    def words(self, *values: Any) -> int:
        return self.keep(struct.pack(f"{len(values)}Q", *map(address, values)))

    @contextmanager
    def call(self, name: str, *arguments: Any, symbol: str = "", result: int = 0) -> Iterator[Any]:
        """The arguments are words of eight bytes. The subscriber may change them before the body runs."""
        packed = self.words(*arguments)
        rest = (self.keep(name.encode()), packed, self.words(result), self.keep(symbol.encode()), self.context)
        number = self.ids.setdefault(name, len(self.ids) + 1)
        self.tell(None, DRIVER_DOMAIN, number, self.words(0, *rest))
        yield (ctypes.c_uint64 * len(arguments)).from_address(packed)
        self.tell(None, DRIVER_DOMAIN, number, self.words(1, *rest))

    def done(self, name: str, *arguments: Any) -> None:
        with self.call(name, *arguments):
            pass

    def allocate(self, count: int, dtype: str = "f8", call: str = "cuMemAlloc_v2") -> Array:
        """Arrays lie side by side, and hold rubbish if they are small."""
        pointer, size = ctypes.c_uint64(), count * numpy.dtype(dtype).itemsize
        with self.call(call, pointer, size, 0) as arguments:
            array = self.memory[self.used : self.used + size]
            if size < 1 << 20 and call == "cuMemAlloc_v2":
                array[:] = numpy.frombuffer(os.urandom(size), numpy.uint8)
            self.used += -(-arguments[1] // 512) * 512
            pointer.value = address(array)
        return array.view(dtype)

    def copy(self, to: Array, source: Array, call: str = "cuMemcpyAsync_ptsz") -> Array:
        with self.call(call, to, source, source.nbytes, 0):
            to[: source.size] = source
        return to

    def upload(self, values: Array) -> Array:
        return self.copy(self.allocate(values.size, values.dtype.str), values, "cuMemcpyHtoD_v2")

    def download(self, array: Array) -> Array:
        return self.copy(numpy.empty_like(array), array, "cuMemcpyDtoH_v2")

    def load(self, code: bytes | int, call: str = "cuModuleLoadData", variable: tuple[str, Any] = ("", 0)) -> int:
        module = self.words(self.keep(variable[0].encode()), variable[1])
        self.done(call, self.words(module), code if isinstance(code, int) else self.keep(code))
        return module

    def link(self, *paths: str) -> int:
        """Returns machine code that says nothing of its inputs."""
        linker, cubin = self.words(0), self.keep(Path("bare.cubin").read_bytes())
        for path in paths:
            text = Path(path).read_bytes()
            self.done("cuLinkAddData_v2", linker, 1, self.keep(text), len(text) + 1)
        self.done("cuLinkComplete", linker, self.words(cubin), self.words(0))
        return cubin

    def kernel(self, module: int, name: str, work: Callable[..., Any], in_library: bool = False) -> "Kernel":
        kernel = Kernel(self, name, work, (ctypes.c_uint64 * 34)(0 if in_library else module))
        self.kept.append(kernel)
        self.done("cuLibraryGetKernel" if in_library else "cuModuleGetFunction", self.words(kernel.function), module, 0)
        return kernel

    def end_context(self) -> None:
        self.tell(None, RESOURCE_DOMAIN, CONTEXT_ENDS, self.words(self.context))


@dataclass
class Kernel:
    """A call launches it in blocks of 128 threads."""

    gpu: Gpu
    name: str
    work: Callable[..., Any]
    function: Any

    def pack(self, given: tuple[Any, ...]) -> int:
        """Each parameter takes eight bytes, but for a last one that is a NumPy number."""
        values = [x.tobytes() if isinstance(x, numpy.generic) else struct.pack("Q", address(x)) for x in given]
        self.function[1] = len(values)
        for i, value in enumerate(values):
            self.function[2 + 2 * i], self.function[3 + 2 * i] = 8 * i, len(value)
        return self.gpu.words(*map(self.gpu.keep, values))

    def __call__(self, threads: int, *given: Any, result: int = 0) -> None:
        shape = struct.unpack("4Q", struct.pack("8I", threads // 128, 1, 1, 128, 1, 1, 0, 0))
        with self.gpu.call("cuLaunchKernel", self.function, *shape, 0, self.pack(given), 0, symbol=self.name, result=result):
            if not result and not self.gpu.flag("mock_capturing"):
                self.work(*given)
