// Work that waits: the conditional nodes of a graph, and a stream that is held back until the host opens a gate.
#include "common.h"

__global__ void set(cudaGraphConditionalHandle handle, const int *value)
{
    cudaGraphSetConditional(handle, *value);
}

__global__ void append(int *digits, int digit)
{
    *digits = *digits * 7 % 1000003 + digit;
}

// The loop ends whenever the count reaches a multiple of `period`.
__global__ void turn(cudaGraphConditionalHandle handle, int *count, int period)
{
    if (++*count % period == 0)
        cudaGraphSetConditional(handle, 0);
}

__global__ void gate(volatile int *is_open)
{
    while (!*is_open)
        continue;
}

// Each node follows the one before it.
struct chain {
    cudaGraph_t graph;
    cudaGraphNode_t last = nullptr;

    void add(cudaGraphNodeParams &node)
    {
        cudaGraphNode_t before = last;
        CHECK(cudaGraphAddNode(&last, graph, &before, nullptr, before != nullptr, &node));
    }

    template <class... T> void launch(void (*kernel)(T...), std::common_type_t<T>... values)
    {
        void *arguments[] = {&values...};
        cudaGraphNodeParams node = {cudaGraphNodeTypeKernel};
        node.kernel.func = (void *)kernel;
        node.kernel.gridDim = node.kernel.blockDim = {1, 1, 1};
        node.kernel.kernelParams = arguments;
        add(node);
    }

    cudaGraph_t *branch(cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type, unsigned bodies)
    {
        cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
        node.conditional = {handle, type, bodies};
        add(node);
        return node.conditional.phGraph_out;
    }

    cudaGraphConditionalHandle handle(unsigned value = 0, unsigned flags = 0)
    {
        cudaGraphConditionalHandle made;
        CHECK(cudaGraphConditionalHandleCreate(&made, graph, value, flags));
        return made;
    }
};

void launch_with(chain whole, int *state, std::vector<int> values, const char *name)
{
    cudaGraphExec_t instance;
    CHECK(cudaGraphInstantiate(&instance, whole.graph, 0));
    CHECK(cudaGraphDestroy(whole.graph));
    for (int value : values) {
        int start[4] = {value};
        CHECK(cudaMemcpy(state, start, sizeof start, cudaMemcpyHostToDevice));
        CHECK(cudaGraphLaunch(instance, 0));
        std::vector<int> end = download(state, 4);
        printf("%s %d: %d %d %d\n", name, value, end[1], end[2], end[3]);
    }
    CHECK(cudaGraphExecDestroy(instance));
}

void branches(int *state, cudaGraphConditionalNodeType type, unsigned count, const char *name)
{
    chain whole;
    CHECK(cudaGraphCreate(&whole.graph, 0));
    cudaGraphConditionalHandle handle = whole.handle();
    whole.launch(set, handle, state);
    cudaGraph_t *bodies = whole.branch(handle, type, count);
    for (unsigned i = 0; i < count; i++)
        chain{bodies[i]}.launch(append, state + 1, i + 1);
    whole.launch(append, state + 1, 5);
    launch_with(whole, state, {0, 1, 2, 3, 0}, name);
}

void loops(int *state)
{
    chain whole;
    CHECK(cudaGraphCreate(&whole.graph, 0));
    cudaGraphConditionalHandle outer = whole.handle(1, cudaGraphCondAssignDefault);
    chain body{*whole.branch(outer, cudaGraphCondTypeWhile, 1)};
    cudaGraphConditionalHandle inner = body.handle(1, cudaGraphCondAssignDefault);
    chain core{*body.branch(inner, cudaGraphCondTypeWhile, 1)};
    core.launch(append, state + 1, 1);
    core.launch(turn, inner, state + 2, 4);
    body.launch(turn, outer, state + 3, 3);
    launch_with(whole, state, {0, 0}, "while");
}

void held_stream(int *state)
{
    int *pinned;
    cudaStream_t stream;
    CHECK(cudaMallocHost(&pinned, 3 * sizeof(int)));
    CHECK(cudaStreamCreate(&stream));
    pinned[0] = pinned[1] = 0;
    gate<<<1, 1, 0, stream>>>(pinned);
    CHECK(cudaMemcpyAsync(state, pinned + 1, sizeof(int), cudaMemcpyHostToDevice, stream));
    append<<<1, 1, 0, stream>>>(state, 2);
    CHECK(cudaMemcpyAsync(pinned + 2, state, sizeof(int), cudaMemcpyDeviceToHost, stream));
    pinned[1] = 100;
    __atomic_store_n(pinned, 1, __ATOMIC_SEQ_CST);
    CHECK(cudaStreamSynchronize(stream));
    printf("behind the gate: %d\n", pinned[2]);
}

int main()
{
    int *state = upload(std::vector<int>(4));
    branches(state, cudaGraphCondTypeIf, 1, "if");
    branches(state, cudaGraphCondTypeIf, 2, "if else");
    branches(state, cudaGraphCondTypeSwitch, 3, "switch");
    loops(state);
    fflush(stdout);
    held_stream(state);
    return 0;
}
