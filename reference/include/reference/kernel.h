/* A part of machine.h: what the executor tells of a kernel that it has decoded, and of the kernel's
 * instructions. Both are plain facts, which live as long as their module. */
#pragma once

#include "reference/numbers.h"
#include "reference/ptx.h"

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_FLOAT,
    INSTRUCTION_LOAD,
    INSTRUCTION_STORE,
    INSTRUCTION_ATOMIC,
    INSTRUCTION_DIVISION, /* of integers: a quotient, a remainder or a shift to the right */
    INSTRUCTION_ACTIVE_MASK,
    INSTRUCTION_MALLOC,
};

enum atomic_opcode {
    ATOMIC_INTEGER, /* add, min, max, and, or, xor */
    ATOMIC_FLOAT,   /* add, min, max */
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_AND_SWAP,
};

/* One step of a kernel. A statement of PTX becomes one or several. */
struct machine_instruction {
    enum instruction_kind kind;
    struct float_op real;      /* where machine_computes_floats holds */
    enum atomic_opcode atomic; /* of an atomic */
    enum ptx_space space;      /* of a load, a store or an atomic */
    bool is_ordered;           /* threads must reach it in their order */
    bool is_signal;            /* a fence, or a release outside shared memory */
    bool is_result_read;
    bool reads_block_size;
    bool is_tensor_sum; /* part of a product of matrices of narrow floats */
    uint32_t tag;       /* tells most instructions of one line apart, and is the same in every run */
    const struct ptx_statement *statement; /* that it was decoded from, or NULL */
    struct location location;
};

static inline bool machine_computes_floats(const struct machine_instruction *instruction)
{
    return instruction->kind == INSTRUCTION_FLOAT ||
           (instruction->kind == INSTRUCTION_ATOMIC && instruction->atomic == ATOMIC_FLOAT);
}

struct machine_kernel {
    const char *name;
    const struct machine_instruction *code; /* of the kernel and all that it calls */
    size_t code_length;
    size_t parameter_bytes;
    size_t static_shared_bytes;       /* as declared */
    size_t shared_bytes, frame_bytes; /* as the executor lays out a block's and a thread's variables */
    unsigned max_threads;             /* of a block; 0 without a bound */
    /* Bit i is set if it may write through a pointer at byte 8i of its parameters. Bit 63 stands for all
     * later ones too. */
    uint64_t written_parameters;
    bool writes_elsewhere; /* through a pointer of unknown origin */
    bool has_atomic, has_ordered;
    bool has_polling;       /* its threads wait for each other in loops */
    bool has_unset_storage; /* local variables or registers that it may read before it writes them */
    bool is_debug;          /* from a -G build, in which variables are as the source has them */
    bool is_narrow;         /* computes in f32 or less */
    bool is_fused;          /* its results rest on the model of ptxas's fusion */
    /* The name of a register that it reads and the executor makes up, such as %clock or %smid; or NULL. */
    const char *hardware_register;
    struct program *program; /* the executor's own form of it, which is opaque */
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_KERNEL_CODE(name, kernel) \
    for (const struct machine_instruction *name = (kernel)->code, \
                                          *name##_end = name + (kernel)->code_length; \
         name < name##_end; name++)
// NOLINTEND(bugprone-macro-parentheses)

struct decode_options {
    bool fuse;                          /* contract products and sums that ptxas would */
    bool aligns_tensor_sums;            /* tensor cores add as an H100 does, and not as a loop would */
    bool is_lenient;                    /* what is not supported fails only once a thread reaches it */
    const uint64_t *variable_addresses; /* for each of the module's; NULL if the program will never run */
};

/* Fails, naming the source line, on anything in the kernel that the executor cannot run. */
bool machine_can_run(const struct ptx_module *module, const char *kernel, GError **error);
/* Says that the kernel's threads wait for each other, where its own code does not show that. */
void machine_expect_polling(const struct machine_kernel *kernel);
