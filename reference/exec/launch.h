/* A machine's state, and that of the launch which it is running. */
#pragma once

#include "check/finding.h"
#include "decode/program.h"
#include "exec/atomic_log.h"
#include "exec/global_memory.h"
#include "exec/relay.h"
#include "exec/undo.h"
#include "machine.h"

enum { MAX_PARAMETER_BYTES = 1 << 15 };

/* A program as one machine runs it. */
struct loaded_program {
    const struct program *program;
    float_kernel **float_kernels; /* by instruction */
    bool *is_observed;            /* by instruction */
    atomic_bool *noted;           /* by instruction: a finding about precision is already made */
    bool misses_barriers;         /* a thread has exited while others went on to a barrier; see races.c */
    GPtrArray *batches;           /* kept from launch to launch, one for each worker */
};

/* What malloc in device code has handed out. The blocks themselves are regions of global memory. */
struct heap {
    struct address_allocator addresses;
    size_t live_blocks, bytes;
};

struct machine {
    struct machine_options options;
    struct global_memory memory;
    struct region *parameters; /* of the current launch; one of the memory's regions */
    struct heap heap;
    struct undo_log undo;
    GHashTable *programs; /* struct program -> struct loaded_program */
    struct findings *findings;
    struct signals signals;
    struct atomic_log relay_logs[RELAY_SLOTS];
    GString *output;
    enum machine_stop stop; /* of the last launch, if it failed */
    uint64_t launches, attempts, threads;
    uint64_t next_thread; /* threads are numbered on from one attempt to the next */
    _Atomic uint64_t float_operations, math_calls, longest_loop;
    _Atomic uint64_t precision_to_keep_terms;
    _Atomic uint64_t loop_limit;
    atomic_bool left_range, is_abandoned;
};

enum attempt_result { ATTEMPT_DONE, ATTEMPT_NEEDS_FULL_CHECK, ATTEMPT_NEEDS_ORDER, ATTEMPT_FAILED };

/* One attempt at a launch. A launch that is undone gets another, with the same `number`. */
struct running_launch {
    struct machine *machine;
    const struct machine_launch *request;
    struct loaded_program *loaded;
    uint64_t number, attempt, first_thread, block_count;
    size_t block_size, shared_bytes;
    uint64_t *block_order;                           /* NULL: index order */
    struct region *pointees[TRACED_PARAMETER_WORDS]; /* by word of the parameters, for the race check */
    bool is_undoable;

    size_t width, blocks_per_batch, batches_per_block;
    uint64_t batch_count;
    bool is_parallel;
    struct relay relay;

    uint64_t progress;   /* counts ordered writes that changed memory */
    uint64_t idle_polls; /* since the last of them */
    struct location last_poll;

    GMutex lock;                    /* for stopping batches and for visiting regions */
    _Atomic uint64_t first_stopped; /* batch; UINT64_MAX while all goes well */
    enum attempt_result result;
    char *message; /* of a failure */
};

void loaded_program_free(void *data);
/* Finds the region that each pointer among the parameters leads to, for the race check. */
void resolve_pointers(struct running_launch *launch);
/* Makes a region ready for this attempt. Any worker may call it. */
void visit_region(struct running_launch *launch, struct region *region);
/* Frees every block that malloc has handed out. */
void heap_empty(struct machine *machine);

static inline bool is_stopped(const struct running_launch *launch, uint64_t batch_index)
{
    return batch_index >= atomic_load_explicit(&launch->first_stopped, memory_order_relaxed) ||
           flag_is_set(&launch->machine->is_abandoned);
}

static inline bool order_matters(const struct machine_launch *request)
{
    return request->kernel->program->has_atomic || request->kernel->program->has_ordered || request->in_order;
}

static inline uint64_t block_at(const struct running_launch *launch, uint64_t place)
{
    return launch->block_order ? launch->block_order[place] : place;
}
