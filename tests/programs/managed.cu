// A linked list in managed memory that the host and the device take turns to change.
#include "common.h"

struct Node {
    Node *next;
    double value;
};

__managed__ int visits = 7;
__managed__ float totals[3];

__global__ void walk(Node *node, int *count, int round)
{
    for (; node; node = node->next, ++*count)
        totals[round] += node->value *= 1.1;
    visits += 100;
}

__global__ void fill(char *bytes)
{
    bytes[2 * threadIdx.x] = 1;
}

int main()
{
    Node *head = nullptr;
    for (int round = 0; round < 3; round++) {
        for (double value : noise<double>(5, round)) {
            Node *node;
            CHECK(cudaMallocManaged(&node, sizeof *node));
            *node = {head, value};
            head = node;
        }
        walk<<<1, 1>>>(head, &visits, round);
        CHECK(cudaDeviceSynchronize());
        printf("%d %a %a\n", visits++, totals[round], head->next->value);
    }

    // The host writes the odd bytes while a kernel may be writing the even ones.
    char *bytes;
    CHECK(cudaMallocManaged(&bytes, 1001));
    CHECK(cudaMemset(bytes, 5, 1001));
    CHECK(cudaDeviceSynchronize());
    fill<<<1, 400>>>(bytes);
    for (int i = 1; i < 900; i += 2)
        bytes[i] = 2;
    fill<<<1, 1>>>(bytes + 1000);
    CHECK(cudaDeviceSynchronize());
    show("bytes", bytes, 1001);
    show_device("copied", bytes, 1001);
    return 0;
}
