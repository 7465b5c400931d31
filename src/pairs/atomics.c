/* Atomics. A sum of floats takes two steps, as tails.h says. An atomic that replaces a value, such as the
 * atomicMax or the atomicCAS by which code updates a float through its bits, is `update` of updates.cuh. */
#include "pairs/rewriter.h"

#include "base/floats.h"

struct atomic {
    const char *opcode;
    struct scalar_type type;
    const struct ptx_operand *result; /* NULL for `red` */
    const struct ptx_operand *address, *operands;
    enum ptx_space space;
};

static const char *generic_address(struct rewriter *rewriter, enum ptx_space space, const char *address)
{
    if (space != SPACE_SHARED)
        return address;
    const char *generic = new_temporary(rewriter, 64);
    EMIT(rewriter, "cvta.shared.u64 %s, %s;", generic, address);
    return generic;
}

static const char *as_double(struct rewriter *rewriter, const char *value, unsigned bits)
{
    if (bits == 64)
        return value;
    const char *wide = new_temporary(rewriter, 64);
    EMIT(rewriter, "cvt.f64.f32 %s, %s;", wide, value);
    return wide;
}

/* The head that an atomic sum has left. In global memory, that of an f32 flushes subnormals. */
static const char *repeat_sum(struct rewriter *rewriter, const struct atomic *atomic, const char *address,
                              const char *old, const char *term)
{
    unsigned bits = atomic->type.bits;
    const char *sum = new_temporary(rewriter, bits), *flushes = new_temporary(rewriter, 1);
    EMIT(rewriter, "add.rn.f%u %s, %s, %s;", bits, sum, old, term);
    if (bits == 32) {
        EMIT(rewriter, "isspacep.global %s, %s;", flushes, generic_address(rewriter, atomic->space, address));
        EMIT(rewriter, "@%s add.rn.ftz.f32 %s, %s, %s;", flushes, sum, old, term);
    }
    return sum;
}

static void add_float(struct rewriter *rewriter, const struct step *step, const struct atomic *atomic)
{
    static const char *const spaces[] = {
        [SPACE_GENERIC] = "", [SPACE_GLOBAL] = ".global", [SPACE_SHARED] = ".shared"};
    unsigned bits = atomic->type.bits;
    const char *address = read_address_register(rewriter, atomic->address);
    struct tail_place place = locate_tails(rewriter, atomic->space, address, bits / 8);
    struct pair_text term = read_pair(rewriter, atomic->operands, atomic->type);
    const char *head = resized(rewriter, bits_text(rewriter, atomic->operands, atomic->type), 0, bits);
    const char *old = new_temporary(rewriter, bits), *error = new_temporary(rewriter, 64);

    g_autoptr(GString) opcode = g_string_new(PART(rewriter, "atom%s", strchr(atomic->opcode, '.')));
    g_string_replace(opcode, ".L2::cache_hint", "", 1);
    EMIT(rewriter, "%s %s, %s, %s;", opcode->str, old, operand_text(&rewriter->printer, atomic->address),
         head);
    const char *sum = as_double(rewriter, repeat_sum(rewriter, atomic, address, old, head), bits);
    emit_operation(rewriter, "atomic_error", TEXTS(term.hi, term.lo, as_double(rewriter, old, bits), sum),
                   TEXTS(error));
    const char *rounds = read_switch(rewriter, step);
    if (rounds)
        EMIT(rewriter, "selp.b64 %s, 0, %s, %s;", error, error, rounds);

    const char *residual = resized(rewriter, "0", 0, 64);
    EMIT(rewriter, "@%s atom%s.add.f64 %s, [%s+%u], %s;", place.exists, spaces[place.space], residual,
         place.base, rewriter->recipe.words * bits / 8 - 8, error);
    note_dropped_tail(rewriter, &place, error, 64);
    if (atomic->result && is_register_operand(atomic->result)) {
        emit_resize(rewriter, operand_text(&rewriter->printer, atomic->result), bits, old, bits);
        write_residuals(rewriter, atomic->result, bits, residual, NULL);
    }
}

/* Returns false for an atomic that needs no more than its head. */
static bool find_update(const struct rewriter *rewriter, const struct atomic *atomic, enum pair_update *kind)
{
    bool is_signed = atomic->type.kind == SCALAR_SIGNED, swaps = ptx_has_modifier(atomic->opcode, "cas");
    unsigned content = content_of(rewriter, &atomic->operands[swaps]);
    if (rewriter->recipe.words * atomic->type.bits < 64 || type_is_float(atomic->type))
        return false;
    if (ptx_has_modifier(atomic->opcode, "exch")) {
        *kind = UPDATE_EXCHANGE;
        return true;
    }
    if (swaps)
        *kind = content & IS_SUM ? UPDATE_SWAP_OF_SUM : UPDATE_SWAP;
    else if (ptx_has_modifier(atomic->opcode, "min"))
        *kind = is_signed ? UPDATE_MIN_SIGNED : UPDATE_MIN_UNSIGNED;
    else if (ptx_has_modifier(atomic->opcode, "max"))
        *kind = is_signed ? UPDATE_MAX_SIGNED : UPDATE_MAX_UNSIGNED;
    else
        return false;
    return content & HAS_TAIL;
}

static void read_cell(struct rewriter *rewriter, const struct ptx_operand *operand, struct scalar_type type,
                      const char *cell[3])
{
    cell[0] =
        resized(rewriter, resized(rewriter, bits_text(rewriter, operand, type), 0, type.bits), type.bits, 64);
    cell[1] = read_residual(rewriter, operand, type.bits, true);
    cell[2] = read_residual(rewriter, operand, type.bits, false);
}

static void print_plainly(struct rewriter *rewriter, const struct step *step, const struct atomic *atomic)
{
    print_instruction(&rewriter->printer, atomic->opcode, &step->statement, NULL);
    if (atomic->result)
        clear_tails(rewriter, atomic->result);
}

static void update(struct rewriter *rewriter, const struct step *step, const struct atomic *atomic,
                   enum pair_update kind)
{
    unsigned bits = atomic->type.bits;
    const char *address = read_address_register(rewriter, atomic->address);
    struct tail_place place = locate_tails(rewriter, atomic->space, address, bits / 8);
    const char *expected[3], *operand[3];
    read_cell(rewriter, atomic->operands, atomic->type, expected);
    read_cell(rewriter, &atomic->operands[ptx_has_modifier(atomic->opcode, "cas")], atomic->type, operand);
    note_dropped_tail(rewriter, &place, resized(rewriter, operand[2], 0, 64), 64);

    unsigned number = rewriter->printer.name_count++;
    EMIT(rewriter, "@%s bra $tailed%u;", place.exists, number);
    print_plainly(rewriter, step, atomic);
    EMIT(rewriter, "bra $updated%u;\n$tailed%u:", number, number);
    const char *tails = place.space == SPACE_SHARED ? resized(rewriter, place.base, 32, 64) : place.base;
    const char *old[] = {new_temporary(rewriter, 64), new_temporary(rewriter, 64),
                         new_temporary(rewriter, 64), NULL};
    bool releases =
        ptx_has_modifier(atomic->opcode, "release") || ptx_has_modifier(atomic->opcode, "acq_rel");
    bool acquires =
        ptx_has_modifier(atomic->opcode, "acquire") || ptx_has_modifier(atomic->opcode, "acq_rel");
    if (releases)
        EMIT(rewriter, "membar.gl;");
    emit_operation(rewriter, "update",
                   TEXTS(PART(rewriter, "%d", kind), generic_address(rewriter, atomic->space, address),
                         generic_address(rewriter, atomic->space, tails), bits == 64 ? "1" : "0",
                         bits * rewriter->recipe.words == 128 ? "1" : "0", operand[0], operand[1], operand[2],
                         expected[0], expected[1], expected[2]),
                   old);
    if (acquires)
        EMIT(rewriter, "membar.gl;");
    if (atomic->result && is_register_operand(atomic->result)) {
        emit_resize(rewriter, operand_text(&rewriter->printer, atomic->result), bits, old[0], 64);
        write_residuals(rewriter, atomic->result, bits, old[2], old[1]);
    }
    EMIT(rewriter, "$updated%u:", number);
}

void rewrite_atomic(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    bool has_result = ptx_is(statement->opcode, "atom");
    const struct ptx_operand *address = &statement->operands[has_result];
    struct atomic atomic = {statement->opcode,
                            opcode_type(statement->opcode),
                            has_result ? statement->operands : NULL,
                            address,
                            address + 1,
                            space_of_access(statement->opcode, address)};
    enum pair_update kind = UPDATE_EXCHANGE;
    bool is_plain_float =
        type_is_float(atomic.type) && atomic.type.bits >= 32 && atomic.operands->kind != OPERAND_LIST;
    if (step->instruction && is_plain_float)
        add_float(rewriter, step, &atomic);
    else if (step->instruction)
        refuse_rewrite(rewriter,
                       PART(rewriter, "atomics in half precision or on vectors (%s)", atomic.opcode));
    else if (find_update(rewriter, &atomic, &kind))
        update(rewriter, step, &atomic, kind);
    else
        print_plainly(rewriter, step, &atomic);
}
