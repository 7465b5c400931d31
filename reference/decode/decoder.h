/* What the parts of the decoder share. Each turns one family of PTX statements into instructions. */
#pragma once

#include "decode/program.h"

/* Until the program is linked, a slot is a register of its function, or a preset with this bit set. */
#define PRESET_BIT UINT32_C(0x80000000)

static const slot_index EXCHANGE = SLOT_EXCHANGE | PRESET_BIT;

static inline bool is_register(slot_index slot)
{
    return !(slot & PRESET_BIT);
}

/* Whether a slot is in a set of registers. */
static inline bool is_marked(const bool *marked, slot_index slot)
{
    return is_register(slot) && marked[slot];
}

/* One function. Its branch targets count its own instructions. */
struct routine {
    const struct ptx_function *function;
    GArray *statements; /* the function's, or what ptxas makes of them */
    GArray *instructions;
    uint32_t register_count;
    struct location caller; /* stands in where library code has no line of the user's */
};

enum { MAX_MODIFIERS = 12, MAX_CALL_ARGUMENTS = 128, NAMED_BARRIERS = 16 };

struct decoder {
    const struct ptx_module *module;
    struct decode_options options;
    struct program *program;
    GPtrArray *routines;                  /* the kernel first */
    GHashTable *windows;                  /* variable -> number of its window */
    GHashTable *presets;                  /* description -> slot */
    uint32_t passing[MAX_CALL_ARGUMENTS]; /* the window in which each call passes its result and arguments */
    uint32_t named_barriers, reserved_shared; /* windows, or 0 while nothing uses them */
    bool reads_clock;

    struct routine *routine;
    GHashTable *registers; /* variable -> slot + 1 */
    GHashTable *bindings;  /* .param variable -> struct binding */
    slot_index carry;
    GArray *depot_starts; /* uint64_t: where its local arrays begin, if they have a window each */

    const struct ptx_statement *statement;
    struct location location;
    char spelling[160];
    const char *mnemonic, *modifiers[MAX_MODIFIERS]; /* NULL once taken */
    char *refusal;
};

/* Where a .param variable lives. */
struct binding {
    enum { IN_KERNEL_PARAMETERS, IN_OWN_FRAME, IN_CALLEE_FRAME, IN_REGISTER } place;
    uint64_t at; /* an offset, a window or a slot */
};

static const struct scalar_type PREDICATE = {SCALAR_UNSIGNED, 1}, U32 = {SCALAR_UNSIGNED, 32},
                                S32 = {SCALAR_SIGNED, 32}, U64 = {SCALAR_UNSIGNED, 64},
                                S64 = {SCALAR_SIGNED, 64};

static inline struct scalar_type bit_type(unsigned bits)
{
    return (struct scalar_type){SCALAR_UNSIGNED, bits};
}

/* Gives up on the statement. Decoding goes on harmlessly until its end, so callers need not check. */
void refuse(struct decoder *decoder, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool is_mnemonic(const struct decoder *decoder, const char *mnemonic);

/* A modifier that nothing takes makes the statement unsupported. */
bool take(struct decoder *decoder, const char *modifier);
/* The place of the taken one in a list such as "rn rz rm rp", or -1. */
int take_one_of(struct decoder *decoder, const char *modifiers);
/* The first type. `parts` is 2 for a pair such as f16x2, and may be NULL where pairs are not allowed. */
struct scalar_type take_type(struct decoder *decoder, unsigned *parts);
enum ptx_space take_space(struct decoder *decoder);
/* A set of enum relation. */
unsigned take_relation(struct decoder *decoder);
void drop_cache_hints(struct decoder *decoder);

const struct ptx_operand *operand_at(struct decoder *decoder, size_t index);
slot_index new_register(struct decoder *decoder);
slot_index preset_slot(struct decoder *decoder, struct preset preset);
slot_index literal(struct decoder *decoder, uint64_t bits);
slot_index special(struct decoder *decoder, enum special_register which);
/* The operand's value, cut to the type's width. */
slot_index read_value(struct decoder *decoder, const struct ptx_operand *operand, struct scalar_type type);
slot_index read_operand(struct decoder *decoder, size_t index, struct scalar_type type);
/* Puts a value in a register, which may be wider than the type. */
void write_value(struct decoder *decoder, const struct ptx_operand *operand, slot_index value,
                 struct scalar_type type);
void write_result(struct decoder *decoder, slot_index value, struct scalar_type type);
/* For `p|q`: writes the first, and the second if it is there. */
void write_pair(struct decoder *decoder, slot_index first, struct scalar_type type, slot_index second);
/* The address of a variable in its own space, as a slot plus `*offset`. */
slot_index locate(struct decoder *decoder, const struct ptx_variable *variable, uint64_t *offset);
/* For `array[register]`, the address moved on to that element. Any other operand leaves it as it is. */
slot_index add_subscript(struct decoder *decoder, const struct ptx_operand *operand, slot_index address);
/* The slot that a memory operand counts from. Fills in the access's offset and space. */
slot_index read_address(struct decoder *decoder, const struct ptx_operand *address, struct access *access);
/* On to the next element of a vector, of which only the first has the alignment of the whole. */
void step_access(struct access *access);
uint32_t add_window(struct decoder *decoder, enum ptx_space space, const char *name, size_t size);

/* These append an instruction, which stays where it is until the next one. */
#define SLOTS(...) \
    (const slot_index[]) \
    { \
        __VA_ARGS__, NO_SLOT \
    }
struct instruction *emit(struct decoder *decoder, enum opcode code, const slot_index *operands);
/* These return a new register that holds the result. */
slot_index give_result(struct decoder *decoder, struct instruction *instruction, struct scalar_type type);
slot_index emit_convert(struct decoder *decoder, enum integer_opcode code, struct scalar_type from,
                        struct scalar_type to, const slot_index *operands);
slot_index emit_integer(struct decoder *decoder, enum integer_opcode code, struct scalar_type type,
                        const slot_index *operands);
slot_index emit_float(struct decoder *decoder, struct float_op op, const slot_index *operands);
/* .relu: a negative float becomes zero. */
slot_index emit_rectify(struct decoder *decoder, slot_index value, struct scalar_type type);
slot_index emit_integer_relation(struct decoder *decoder, unsigned accepted, struct scalar_type type,
                                 slot_index a, slot_index b);
/* To S64. */
slot_index widen(struct decoder *decoder, slot_index value, struct scalar_type type);
/* Waits for the lanes of `mask`, and gives those that have not exited. */
slot_index emit_live_lanes(struct decoder *decoder, slot_index mask);
/* The whole warp offers `value`, and each lane takes it from the `count` lanes that `givers` name. */
void emit_gather(struct decoder *decoder, slot_index value, struct scalar_type type, const slot_index *givers,
                 unsigned count, slot_index *taken);
/* Adds `increment` to the bits of a finite f32, and clears the 13 that tf32 lacks. */
slot_index emit_tf32(struct decoder *decoder, slot_index bits, slot_index increment);
/* __syncwarp */
void emit_warp_barrier(struct decoder *decoder, slot_index mask);
slot_index emit_not(struct decoder *decoder, slot_index predicate);
slot_index emit_part(struct decoder *decoder, slot_index whole, unsigned index, unsigned bits);
slot_index emit_pack(struct decoder *decoder, slot_index low, slot_index high, unsigned bits);
void emit_move(struct decoder *decoder, slot_index to, slot_index from);
slot_index emit_load(struct decoder *decoder, slot_index address, struct access access);
/* Skips what follows, up to `land`, in the lanes where the predicate differs from `negated`. */
uint32_t emit_skip(struct decoder *decoder, slot_index predicate, bool negated);
void emit_return(struct decoder *decoder);
void land(struct decoder *decoder, uint32_t skip);

struct statement_decoder {
    const char *mnemonic; /* NULL ends a table */
    void (*decode)(struct decoder *decoder);
};

/* Each returns whether the statement is of its family. */
bool decode_from(struct decoder *decoder, const struct statement_decoder *table);
bool decode_move(struct decoder *decoder);
bool decode_compare(struct decoder *decoder);
bool decode_float(struct decoder *decoder);
bool decode_integer(struct decoder *decoder);
bool decode_memory(struct decoder *decoder);
bool decode_sync(struct decoder *decoder);
bool decode_control(struct decoder *decoder);
bool decode_async(struct decoder *decoder);
bool decode_video(struct decoder *decoder);
bool decode_matrix(struct decoder *decoder);
bool decode_local_address(struct decoder *decoder);
void decode_named_barrier(struct decoder *decoder, bool waits);

/* Opens a local variable as several windows, if it is a depot that can be split. */
bool split_depot(struct decoder *decoder, const struct ptx_variable *variable);
/* What to add to `base` to reach the byte that the PTX puts `offset` after it. */
uint64_t depot_offset(const struct decoder *decoder, const struct ptx_variable *base, uint64_t offset);

/* Says where the function's parameters, and those of its calls, live. */
void bind_parameters(struct decoder *decoder);
/* Marks a branch target that is still the index of a statement. */
#define STATEMENT_BIT UINT32_C(0x80000000)
struct routine *routine_for(struct decoder *decoder, const struct ptx_function *function);
bool decode_routine(struct decoder *decoder, struct routine *routine, GError **error);

/* By instruction; free it with g_free. */
bool *find_branch_targets(const struct routine *routine);
/* A branch to a dropped instruction goes to the next one that is kept. */
void remove_instructions(GArray *list, const bool *is_dropped);

/* The passes after decoding, in their order. */
void routine_simplify(struct routine *routine);
void routines_drop_unused_returns(const GPtrArray *routines);
void routine_trace_addresses(struct routine *routine, struct program *program);
void routine_find_polls(const struct routine *routine, struct program *program);
void routine_find_idioms(const struct routine *routine);
void routine_find_counted_loops(const struct routine *routine);
void routine_find_updates(const struct routine *routine);
void routine_find_struct_copies(const struct routine *routine, const struct program *program);
void routine_find_rounding_idioms(const struct routine *routine, const struct program *program);
void routine_assign_slots(struct routine *routine);
void link_routines(struct decoder *decoder);
void program_settle_order(struct program *program);
void program_study_phases(struct program *program);
void program_find_shared_addresses(struct program *program);
