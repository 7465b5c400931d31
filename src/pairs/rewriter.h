/* What the parts of the rewriter share.
 *
 * A register that may hold an inexact float has tail words in registers of their own. After any statement
 * that writes the register they are right for its new value, and zero if that is exact. A register that only
 * ever holds results of arithmetic has its value as a pair of doubles too, which spares the next operation
 * the unpacking. The rewriter emits all of these freely, since ptxas drops what nothing reads. */
#pragma once

#include "pairs/printer.h"
#include "pairs/rewrite.h"
#include "pairs/tails.h"

/* What a register may hold, as a set. */
enum content {
    HAS_TAIL = 1,
    IS_COMPUTED = 2, /* it came from arithmetic in this function, and not only from memory */
    IS_SUM = 4,
    IS_FROM_F64 = 8,
    LACKS_PAIR = 16,
};

/* How a statement is rewritten. */
enum role {
    ROLE_PLAIN, /* it stays, and its results are exact */
    ROLE_FLOAT,
    ROLE_COMPARE,
    ROLE_MOVE,
    ROLE_LOGIC,
    ROLE_LOAD,
    ROLE_STORE,
    ROLE_ATOMIC,
    ROLE_COPY,
    ROLE_CALL,
    ROLE_RETURN,
};

/* A statement, with what the executor's decoder made of it. */
struct step {
    struct ptx_statement statement;
    const struct machine_instruction *instruction; /* its floating-point operation, or NULL */
    enum role role;
    unsigned moved; /* of a move or a logical operation: the set of operands whose tails go into the result */
};

/* Where the variables of a module go. */
struct variable_layout {
    GPtrArray *functions;      /* the kernels, and all that they can reach */
    GHashTable *common_shared; /* variable -> its offset, for those that device functions name */
    size_t common_bytes;
    size_t dynamic_offset; /* of dynamic shared memory, where device functions name it */
    size_t local_stride;   /* from a local variable to its first tail word, and from there to its second */
};

struct rewriter {
    const struct pair_source *source;
    struct pair_recipe recipe;
    struct ptx_text text;
    struct variable_layout layout;
    GHashTable *instructions; /* struct ptx_statement -> struct machine_instruction */
    GPtrArray *switched;
    GError *refusal;

    /* Of the function that is being printed: */
    const struct ptx_function *function;
    struct printer printer;
    GArray *steps;          /* struct step */
    GHashTable *contents;   /* register -> a set of enum content */
    GHashTable *parameters; /* the set of .param variables that have tails */
    GHashTable *products;   /* register -> the struct pair_text of a product that it is sure to hold here */
    unsigned random_bits_left; /* that no operation since the last label has used */
    GPtrArray *owned;
    struct location location;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_STEP(name, list) \
    for (struct step *name = (void *)(list)->data, *name##_end = name + (list)->len; name < name##_end; \
         name++)
// NOLINTEND(bugprone-macro-parentheses)

/* Names of registers, or literals, that hold a double-double. */
struct pair_text {
    const char *hi, *lo;
    bool is_plain; /* `lo` is zero */
    /* Of a product, or NULL: the same value before its head was made the nearest double. A sum takes these,
     * where a GPU would fuse the two operations, and so saves a third of the product's work. */
    const char *loose_hi, *loose_lo;
};

#define SHARED_ARENA "fpc_shared"
#define ZERO_DOUBLE "0d0000000000000000"
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define EMIT(rewriter, ...) print(&(rewriter)->printer, __VA_ARGS__)
#define PART(rewriter, ...) text_part(&(rewriter)->text, __VA_ARGS__)

/* registers.c */
/* Gives up on the module. Rewriting goes on harmlessly, so callers need not check. */
void refuse_rewrite(struct rewriter *rewriter, const char *what);
const char *new_temporary(struct rewriter *rewriter, unsigned bits);
const char *zero_register(struct rewriter *rewriter, unsigned bits);
/* Copies between registers of any widths, or from a literal if `from_bits` is 0. */
void emit_resize(struct rewriter *rewriter, const char *to, unsigned to_bits, const char *from,
                 unsigned from_bits);
/* The same, to a new temporary. */
const char *resized(struct rewriter *rewriter, const char *from, unsigned from_bits, unsigned to_bits);
/* Nothing for an operand that is no register; for a list, that of all its elements. */
unsigned content_of(const struct rewriter *rewriter, const struct ptx_operand *operand);
bool has_tail(const struct rewriter *rewriter, const struct ptx_operand *operand);
bool has_pair(const struct rewriter *rewriter, const struct ptx_operand *operand);
bool is_register_operand(const struct ptx_operand *operand);
/* The width of a register; `otherwise` for any other operand. */
unsigned width_of(const struct ptx_operand *operand, unsigned otherwise);
/* Element `index` of a list, or the operand itself. */
const struct ptx_operand *element_at(const struct ptx_operand *operand, size_t index);
size_t element_count(const struct ptx_operand *operand);
/* An operand's bits, as a register or a literal that an instruction on `bits` untyped bits takes. */
const char *bits_text(struct rewriter *rewriter, const struct ptx_operand *operand, struct scalar_type type);
/* A register that is zero if the operand has no tail. `bits` is the width for a literal. */
const char *tail_text(struct rewriter *rewriter, const struct ptx_operand *operand, unsigned word,
                      unsigned bits);
struct pair_text pair_registers(struct rewriter *rewriter, const struct ptx_operand *operand);
void declare_tails(struct rewriter *rewriter);
void clear_tails(struct rewriter *rewriter, const struct ptx_operand *result);
/* The residual of a float of this width. With two words, `of_low_half` asks for the other one of 64 bits. */
const char *read_residual(struct rewriter *rewriter, const struct ptx_operand *operand, unsigned bits,
                          bool of_low_half);
/* `low` is that other one, or NULL for zero. */
void write_residuals(struct rewriter *rewriter, const struct ptx_operand *result, unsigned bits,
                     const char *residual, const char *low);
/* Copies the body of one of operations.cu. Both lists end with NULL. */
void emit_operation(struct rewriter *rewriter, const char *name, const char *const *operands,
                    const char *const *results);

/* flow.c */
/* Gives each step its role, and each register its content. */
void follow_tails(struct rewriter *rewriter);

/* occupancy.c */
/* Tells ptxas the size of the kernel's blocks, and how many of them should share a multiprocessor. */
void print_launch_bounds(struct rewriter *rewriter, const struct pair_kernel *kernel);

/* layout.c */
void layout_make(struct rewriter *rewriter);
void layout_clear(struct variable_layout *layout);
/* Names and declares what the present function uses besides registers, and emits what sets that up. */
void place_variables(struct rewriter *rewriter, const struct pair_kernel *kernel);
/* Declares a local variable with room for its tails, and returns its name. */
const char *place_local(struct rewriter *rewriter, const struct ptx_variable *variable);
/* From a parameter to its first tail word, and from there to its second. */
size_t parameter_stride(const struct ptx_variable *parameter);
size_t parameter_size_with_tails(const struct ptx_variable *parameter, void *rewriter);

/* calls.c */
struct call_operands {
    const struct ptx_operand *results, *callee, *arguments;
};

struct call_operands call_operands_of(const struct ptx_statement *statement);
/* Whether the call stays as it is, to a function of CUDA's runtime. */
bool calls_runtime(const struct ptx_statement *call);
/* Fills in the steps. Parameters of calls that become operations turn into registers on the way. */
void make_steps(struct rewriter *rewriter);
void rewrite_call(struct rewriter *rewriter, const struct step *step);

/* floats.c */
struct pair_text read_pair(struct rewriter *rewriter, const struct ptx_operand *operand,
                           struct scalar_type type);
/* A predicate that says whether the step's switch is on; NULL if the recipe has no switches. */
const char *read_switch(struct rewriter *rewriter, const struct step *step);
/* Call it for each step that is not a float's, since it may write a register that held a product. */
void forget_products(struct rewriter *rewriter, const struct step *step);
void rewrite_float(struct rewriter *rewriter, const struct step *step);
void rewrite_compare(struct rewriter *rewriter, const struct step *step);

/* random.c */
void seed_random_rounding(struct rewriter *rewriter);
/* Moves the thread's random number on, and mixes in some bits of a register. Returns its name. */
const char *next_random(struct rewriter *rewriter, const struct ptx_operand *operand);
/* Prints the statement, which then rounds up or down if it can. */
void print_with_random_rounding(struct rewriter *rewriter, const struct step *step);

/* moves.c */
void rewrite_move(struct rewriter *rewriter, const struct step *step);
void rewrite_logic(struct rewriter *rewriter, const struct step *step);

/* memory.c */
/* Where the tails of an access lie. */
struct tail_place {
    enum ptx_space space;
    const char *base;   /* a register, or a parameter */
    const char *exists; /* a predicate; NULL where there always are tails */
    /* The tail of 4 bytes that lie `offset` past the access is `scale * offset` past the base, and its second
     * word a further `stride`. In the generic space that depends on the address, and `is_local` is a
     * predicate. */
    size_t scale, stride;
    const char *is_local;
    size_t offset;
};

enum ptx_space space_of_access(const char *opcode, const struct ptx_operand *address);
/* An address as a new register of 64 bits. */
const char *read_address_register(struct rewriter *rewriter, const struct ptx_operand *address);
struct tail_place locate_tails(struct rewriter *rewriter, enum ptx_space space, const char *address,
                               unsigned size);
void note_dropped_tail(struct rewriter *rewriter, const struct tail_place *place, const char *word,
                       unsigned bits);
void rewrite_load(struct rewriter *rewriter, const struct step *step);
void rewrite_store(struct rewriter *rewriter, const struct step *step);
void rewrite_copy(struct rewriter *rewriter, const struct step *step);

/* atomics.c */
void rewrite_atomic(struct rewriter *rewriter, const struct step *step);
