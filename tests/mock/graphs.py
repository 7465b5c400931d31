"""CUDA graphs for the GPU of gpu.py."""

import ctypes
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from gpu import Array, Gpu, Kernel, address

KERNEL, FILL, HOST, CONDITIONAL = 0, 2, 3, 13
KERNEL_NODE_BYTES = 72


@dataclass(eq=False)
class Node:
    kind: int
    parameters: bytes  # as the driver's struct for that kind
    after: list["Node"] = field(default_factory=list)
    original: "Node | None" = None


def put(to: int, content: bytes) -> None:
    ctypes.memmove(to, content, len(content))


def put_words(to: int, *words: int) -> None:
    put(to, struct.pack(f"{len(words)}Q", *words))


class Graphs:
    """A graph is a list of nodes. The methods in the driver's style answer the injected library's calls."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.objects: dict[int, Any] = {}
        self.launches: dict[int, tuple[Kernel, tuple[Any, ...]]] = {}  # by the address of their parameters
        self.answer = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64))(
            lambda name, arguments: getattr(self, name.decode().split("_")[0])(*arguments[:5]) or 0)
        ctypes.c_void_p.in_dll(gpu.driver, "mock_graph_call").value = ctypes.cast(self.answer, ctypes.c_void_p).value

    def handle(self, thing: Any) -> int:
        self.objects[id(thing)] = thing
        return id(thing)

    def kernel(self, kernel: Kernel, threads: int, *given: Any) -> Node:
        values = kernel.pack(given)
        self.launches[values] = kernel, given
        shape = threads // 128, 1, 1, 128, 1, 1, 0, 0
        return Node(KERNEL, struct.pack("Q8I4Q", address(kernel.function), *shape, values, 0, 0, 0))

    def zeroing(self, array: Array) -> Node:
        return Node(FILL, struct.pack("2Q2I2Q", address(array), 0, 0, 1, array.nbytes, 1))

    def instantiate(self, *nodes: Node) -> int:
        executable = self.handle(list(nodes))
        self.gpu.done("cuGraphInstantiateWithFlags", self.gpu.words(executable), executable, 0)
        return executable

    def change(self, executable: int, node: Node, like: Node) -> None:
        self.gpu.done("cuGraphExecKernelNodeSetParams_v2", executable, self.handle(node), self.gpu.keep(like.parameters))

    def launch(self, executable: int, whole_work: Callable[[], Any], heeds_changed_arguments: bool = True) -> None:
        """`whole_work` is what the graph does if the driver runs it."""
        with self.gpu.call("cuGraphLaunch", executable, 0) as arguments:
            if arguments[0] == executable or not heeds_changed_arguments:
                whole_work()
            else:
                (node,) = self.objects[arguments[0]]
                function, data = struct.unpack("2Q", node.parameters)
                ctypes.CFUNCTYPE(None, ctypes.c_void_p)(function)(data)

    def list_nodes(self, nodes: list[Node], to: int, count: int) -> None:
        put_words(count, len(nodes))
        if to:
            put_words(to, *map(self.handle, nodes))

    def cuGraphCreate(self, graph: int, *_: int) -> None:
        put_words(graph, self.handle([]))

    def cuGraphClone(self, clone: int, graph: int, *_: int) -> None:
        copies = {node: replace(node, original=node) for node in self.objects[graph]}
        for copy in copies.values():
            copy.after = [copies[earlier] for earlier in copy.after]
        put_words(clone, self.handle(list(copies.values())))

    def cuGraphDestroy(self, graph: int, *_: int) -> None:
        del self.objects[graph]

    cuGraphExecDestroy = cuGraphDestroy

    def cuGraphAddHostNode(self, _node: int, graph: int, _after: int, _count: int, parameters: int) -> None:
        self.objects[graph].append(Node(HOST, ctypes.string_at(parameters, 16)))

    def cuGraphInstantiateWithFlags(self, executable: int, graph: int, *_: int) -> None:
        put_words(executable, self.handle(list(self.objects[graph])))

    def cuGraphGetNodes(self, graph: int, to: int, count: int, *_: int) -> None:
        self.list_nodes(self.objects[graph], to, count)

    def cuGraphNodeGetDependencies(self, node: int, to: int, _edges: int, count: int, *_: int) -> None:
        self.list_nodes(self.objects[node].after, to, count)

    def cuGraphNodeGetType(self, node: int, kind: int, *_: int) -> None:
        put(kind, struct.pack("i", self.objects[node].kind))

    def cuGraphNodeFindInClone(self, found: int, node: int, clone: int, *_: int) -> None:
        put_words(found, self.handle(next(copy for copy in self.objects[clone] if copy.original is self.objects[node])))

    def cuGraphKernelNodeGetParams(self, node: int, parameters: int, *_: int) -> None:
        put(parameters, self.objects[node].parameters)

    cuGraphMemsetNodeGetParams = cuGraphKernelNodeGetParams

    def cuGraphKernelNodeSetParams(self, node: int, parameters: int, *_: int) -> None:
        self.objects[node].parameters = ctypes.string_at(parameters, KERNEL_NODE_BYTES)

    def cuGraphKernelNodeGetAttribute(self, *_: int) -> None:
        pass

    def cuFuncGetName(self, name: int, function: int, *_: int) -> None:
        kernel = next(kernel for kernel, _given in self.launches.values() if address(kernel.function) == function)
        put_words(name, self.gpu.keep(kernel.name.encode()))

    def cuLaunchKernelEx(self, _shape: int, _function: int, values: int, *_: int) -> None:
        kernel, given = self.launches[values]
        kernel.work(*given)
