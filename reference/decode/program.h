/* A kernel and all that it calls, decoded for the executor. */
#pragma once

#include "decode/instruction.h"

/* X(id, name in PTX). The first nine are three vectors of x, y and z. */
#define SPECIAL_REGISTERS(X) \
    X(THREAD_X, "%tid.x") \
    X(THREAD_Y, "%tid.y") \
    X(THREAD_Z, "%tid.z") \
    X(BLOCK_X, "%ctaid.x") \
    X(BLOCK_Y, "%ctaid.y") \
    X(BLOCK_Z, "%ctaid.z") \
    X(THREADS_X, "%ntid.x") \
    X(THREADS_Y, "%ntid.y") \
    X(THREADS_Z, "%ntid.z") \
    X(BLOCKS_X, "%nctaid.x") \
    X(BLOCKS_Y, "%nctaid.y") \
    X(BLOCKS_Z, "%nctaid.z") \
    X(LANE, "%laneid") \
    X(WARP, "%warpid") \
    X(LANE_BIT, "%lanemask_eq") \
    X(LANES_BELOW, "%lanemask_lt") \
    X(LANES_UP_TO, "%lanemask_le") \
    X(LANES_ABOVE, "%lanemask_gt") \
    X(LANES_FROM, "%lanemask_ge") \
    X(DYNAMIC_SHARED, "%dynamic_smem_size")

#define AS_ENUM(id, name) SPECIAL_##id,
enum special_register { SPECIAL_REGISTERS(AS_ENUM) SPECIAL_REGISTER_COUNT };
#undef AS_ENUM

/* A slot that is filled before the kernel starts. Presets are the first slots of the register file. */
struct preset {
    enum { PRESET_LITERAL, PRESET_PARAMETER, PRESET_SPECIAL, PRESET_WORKSPACE } kind;
    uint64_t value; /* the bits, the parameter's offset, or an enum special_register */
    unsigned size;  /* of a parameter */
    bool is_address;
};

/* The presets that every program starts with, all PRESET_WORKSPACE. */
enum {
    SLOT_FRAME,    /* the call depth, placed as in a local address */
    SLOT_EXCHANGE, /* what a lane offers to a collective */
    SLOT_SCRATCH,
    SLOT_CLOCK, /* goes up whenever a thread reads the time */
    WORKSPACE_SLOTS,
};

/* A shared or local variable: its bytes in a block's shared memory, or in a thread's frame. */
struct window {
    const char *name;
    size_t offset, size; /* until it is laid out, `offset` is how far it starts past a multiple of 16 */
    unsigned align;      /* of a shared variable: as declared */
    unsigned skew;       /* likewise: how far past a multiple of 16 its address lies */
    bool is_dynamic;     /* extern __shared__: it has the size that the launch gives */
};

/* The window in which CUDA's own headers keep their scratch space. */
extern const char RESERVED_SHARED_NAME[];

enum { TRACED_PARAMETER_WORDS = 63 };

/* Which memory a kernel may write, by the size of the smallest store; 0 where it writes none. */
struct write_set {
    unsigned through_parameter[TRACED_PARAMETER_WORDS]; /* by the pointer at each multiple of 8 bytes */
    unsigned untraced;                                  /* through a pointer of unknown origin */
    unsigned shared;
    unsigned anywhere;
    uint64_t plainly_used; /* the set of parameter words whose memory gets more than atomics */
};

struct program {
    struct machine_kernel description; /* its `code` runs parallel to `instructions` */
    const char *name;
    GArray *instructions;  /* struct instruction */
    GPtrArray *owned;      /* what fusion added, which instructions point to */
    GPtrArray *statements; /* a GArray of them for each function, likewise */
    uint32_t entry;
    GArray *presets; /* struct preset */
    size_t slot_count;
    GArray *shared_windows, *local_windows; /* struct window; number 0 is empty */
    size_t shared_bytes, frame_bytes, parameter_bytes;
    size_t call_depth; /* frames that a thread may need */
    unsigned max_threads;
    struct write_set writes;
    bool has_barrier, has_atomic, has_ordered, has_polling, has_heap;
    bool has_signals;       /* it has fences, releases or polls */
    bool has_partial_order; /* threads may be ordered by more than barriers of the whole block */
    bool may_miss_barrier;  /* some access does */
    bool has_thread_copies; /* it has cp.async of the kind that a single thread issues and waits for */
    bool is_debug;          /* from a -G build, in which variables are as the source has them */
    bool is_narrow;         /* computes in f32 or less */
    /* The name of a register that it reads and the executor makes up, such as %clock or %smid; or NULL. */
    const char *hardware_register;
    bool is_fused; /* its results rest on the model of ptxas's fusion */
};

/* Fails, naming the source line, on anything that the executor cannot run. */
struct program *program_decode(const struct ptx_module *module, const char *kernel,
                               struct decode_options options, GError **error);
/* Fills in what the executor's users may know of a finished program. */
void program_describe(struct program *program);
void program_free(struct program *program);

/* The generic address of a global or constant variable, or of a function; 0 if there is none. */
uint64_t symbol_address(const struct ptx_module *module, const uint64_t *variable_addresses,
                        const char *name);
