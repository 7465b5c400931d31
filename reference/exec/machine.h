/* A CUDA device on the CPU: memory, and launches of decoded programs in a number system of choice. */
#pragma once

#include "check/finding.h"
#include "ptx/program.h"

/* One floating-point operation, just after it was computed. An observer may change the result. */
struct observation {
    const struct instruction *instruction;
    struct lanes lanes;
    struct column result;
    const struct column *operands;
    size_t tail_words;
    uint64_t launch;
    uint64_t first_thread; /* of lane 0, within the launch */
};

/* Called from many threads at once. */
typedef void float_observer(void *context, const struct observation *observation);

enum { JUNK_KINDS = 6 };

struct machine_options {
    struct number_system numbers;
    /* 0: threads go one after another, in index order. Otherwise warps go in lockstep, and blocks and
     * warps in an order that the seed chooses. */
    uint64_t seed;
    bool finds_races, finds_unwritten;
    bool flushes_atomics; /* as a GPU does: an f32 atomicAdd on global memory flushes subnormals */
    uint64_t loop_limit;  /* backward branches a thread */
    /* An unwritten or out-of-bounds value is zero, but where one of the `suspects` (struct finding) reads it:
     * there it is one of the JUNK_KINDS. That needs `finds_unwritten`. */
    const GArray *suspects;
    unsigned junk;
    float_observer *observer;
    bool (*is_observed)(void *context, const struct instruction *instruction); /* NULL: all are */
    void *observer_context;
};

struct machine_launch {
    const struct program *program;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    const void *parameters; /* program->parameter_bytes of them */
    uint64_t block_limit;   /* to run only the first blocks; 0 for all */
    bool in_order;          /* keep thread order at every access: slow, and right for a racy kernel too */
};

enum launch_result {
    LAUNCH_DONE,
    LAUNCH_NEEDS_ORDER, /* memory is spoilt: start again on a new machine, with this kernel in order */
    LAUNCH_FAILED,
};

/* What the launches so far took, summed over their threads. */
struct machine_work {
    uint64_t threads, float_operations, math_calls;
    uint64_t longest_loop; /* the most backward branches that one thread took */
};

struct machine;

/* The module and the programs must outlive the machine. */
struct machine *machine_new(const struct ptx_module *module, const struct machine_options *options,
                            GError **error);
void machine_free(struct machine *machine);

/* Arrays are numbered from 0. `initial` may be NULL, for zeros. */
bool machine_add_array(struct machine *machine, const char *name, size_t size, const void *initial,
                       bool undefined, GError **error);
uint64_t machine_array_address(const struct machine *machine, unsigned array);
void machine_copy(struct machine *machine, unsigned to, unsigned from);
void machine_fill(struct machine *machine, unsigned array, uint64_t bits, size_t element_size);
void machine_set_variable(struct machine *machine, const char *symbol, const void *bytes, size_t size);
/* Shares the work out as OpenMP tasks, so call it from one thread of a parallel region. */
enum launch_result machine_launch(struct machine *machine, const struct machine_launch *request,
                                  GError **error);
/* Any thread may call these two while a launch runs. After the second, every launch fails. */
void machine_limit_loops(struct machine *machine, uint64_t loop_limit);
void machine_abandon(struct machine *machine);

const void *machine_array_bytes(const struct machine *machine, unsigned array);
/* Whether a launch stored to the array, or to one that was copied into it. */
bool machine_array_changed(const struct machine *machine, unsigned array);
bool machine_array_is_written(const struct machine *machine, unsigned array);
bool machine_element_written(const struct machine *machine, unsigned array, size_t index,
                             size_t element_size);
/* (value - bits) / ulp(value) of a float element. */
double machine_residual(const struct machine *machine, unsigned array, size_t index, size_t element_size);

/* A new array of struct finding. */
GArray *machine_findings(const struct machine *machine);
/* What the kernels printed, up to a limit. */
const char *machine_output(const struct machine *machine);
struct machine_work machine_work(const struct machine *machine);
/* Whether a value left the range of the number system. */
bool machine_left_range(const struct machine *machine);
