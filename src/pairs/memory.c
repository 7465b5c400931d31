/* Loads, stores and copies. Each reaches the tails of its bytes too, at an address that follows from its own:
 *   - in global memory, as tails.h says;
 *   - in shared memory likewise, within one array that holds all variables and then all their tails;
 *   - in a local variable or a parameter, one stride further on for each word.
 * Every store writes tails, so whatever has been written has the right ones. */
#include "pairs/rewriter.h"

#include <inttypes.h>
#include <string.h>

enum ptx_space space_of_access(const char *opcode, const struct ptx_operand *address)
{
    if (address->kind == OPERAND_VARIABLE && address->variable->space != SPACE_REG)
        return address->variable->space;
    g_auto(GStrv) modifiers = g_strsplit(opcode, ".", -1);
    enum ptx_space space = SPACE_GENERIC;
    for (char **modifier = modifiers; *modifier && space == SPACE_GENERIC; modifier++)
        ptx_space_named(*modifier, &space);
    return space;
}

const char *read_address_register(struct rewriter *rewriter, const struct ptx_operand *address)
{
    if (address->kind != OPERAND_VARIABLE)
        return resized(rewriter, PART(rewriter, "%" PRIu64, address->value), 0, 64);
    unsigned bits = address->variable->space == SPACE_REG ? address->variable->type.bits : 64;
    const char *sum = resized(rewriter, variable_text(&rewriter->printer, address->variable), 0, bits);
    EMIT(rewriter, "add.s%u %s, %s, %" PRId64 ";", bits, sum, sum, (int64_t)address->value);
    return resized(rewriter, sum, bits, 64);
}

/* `start + words * offset`, less the place of a byte within its four, which is not spread out. */
static const char *spread(struct rewriter *rewriter, const char *start, const char *offset, unsigned bits,
                          unsigned size)
{
    const char *base = new_temporary(rewriter, bits);
    EMIT(rewriter, "add.s%u %s, %s, %s;", bits, base, offset, start);
    if (rewriter->recipe.words == 2) {
        const char *whole = new_temporary(rewriter, bits);
        EMIT(rewriter, "and.b%u %s, %s, %d;", bits, whole, offset, size < 4 ? -4 : -1);
        EMIT(rewriter, "add.s%u %s, %s, %s;", bits, base, base, whole);
    }
    return base;
}

static struct tail_place place_in_global(struct rewriter *rewriter, const char *address, unsigned size)
{
    unsigned words = rewriter->recipe.words;
    const char *zone = new_temporary(rewriter, 64), *exists = new_temporary(rewriter, 1);
    EMIT(rewriter, "shr.u64 %s, %s, %d;", zone, address, TAILED_SHIFT);
    EMIT(rewriter, "setp.eq.u32 %s, %s, %d;", exists, resized(rewriter, zone, 64, 32), TAILED_ZONE);
    const char *start = PART(rewriter, "%" PRId64, (int64_t)tails_address(0, words));
    return (struct tail_place){.space = SPACE_GLOBAL,
                               .base = spread(rewriter, start, address, 64, size),
                               .exists = exists,
                               .scale = words,
                               .stride = 4};
}

/* What CUDA reserves for itself lies outside the array. */
static struct tail_place place_in_shared(struct rewriter *rewriter, const char *address, unsigned size)
{
    const char *offset = resized(rewriter, address, 64, 32), *exists = new_temporary(rewriter, 1);
    EMIT(rewriter, "sub.s32 %s, %s, %%shared_start;", offset, offset);
    EMIT(rewriter, "setp.lt.u32 %s, %s, %%shared_size;", exists, offset);
    return (struct tail_place){.space = SPACE_SHARED,
                               .base = spread(rewriter, "%shared_tails", offset, 32, size),
                               .exists = exists,
                               .scale = rewriter->recipe.words,
                               .stride = 4};
}

static struct tail_place place_in_local(struct rewriter *rewriter, const char *address)
{
    const char *base = new_temporary(rewriter, 64);
    EMIT(rewriter, "add.s64 %s, %s, %zu;", base, address, rewriter->layout.local_stride);
    return (struct tail_place){
        .space = SPACE_LOCAL, .base = base, .scale = 1, .stride = rewriter->layout.local_stride};
}

static struct tail_place place_in_generic(struct rewriter *rewriter, const char *address, unsigned size)
{
    const char *is_shared = new_temporary(rewriter, 1), *in_shared = new_temporary(rewriter, 64);
    struct tail_place place = place_in_global(rewriter, address, size);
    place.space = SPACE_GENERIC;
    place.is_local = new_temporary(rewriter, 1);
    EMIT(rewriter, "isspacep.shared %s, %s;", is_shared, address);
    EMIT(rewriter, "isspacep.local %s, %s;", place.is_local, address);

    EMIT(rewriter, "cvta.to.shared.u64 %s, %s;", in_shared, address);
    struct tail_place shared = place_in_shared(rewriter, in_shared, size);
    EMIT(rewriter, "cvta.shared.u64 %s, %s;", in_shared, resized(rewriter, shared.base, 32, 64));
    EMIT(rewriter, "selp.b64 %s, %s, %s, %s;", place.base, in_shared, place.base, is_shared);
    EMIT(rewriter, "selp.b64 %s, %s, %s, %s;", place.base, place_in_local(rewriter, address).base, place.base,
         place.is_local);

    EMIT(rewriter, "and.pred %s, %s, %s;", is_shared, is_shared, shared.exists);
    EMIT(rewriter, "or.pred %s, %s, %s;", place.exists, place.exists, is_shared);
    EMIT(rewriter, "or.pred %s, %s, %s;", place.exists, place.exists, place.is_local);
    return place;
}

struct tail_place locate_tails(struct rewriter *rewriter, enum ptx_space space, const char *address,
                               unsigned size)
{
    switch (space) {
    case SPACE_GLOBAL: return place_in_global(rewriter, address, size);
    case SPACE_SHARED: return place_in_shared(rewriter, address, size);
    case SPACE_LOCAL: return place_in_local(rewriter, address);
    default: return place_in_generic(rewriter, address, size);
    }
}

/* Where the tails of element `index` of a load or a store are. */
static struct tail_place locate_element(struct rewriter *rewriter, const struct ptx_statement *statement,
                                        const struct ptx_operand *address, size_t index)
{
    unsigned size = opcode_type(statement->opcode).bits / 8;
    struct ptx_operand element = *address;
    element.value += index * size;
    enum ptx_space space = space_of_access(statement->opcode, address);
    if (space != SPACE_PARAM)
        return locate_tails(rewriter, space, read_address_register(rewriter, &element), size);
    size_t stride = parameter_stride(address->variable);
    return (struct tail_place){.space = space,
                               .base = variable_text(&rewriter->printer, address->variable),
                               .scale = 1,
                               .stride = stride,
                               .offset = stride + element.value};
}

/* The address of one tail word of the bytes that lie `offset` past the access. */
static const char *word_address(struct rewriter *rewriter, const struct tail_place *place, size_t offset,
                                unsigned word)
{
    size_t distance = place->offset + place->scale * offset + word * place->stride;
    size_t in_local = offset + word * rewriter->layout.local_stride;
    if (!place->is_local || in_local == distance)
        return PART(rewriter, "[%s+%zu]", place->base, distance);
    const char *address = new_temporary(rewriter, 64);
    EMIT(rewriter, "selp.b64 %s, %zu, %zu, %s;", address, in_local, distance, place->is_local);
    EMIT(rewriter, "add.s64 %s, %s, %s;", address, address, place->base);
    return PART(rewriter, "[%s]", address);
}

static bool has_any_modifier(const char *opcode, const char *const *modifiers)
{
    while (*modifiers && !ptx_has_modifier(opcode, *modifiers))
        modifiers++;
    return *modifiers != NULL;
}

/* Whether other threads may reach the bytes at the same time. */
static bool is_strong(const char *opcode)
{
    return has_any_modifier(opcode, TEXTS("volatile", "relaxed", "acquire", "release"));
}

/* The start of the instruction for the tails: "@p ld.global.nc". */
static const char *access_text(struct rewriter *rewriter, const struct tail_place *place, const char *opcode)
{
    static const char *const spaces[] = {[SPACE_GENERIC] = "",
                                         [SPACE_GLOBAL] = ".global",
                                         [SPACE_SHARED] = ".shared",
                                         [SPACE_LOCAL] = ".local",
                                         [SPACE_PARAM] = ".param"};
    bool skips_cache = place->exists && (is_strong(opcode) || has_any_modifier(opcode, TEXTS("cg", "cv")));
    bool is_read_only = !skips_cache && place->space == SPACE_GLOBAL && ptx_has_modifier(opcode, "nc");
    return PART(rewriter, "%s%s %s%s%s%s", place->exists ? "@" : "", place->exists ? place->exists : "",
                ptx_is(opcode, "st") ? "st" : "ld", skips_cache ? ".volatile" : "", spaces[place->space],
                is_read_only ? ".nc" : "");
}

/* Loads or stores, as `opcode` does, the tail words of at most 4 bytes; or of 8, where there is one word. */
static void access_words(struct rewriter *rewriter, const struct tail_place *place, const char *opcode,
                         size_t offset, unsigned bits, const char *const *words)
{
    const char *access = access_text(rewriter, place, opcode);
    bool are_adjacent = rewriter->recipe.words == 2 && bits == 32 && place->scale == 2 && !place->is_local;
    for (unsigned word = 0; word < (are_adjacent ? 1 : rewriter->recipe.words); word++) {
        const char *address = word_address(rewriter, place, offset, word);
        const char *value = are_adjacent ? PART(rewriter, "{%s, %s}", words[0], words[1]) : words[word];
        bool stores = ptx_is(opcode, "st");
        EMIT(rewriter, "%s%s.b%u %s, %s;", access, are_adjacent ? ".v2" : "", bits, stores ? address : value,
             stores ? value : address);
    }
}

/* The pieces in which a value's tail words go to and from memory. */
struct pieces {
    unsigned count, bits, register_bits;
    const char *words[2][2]; /* by piece and by word */
};

static struct pieces new_pieces(struct rewriter *rewriter, unsigned bits)
{
    unsigned count = bits == 64 ? rewriter->recipe.words : 1;
    struct pieces pieces = {.count = count, .bits = bits / count, .register_bits = MAX(bits / count, 32)};
    for (unsigned piece = 0; piece < count; piece++)
        for (unsigned word = 0; word < rewriter->recipe.words; word++)
            pieces.words[piece][word] = resized(rewriter, "0", 0, pieces.register_bits);
    return pieces;
}

static void access_pieces(struct rewriter *rewriter, const struct tail_place *place, const char *opcode,
                          const struct pieces *pieces)
{
    for (unsigned piece = 0; piece < pieces->count; piece++)
        access_words(rewriter, place, opcode, (size_t)4 * piece, pieces->bits, pieces->words[piece]);
}

/* A thread that waits for a head in global memory must find its tail there. */
static void order_head_and_tail(struct rewriter *rewriter, const char *opcode, const struct tail_place *place)
{
    if (is_strong(opcode) && (place->space == SPACE_GLOBAL || place->space == SPACE_GENERIC))
        EMIT(rewriter, "membar.gl;");
}

enum { MOST_ELEMENTS = 8 };

void rewrite_load(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    const struct ptx_operand *results = statement->operands;
    struct tail_place places[MOST_ELEMENTS] = {0};
    size_t count = MIN(element_count(results), MOST_ELEMENTS);
    for (size_t i = 0; i < count; i++)
        places[i] = locate_element(rewriter, statement, &statement->operands[1], i);
    print_instruction(&rewriter->printer, statement->opcode, statement, NULL);
    order_head_and_tail(rewriter, statement->opcode, places);

    for (size_t i = 0; i < count; i++) {
        const struct ptx_operand *result = element_at(results, i);
        struct pieces pieces = new_pieces(rewriter, opcode_type(statement->opcode).bits);
        access_pieces(rewriter, &places[i], statement->opcode, &pieces);
        for (unsigned word = 0; has_tail(rewriter, result) && word < rewriter->recipe.words; word++) {
            const char *tail = tail_text(rewriter, result, word, 0);
            if (pieces.count == 2)
                EMIT(rewriter, "mov.b64 %s, {%s, %s};", tail, pieces.words[0][word], pieces.words[1][word]);
            else
                emit_resize(rewriter, tail, width_of(result, 0), pieces.words[0][word], pieces.register_bits);
        }
    }
}

void note_dropped_tail(struct rewriter *rewriter, const struct tail_place *place, const char *word,
                       unsigned bits)
{
    if (!place->exists)
        return;
    const char *drops = new_temporary(rewriter, 1);
    EMIT(rewriter, "setp.ne.and.b%u %s, %s, 0, !%s;", bits, drops, word, place->exists);
    EMIT(rewriter, "@%s or.b32 %%events, %%events, %d;", drops, PAIR_TAIL_DROPPED);
}

void rewrite_store(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    unsigned bits = opcode_type(statement->opcode).bits, words = rewriter->recipe.words;
    struct tail_place place = {0};
    for (size_t i = 0; i < element_count(&statement->operands[1]); i++) {
        const struct ptx_operand *value = element_at(&statement->operands[1], i);
        if (value->kind == OPERAND_NAME && g_str_equal(value->name, "_"))
            continue;
        place = locate_element(rewriter, statement, statement->operands, i);
        struct pieces pieces = new_pieces(rewriter, bits);
        for (unsigned word = 0; has_tail(rewriter, value) && word < words; word++) {
            const char *tail = tail_text(rewriter, value, word, bits);
            if (pieces.count == 2)
                EMIT(rewriter, "mov.b64 {%s, %s}, %s;", pieces.words[0][word], pieces.words[1][word], tail);
            else
                emit_resize(rewriter, pieces.words[0][word], pieces.register_bits, tail,
                            width_of(value, bits));
        }
        access_pieces(rewriter, &place, statement->opcode, &pieces);
        note_dropped_tail(rewriter, &place, pieces.words[pieces.count - 1][words - 1], pieces.register_bits);
    }
    order_head_and_tail(rewriter, statement->opcode, &place);
    print_instruction(&rewriter->printer, statement->opcode, statement, NULL);
}

/* How many bytes an asynchronous copy reads. Its fourth operand may say so, or say that it reads none. */
static const char *bytes_read_by(struct rewriter *rewriter, const struct ptx_statement *copy,
                                 const char *size)
{
    size_t plain_operands = ptx_has_modifier(copy->opcode, "L2::cache_hint") ? 4 : 3;
    if (ptx_has_modifier(copy->opcode, "bulk") || copy->operand_count <= plain_operands)
        return size;
    const char *given = operand_text(&rewriter->printer, &copy->operands[3]);
    if (width_of(&copy->operands[3], 32) > 1)
        return given;
    const char *read = new_temporary(rewriter, 32);
    EMIT(rewriter, "selp.b32 %s, 0, %s, %s;", read, size, given);
    return read;
}

/* The thread that starts an asynchronous copy moves the tails at once, four bytes at a time. */
void rewrite_copy(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *copy = &step->statement;
    const char *global = strstr(copy->opcode, ".global"), *shared = strstr(copy->opcode, ".shared");
    enum ptx_space spaces[] = {global && global < shared ? SPACE_GLOBAL : SPACE_SHARED,
                               global && global > shared ? SPACE_GLOBAL : SPACE_SHARED};
    const char *to = read_address_register(rewriter, &copy->operands[0]),
               *from = read_address_register(rewriter, &copy->operands[1]);
    const char *size = operand_text(&rewriter->printer, &copy->operands[2]),
               *read = bytes_read_by(rewriter, copy, size);
    const char *done = resized(rewriter, "0", 0, 32), *goes_on = new_temporary(rewriter, 1);
    const char *again = PART(rewriter, "$copy%u", rewriter->printer.name_count++);

    EMIT(rewriter, "%s:", again);
    struct tail_place source = locate_tails(rewriter, spaces[1], from, 4),
                      target = locate_tails(rewriter, spaces[0], to, 4);
    EMIT(rewriter, "setp.lt.and.u32 %s, %s, %s, %s;", source.exists, done, read, source.exists);
    EMIT(rewriter, "setp.lt.and.u32 %s, %s, %s, %s;", target.exists, done, size, target.exists);
    struct pieces pieces = new_pieces(rewriter, 32);
    access_pieces(rewriter, &source, "ld", &pieces);
    access_pieces(rewriter, &target, "st", &pieces);
    EMIT(rewriter, "add.s64 %s, %s, 4;\nadd.s64 %s, %s, 4;\nadd.s32 %s, %s, 4;", to, to, from, from, done,
         done);
    EMIT(rewriter, "setp.lt.u32 %s, %s, %s;\n@%s bra %s;", goes_on, done, size, goes_on, again);
    if (ptx_has_modifier(copy->opcode, "bulk"))
        EMIT(rewriter, "membar.cta;");
    print_instruction(&rewriter->printer, copy->opcode, copy, NULL);
}
