/* A function's statements to a routine. */
#include "decode/decoder.h"

#include <string.h>

void refuse(struct decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!decoder->refusal)
        decoder->refusal = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

bool decode_from(struct decoder *decoder, const struct statement_decoder *table)
{
    for (; table->mnemonic; table++) {
        if (is_mnemonic(decoder, table->mnemonic)) {
            table->decode(decoder);
            return true;
        }
    }
    return false;
}

static void split_opcode(struct decoder *decoder)
{
    char *rest = decoder->spelling;
    bool fits =
        g_strlcpy(rest, decoder->statement->opcode, sizeof decoder->spelling) < sizeof decoder->spelling;
    decoder->mnemonic = strsep(&rest, ".");
    for (size_t i = 0; i < MAX_MODIFIERS; i++)
        decoder->modifiers[i] = strsep(&rest, ".");
    if (rest || !fits)
        refuse(decoder, "so many modifiers");
}

static const char *feature_of(const struct decoder *decoder)
{
    static const struct {
        const char *mnemonics, *feature;
    } features[] = {
        {" tex tld4 txq istypep ", "textures"},
        {" suld sust sured suq ", "surfaces (textures)"},
        {" wgmma tcgen05 ", "tensor cores for several warps at once"},
        {" mapa getctarank ", "thread block clusters"},
        {" alloca stacksave stackrestore ", "alloca"},
    };
    g_autofree char *word = g_strdup_printf(" %s ", decoder->mnemonic);
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        if (strstr(features[i].mnemonics, word))
            return features[i].feature;
    return "this instruction";
}

static void check_float_operations(struct decoder *decoder, guint first)
{
    const GArray *list = decoder->routine->instructions;
    struct number_system native = number_native();
    for (guint i = first; i < list->len; i++) {
        const struct instruction *instruction = &g_array_index(list, struct instruction, i);
        if (computes_floats(instruction) && !native.select(&native, &instruction->real))
            refuse(decoder, "this instruction");
    }
}

static void decode_statement(struct decoder *decoder)
{
    const struct ptx_statement *statement = decoder->statement;
    split_opcode(decoder);
    struct ptx_operand guard = {.kind = OPERAND_VARIABLE, .variable = statement->guard};
    bool skips = guard.variable && !is_mnemonic(decoder, "bra");
    uint32_t skip =
        skips ? emit_skip(decoder, read_value(decoder, &guard, PREDICATE), !statement->guard_negated) : 0;

    guint first = decoder->routine->instructions->len;
    if (!(decode_local_address(decoder) || decode_move(decoder) || decode_compare(decoder) ||
          decode_float(decoder) || decode_integer(decoder) || decode_memory(decoder) ||
          decode_sync(decoder) || decode_control(decoder) || decode_async(decoder) || decode_video(decoder) ||
          decode_matrix(decoder)))
        refuse(decoder, "%s", feature_of(decoder));
    for (size_t i = 0; i < MAX_MODIFIERS; i++)
        if (decoder->modifiers[i])
            refuse(decoder, "the modifier .%s", decoder->modifiers[i]);
    check_float_operations(decoder, first);
    if (decoder->refusal && decoder->options.is_lenient) {
        g_clear_pointer(&decoder->refusal, g_free);
        g_array_set_size(decoder->routine->instructions, first);
        emit(decoder, OP_TRAP, NULL)->target = TRAP_UNSUPPORTED;
    }
    if (skips)
        land(decoder, skip);
}

static bool report_refusal(struct decoder *decoder, GError **error)
{
    g_autofree char *refusal = g_steal_pointer(&decoder->refusal);
    g_autofree char *place = location_text(decoder->location, decoder->routine->function->name);
    if (!decoder->statement || ptx_is(decoder->statement->opcode, "mov") ||
        ptx_is(decoder->statement->opcode, "call"))
        return fail(error, "%s: the CPU executor does not support %s", place, refusal);
    return fail(error, "%s: the CPU executor does not support %s (%s)", place, refusal,
                decoder->statement->opcode);
}

/* Local variables begin their life on entry, so that each call sees them unwritten. */
static void open_locals(struct decoder *decoder)
{
    const GPtrArray *locals = decoder->routine->function->locals;
    for (guint i = 0; i < locals->len; i++) {
        struct ptx_operand variable = {.kind = OPERAND_VARIABLE, .variable = locals->pdata[i]};
        if (variable.variable->space == SPACE_LOCAL && !split_depot(decoder, variable.variable))
            emit(decoder, OP_OPEN_LOCAL, SLOTS(read_value(decoder, &variable, U64)));
    }
}

bool decode_routine(struct decoder *decoder, struct routine *routine, GError **error)
{
    const GArray *statements = routine->statements;
    g_autoptr(GHashTable) registers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) bindings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree uint32_t *starts = g_new(uint32_t, statements->len + 1);
    g_autoptr(GArray) depot_starts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    decoder->depot_starts = depot_starts;
    decoder->routine = routine;
    decoder->registers = registers;
    decoder->bindings = bindings;
    decoder->statement = NULL;
    decoder->location = routine->caller;
    decoder->carry = new_register(decoder);
    bind_parameters(decoder);
    open_locals(decoder);

    for (guint i = 0; i < statements->len && !decoder->refusal; i++) {
        decoder->statement = &g_array_index(statements, struct ptx_statement, i);
        if (decoder->statement->location.file)
            decoder->location = decoder->statement->location;
        starts[i] = routine->instructions->len;
        decode_statement(decoder);
    }
    if (decoder->refusal)
        return report_refusal(decoder, error);
    starts[statements->len] = routine->instructions->len;
    emit_return(decoder);

    FOR_EACH_INSTRUCTION(instruction, routine->instructions)
        if (instruction->code == OP_BRANCH && (instruction->target & STATEMENT_BIT))
            instruction->target = starts[instruction->target & ~STATEMENT_BIT];
    return true;
}
