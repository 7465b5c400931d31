/* Work that kernels ask for. device_runtime.cu appends it to a variable of the module, and children.c
 * performs it once the asking kernel has ended. CUDA allows that, since a kernel cannot wait for its
 * children. */
#ifndef FPCOMPARE_CHILD_QUEUE_H
#define FPCOMPARE_CHILD_QUEUE_H

enum child_kind { CHILD_UNSENT, CHILD_LAUNCH, CHILD_COPY, CHILD_FILL };

/* In device code a kernel's address is replaced by its place among the module's kernels, shifted by this
 * much, plus the bytes of its parameters. */
enum { CHILD_KERNEL_SHIFT = 16 };
enum { CHILD_QUEUE_BYTES = 1 << 24, CHILD_ALIGNMENT = 16 };

/* The parameters of a launch follow it, and the next child is at a multiple of CHILD_ALIGNMENT. */
struct child {
    unsigned kind;    /* enum child_kind */
    unsigned is_tail; /* it waits for all the other children of its parent */
    unsigned kernel, parameter_bytes;
    unsigned grid[3], block[3];
    unsigned shared_bytes, value;
    unsigned long long to, from, size, padding;
};

struct child_queue {
    unsigned long long used; /* more than there are if some children did not fit */
    unsigned long long padding;
    unsigned char bytes[CHILD_QUEUE_BYTES];
};

#endif
