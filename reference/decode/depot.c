/* nvcc keeps all local arrays of a function in one variable, its depot, to which %SP and %SPL point. In a -G
 * build each `add` of a number to either is the start of one array, so each can get a window of its own, and
 * an overrun no longer lands in the next. The optimiser lets arrays share bytes, so its depots stay whole. */
#include "decode/address.h"
#include "decode/decoder.h"

#include <string.h>

static bool is_stack_pointer(const struct ptx_variable *variable)
{
    return variable && (strcmp(variable->name, "%SP") == 0 || strcmp(variable->name, "%SPL") == 0);
}

static bool takes_local_address(const struct ptx_statement *statement)
{
    return strcmp(statement->opcode, "add.u64") == 0 && statement->operand_count == 3 &&
           is_stack_pointer(statement->operands[1].variable) &&
           statement->operands[2].kind == OPERAND_INTEGER;
}

static int by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

bool split_depot(struct decoder *decoder, const struct ptx_variable *variable)
{
    GArray *starts = decoder->depot_starts;
    if (!decoder->module->is_debug || starts->len || !g_str_has_prefix(variable->name, "__local_depot"))
        return false;
    uint64_t end = variable->size;
    g_array_set_size(starts, 1);
    for (guint i = 0; i < decoder->routine->statements->len; i++) {
        const struct ptx_statement *statement =
            &g_array_index(decoder->routine->statements, struct ptx_statement, i);
        uint64_t start = takes_local_address(statement) ? statement->operands[2].value : 0;
        guint at = 0;
        while (at < starts->len && g_array_index(starts, uint64_t, at) != start)
            at++;
        if (at == starts->len && start < end)
            g_array_append_val(starts, start);
    }
    g_array_sort(starts, by_value);
    guint first_window = decoder->program->local_windows->len;
    if (first_window + starts->len > MAX_WINDOWS / 2) {
        g_array_set_size(starts, 0);
        return false;
    }

    g_hash_table_insert(decoder->windows, (void *)variable, GUINT_TO_POINTER(first_window));
    for (guint i = 0; i < starts->len; i++) {
        uint64_t start = g_array_index(starts, uint64_t, i),
                 next = i + 1 < starts->len ? g_array_index(starts, uint64_t, i + 1) : end;
        uint32_t window = add_window(decoder, SPACE_LOCAL, variable->name, next - start);
        g_array_index(decoder->program->local_windows, struct window, window).offset = start % 16;
        uint64_t address = window_address(window);
        emit(decoder, OP_OPEN_LOCAL,
             SLOTS(emit_integer(decoder, INTEGER_ADD, U64,
                                SLOTS(SLOT_FRAME | PRESET_BIT, literal(decoder, address)))));
    }
    return true;
}

uint64_t depot_offset(const struct decoder *decoder, const struct ptx_variable *base, uint64_t offset)
{
    const GArray *starts = decoder->depot_starts;
    for (guint i = is_stack_pointer(base) ? starts->len : 0; i-- > 0;)
        if (g_array_index(starts, uint64_t, i) <= offset)
            return offset - g_array_index(starts, uint64_t, i) + ((uint64_t)i << WINDOW_SHIFT);
    return offset;
}

bool decode_local_address(struct decoder *decoder)
{
    if (!takes_local_address(decoder->statement) || !take(decoder, "u64"))
        return false;
    uint64_t offset = depot_offset(decoder, operand_at(decoder, 1)->variable, operand_at(decoder, 2)->value);
    write_result(decoder,
                 emit_integer(decoder, INTEGER_ADD, U64,
                              SLOTS(read_operand(decoder, 1, U64), literal(decoder, offset))),
                 U64);
    return true;
}
