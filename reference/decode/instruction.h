/* A decoded instruction: one result, a few operands, no guard. All are slots of the register file. */
#pragma once

#include "machine.h"

typedef uint32_t slot_index;
#define NO_SLOT UINT32_MAX

enum opcode {
    OP_INTEGER,
    OP_FLOAT,
    OP_LOAD,   /* address */
    OP_STORE,  /* address, value */
    OP_ATOMIC, /* address, value; for CAS: address, expected, value */
    OP_FENCE,
    OP_COMMIT_COPIES, /* closes a group of the asynchronous copies of `access.agent` */
    OP_AWAIT_COPIES,  /* waits for all such groups but the last `target` */
    OP_UNDEFINED,     /* stands at the entry for a register that may be read before it is written */
    OP_OPEN_LOCAL,    /* address: the local variable there begins its life, unwritten */
    OP_BRANCH,        /* to `target`; with an operand, only the lanes where it differs from `negated` */
    OP_CALL,          /* to function number `target`; gone once the program is linked */
    OP_RETURN,        /* to the instruction that the operand numbers */
    OP_EXIT,
    OP_BARRIER,    /* `target` is its number */
    OP_WARP_SYNC,  /* mask; without one, it only lets lanes that took turns come together again */
    OP_COLLECTIVE, /* reads other lanes' values, between two syncs */
    OP_PRINTF,     /* format, arguments */
    OP_MALLOC,     /* size */
    OP_FREE,       /* address */
    OP_TRAP,       /* `target` is an enum trap */
};

enum trap {
    TRAP_PLAIN,
    TRAP_ASSERTION /* the operand is its text */,
    TRAP_WILD_CALL,
    TRAP_TOO_DEEP,
    TRAP_UNSUPPORTED
};

/* X(id, operands whose bytes it only moves (a set), value). The value is an expression in the operands
 * a, b, c and d, and is cut to the result's width; exec/integer.c has the helpers that it calls. */
#define INTEGER_OPS(X) \
    X(MOVE, 1, a) \
    X(SELECT, 3, c ? a : b) \
    X(CONVERT, 1, extend(t, a)) \
    X(SATURATE, 0, saturate(t, extend(t, a))) \
    X(PACK, 3, a | b << t.bits) \
    X(ADD, 0, a + b) \
    X(SUB, 0, a - b) \
    X(MUL, 0, extend(t, a) * extend(t, b)) \
    X(MAD, 0, extend(t, a) * extend(t, b) + c) \
    X(MUL_HIGH, 0, multiply_high(t, a, b)) \
    X(DIV_NARROW, 0, divide_narrow(t, a, b)) \
    X(REM_NARROW, 0, (b ? a - divide_narrow(t, a, b) * b : UINT64_MAX)) \
    X(DIV, 0, divide(t, a, b)) \
    X(REM, 0, (b ? a - divide(t, a, b) * b : UINT64_MAX)) \
    X(CARRY, 0, carry(t, a, b, c)) \
    X(BORROW, 0, a < b || (a == b && c)) \
    X(MIN, 0, is_less(t, a, b) ? a : b) \
    X(MAX, 0, is_less(t, a, b) ? b : a) \
    X(ABS, 0, (a & t.sign) ? -a : a) \
    X(LESS, 0, is_less(t, a, b)) \
    X(LESS_OR_EQUAL, 0, !is_less(t, b, a)) \
    X(EQUAL, 0, a == b) \
    X(NOT_EQUAL, 0, a != b) \
    X(AND, 1, (a & b)) \
    X(OR, 3, a | b) \
    X(XOR, 0, a ^ b) \
    X(LOOKUP, 0, look_up(a, b, c, d)) \
    X(SHIFT_LEFT, 1, b < 64 ? a << b : 0) \
    X(SHIFT_RIGHT, 1, shift_right(t, a, b)) \
    X(FUNNEL_LEFT, 3, (b << 32 | a) << MIN(c, 32) >> 32) \
    X(FUNNEL_RIGHT, 3, (b << 32 | a) >> MIN(c, 32)) \
    X(POPULATION, 0, (uint64_t)__builtin_popcountll(a)) \
    X(LEADING_ZEROS, 0, t.bits - bit_length(a)) \
    X(FIND_HIGHEST, 0, bit_length((a & t.sign) ? ~a &t.mask : a) - 1) \
    X(FIND_NTH, 0, find_nth(a, b, (int32_t)c)) \
    X(REVERSE, 0, reverse(t, a)) \
    X(EXTRACT, 1, extract(t, a, b & 0xff, c & 0xff)) \
    X(INSERT, 3, insert(a, b, c & 0xff, d & 0xff)) \
    X(PERMUTE, 3, permute(b << 32 | a, c))

#define AS_ENUM(id, moved, value) INTEGER_##id,
enum integer_opcode { INTEGER_OPS(AS_ENUM) INTEGER_OPCODE_COUNT };
#undef AS_ENUM

enum collective_opcode {
    SHUFFLE_UP, /* value, mask, lane, clamp; with a one-bit result: whether the source was in range */
    SHUFFLE_DOWN,
    SHUFFLE_BUTTERFLY,
    SHUFFLE_INDEX,
    WARP_BALLOT, /* value, mask */
    WARP_MATCH,
    WARP_REDUCE,  /* by `integer` */
    BLOCK_REDUCE, /* value */
    ACTIVE_MASK,
};

/* Who makes an access: the thread itself, or one of the two engines that copy for it asynchronously. */
enum agent { AGENT_THREAD, AGENT_COPY, AGENT_BULK_COPY, AGENT_COUNT };

/* How a fence or a strong access takes part in a signal. */
struct ordering {
    bool acquires, releases;
    bool block_wide; /* its scope is the block; otherwise the device */
};

/* The parts of `if (!seen[i]) seen[i] = 1`, and of values that only fall or rise, as by atomicMin. */
enum flag_use { NO_FLAG_USE, TESTS_FLAG, SETS_FLAG, IMPROVES_FLAG };

/* Both the load and the store of `a[i] += x`, or of another operation on an element in place. */
enum update { NO_UPDATE, UPDATE_BY_ADDING, UPDATE_OTHERWISE };

struct access {
    /* What the PTX says. */
    uint64_t offset;       /* added to operand 0 to give a generic address */
    unsigned size, align;  /* in bytes */
    unsigned vector_bytes; /* of the whole vector that it is an element of; 0 for a scalar */
    enum ptx_space space;
    enum agent agent; /* of an atomic: whose copies it releases, if not the thread's own accesses */
    struct ordering ordering;
    bool strong; /* atomic, or a load or store with a scope */
    bool is_volatile, is_noncoherent;

    /* What the passes after decoding find. */
    uint64_t origins;      /* the set of pointer parameters that the address may come from; 0 if unknown */
    bool ordered;          /* threads must reach it in their order */
    bool polls;            /* a loop repeats it until its value changes */
    bool is_unrivalled;    /* a read that no write can race with */
    bool may_miss_barrier; /* its thread may go on to exit, and others of its phase to a barrier */
    bool acts_as_atomic;   /* a plain read that an atomic checks again, or a plain store that opens a lock */
    bool may_keep;         /* it stores the old value or a better one, as in `a[i] = min(a[i], x)` */
    bool is_in_copy_loop;  /* a load of the loop that copies a large struct */
    uint16_t struct_before,
        struct_size;          /* of a load that copies part of a struct: where in it, and of how many bytes */
    bool has_followers;       /* later accesses use the same value of its address register */
    uint32_t anchor_distance; /* of such a follower: how many instructions back that access is; else 0 */
    enum flag_use flag_use;
    enum update update;
};

struct instruction {
    enum opcode code;
    slot_index result;
    slot_index operands[MAX_FLOAT_OPERANDS];
    unsigned operand_count;
    unsigned last_reads;         /* the set of operands whose values nothing reads again */
    uint32_t result_lives_until; /* past this instruction, nothing in its routine needs the result */
    struct scalar_type type, result_type;
    enum integer_opcode integer;
    enum atomic_opcode atomic;
    enum collective_opcode collective;
    uint32_t target;
    bool negated;
    bool counts;        /* of a branch: it closes a loop with a counter; see counted_loops.c */
    bool aligned;       /* of a barrier: the whole block must wait at this very one */
    bool orders_memory; /* of a warp sync: it is __syncwarp, and no mere part of a shuffle or a vote */
    struct access access;
    struct float_op real;
    const struct ptx_statement *statement; /* that it was decoded from, or NULL */
    const char *opcode;                    /* as the PTX spells it */
    struct location location;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares
#define FOR_EACH_INSTRUCTION(name, list) \
    for (struct instruction *name = (struct instruction *)(void *)(list)->data, \
                            *name##_end = name + (list)->len; \
         name < name##_end; name++)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool is_float(struct scalar_type type)
{
    return type.kind == SCALAR_FLOAT || type.kind == SCALAR_BFLOAT;
}

/* The instruction after it is not the next to run. */
static inline bool ends_flow(const struct instruction *instruction)
{
    return instruction->code == OP_EXIT || instruction->code == OP_RETURN || instruction->code == OP_TRAP ||
           (instruction->code == OP_BRANCH && instruction->operand_count == 0);
}

static inline bool is_move(const struct instruction *instruction)
{
    return instruction->code == OP_INTEGER && instruction->integer == INTEGER_MOVE;
}

/* It gives a result and has no other effect. */
static inline bool is_computation(const struct instruction *instruction)
{
    return instruction->code == OP_INTEGER || instruction->code == OP_FLOAT ||
           instruction->code == OP_COLLECTIVE;
}

static inline bool computes_floats(const struct instruction *instruction)
{
    return instruction->code == OP_FLOAT ||
           (instruction->code == OP_ATOMIC && instruction->atomic == ATOMIC_FLOAT);
}
