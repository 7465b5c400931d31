/* The executor: a CUDA device on the CPU, with memory, and launches of kernels in a number system of choice.
 *
 * This is the only header of reference/ that others see. Make a module of parsed PTX, load it into a machine,
 * and launch its kernels; then read the memory and the findings. Machines, modules and the executor's form of
 * a kernel are opaque. */
#pragma once

#include "finding/finding.h"
#include "number/numbers.h"
#include "ptx/ptx.h"

/* Decoded kernels. What is told of them and their instructions lives as long as their module. */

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

/* Running them. */

/* One floating-point operation, just after it was computed. An observer may change the result.
 * The lanes of an atomic are not threads, and how they are grouped varies with the number of workers. */
struct observation {
    const struct machine_instruction *instruction;
    struct lanes lanes;
    struct column result;
    const struct column *operands;
    size_t tail_words;
    uint64_t launch;
    uint64_t first_thread; /* of lane 0, within the launch */
};

/* Called from many threads at once. */
typedef void float_observer(void *context, const struct observation *observation);

enum { LEFTOVER_KINDS = 6 };
#define REVERSED_ORDER UINT64_MAX

enum { FETCHED_PAGE_BYTES = 1 << 14 };

/* Part of an allocation or a variable, with its tails laid out as tail_place says. */
struct machine_page {
    const char *name;
    enum ptx_space space;
    uint64_t start; /* the address of the whole */
    size_t offset, size;
    uint8_t *bytes, *tails;
};

/* Gives each page its contents when a launch first reaches it. Workers call `fill` at the same time, once
 * for each page. */
struct machine_source {
    void (*fill)(void *context, const struct machine_page *page);
    void *context;
};

struct machine_options {
    struct number_system numbers;
    /* 0: threads go one after another, in index order. REVERSED_ORDER: likewise, the last first.
     * Otherwise warps go in lockstep, and blocks and warps in an order that the seed chooses. */
    uint64_t seed;
    bool finds_races, finds_unwritten;
    bool is_strict;                  /* no race has an excuse */
    bool keeps_footprints;           /* see machine_take_footprint */
    bool flushes_atomics;            /* as a GPU does: an f32 atomicAdd on global memory flushes subnormals */
    bool forgives_misaligned_locals; /* such an access goes ahead, and is no finding */
    uint64_t loop_limit;             /* backward branches a thread */
    size_t output_bytes;             /* that kernels may print; 0 for enough to quote in a report */
    /* An unwritten or out-of-bounds value is zero, but where one of the `suspects` (struct finding) reads it:
     * there it is one of the LEFTOVER_KINDS. A suspect conversion gives what a CPU gives. Both need
     * `finds_unwritten`. */
    const GArray *suspects;
    unsigned leftover;
    float_observer *observer;
    bool (*is_observed)(void *context, const struct machine_instruction *instruction); /* NULL: all are */
    void *observer_context;
    const struct machine_source *source; /* may be NULL */
};

struct machine_launch {
    const struct machine_kernel *kernel;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    size_t heap_bytes;      /* for malloc in device code; 0 for CUDA's default */
    const void *parameters; /* kernel->parameter_bytes of them */
    uint64_t block_limit;   /* to run only so many blocks; 0 for all */
    const uint64_t *blocks; /* NULL, or the numbers of those blocks, with x fastest */
    bool in_order;          /* keep thread order at every access: slow, and right for a racy kernel too */
};

enum launch_result {
    LAUNCH_DONE,
    LAUNCH_REDONE_IN_ORDER, /* done too, but its result depends on the order: other machines must keep it */
    LAUNCH_FAILED,
};

/* A GPU too stops a kernel at a failed assertion or a trap. The other reasons are the executor's own. */
enum machine_stop { STOPPED_BY_US, STOPPED_BY_ASSERTION, STOPPED_BY_TRAP };

/* What the launches so far took, summed over their threads. */
struct machine_work {
    uint64_t threads, float_operations, math_calls;
    uint64_t longest_loop; /* the most backward branches that one thread took */
    /* The bits with which a reference absorbs no term. It is measured only with `finds_unwritten`. */
    uint64_t precision_to_keep_terms;
};

/* A variable of a module that the caller wants at this address. */
struct machine_symbol {
    const char *name;
    uint64_t address;
};

/* A module with addresses for its variables, and the kernels decoded from it. Any number of machines and
 * threads may share one. */
struct machine_module;

/* Modules in one machine need distinct numbers. The PTX must outlive the module. */
struct machine_module *machine_module_new(const struct ptx_module *ptx, unsigned number,
                                          const struct machine_symbol *symbols, size_t symbol_count,
                                          struct decode_options options);
void machine_module_free(struct machine_module *module);
/* Decodes a kernel when it is first asked for. */
const struct machine_kernel *machine_module_kernel(struct machine_module *module, const char *symbol,
                                                   GError **error);

struct machine_allocation {
    uint64_t address, size; /* below 2^48, and outside [2^43, 2^44), where the device's heap lies */
    const char *name;       /* must outlive the machine and its findings */
    int number;             /* what findings call it */
    bool is_zeroed;         /* otherwise unwritten, as after cudaMalloc */
};

/* Memory that a launch reached. */
struct machine_visit {
    uint64_t address, size;
    bool is_written;
};

struct machine;

struct machine *machine_new(const struct machine_options *options);
void machine_free(struct machine *machine);
/* Gives the module's variables their memory and first values. The module must outlive the machine. */
bool machine_load(struct machine *machine, const struct machine_module *module, GError **error);

/* These fail unless the bytes lie within one allocation or variable. A copy keeps precision and definedness.
 */
bool machine_allocate(struct machine *machine, struct machine_allocation allocation, GError **error);
bool machine_release(struct machine *machine, uint64_t address, GError **error);
bool machine_write(struct machine *machine, uint64_t address, const void *bytes, size_t size, GError **error);
bool machine_copy(struct machine *machine, uint64_t to, uint64_t from, size_t size, GError **error);
/* Repeats the eight bytes of `pattern`, the lowest first. */
bool machine_fill(struct machine *machine, uint64_t address, uint64_t pattern, size_t size, GError **error);
/* The bytes themselves, valid until the machine next changes. */
const uint8_t *machine_bytes(const struct machine *machine, uint64_t address, size_t size, GError **error);

/* Shares the work out as OpenMP tasks, so call it from one thread of a parallel region. */
enum launch_result machine_launch(struct machine *machine, const struct machine_launch *request,
                                  GError **error);
/* Any thread may call these two while a launch runs. After the second, every launch fails. */
void machine_limit_loops(struct machine *machine, uint64_t loop_limit);
void machine_abandon(struct machine *machine);

/* A new array of struct machine_visit, for the last launch. The device's heap is left out. */
GArray *machine_visits(const struct machine *machine);

enum machine_use { USE_READ, USE_WRITE, USE_ATOMIC_READ, USE_ATOMIC_WRITE, MACHINE_USES };

struct address_range {
    uint64_t begin, end;
};

/* Appends the bytes that the last launch used in each way, as struct address_range. A machine that keeps
 * footprints needs this call after every launch. The device's heap is left out. */
void machine_take_footprint(struct machine *machine, GArray *const ranges[MACHINE_USES]);

/* What a machine knows of some bytes besides their values. It is valid until the machine next changes. */
struct machine_range {
    const struct machine *machine;
    const struct region *region; /* opaque */
    size_t offset;
    bool is_changed;    /* a launch stored to their allocation, or to one that was copied into it */
    bool has_precision; /* the machine holds floats to more bits than their type has */
};

/* The bytes must lie within one allocation or variable. */
struct machine_range machine_range(const struct machine *machine, uint64_t address, size_t size);
/* Whether the executor itself places what lies there: a block of the heap, or a variable that the caller has
 * not placed. Another device has it elsewhere. */
bool machine_chose_address(uint64_t address);
bool machine_is_written(const struct machine_range *range, size_t offset, size_t size);
/* How many of `size` bytes from `offset` on are written, or else unwritten, as the first of them is. */
size_t machine_run_length(const struct machine_range *range, size_t offset, size_t size);
/* Whether a launch has read their allocation since the last one that copied an unwritten value into it. */
bool machine_is_passed_on(const struct machine_range *range);
/* These bytes are a result. An unwritten value that was copied to them, and is no padding, becomes a finding.
 */
void machine_check_result(const struct machine_range *range, size_t offset, size_t size);
/* (value - bits) / ulp(value) of a float. */
double machine_residual(const struct machine_range *range, size_t offset, struct scalar_type type);

/* A new array of struct finding, sorted by kind, so that any defects come first. */
GArray *machine_findings(const struct machine *machine);
/* What the kernels printed, up to a limit. */
const char *machine_output(const struct machine *machine);
/* Moves that to the end of `taken`, which makes room for more. */
void machine_take_output(struct machine *machine, GString *taken);
/* Why the last launch failed. */
enum machine_stop machine_stop(const struct machine *machine);
struct machine_work machine_work(const struct machine *machine);
/* Whether a value left the range of the number system. */
bool machine_left_range(const struct machine *machine);
