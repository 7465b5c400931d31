/* Modifiers, operands and new instructions: the decoder's vocabulary. */
#include "ptx/decoder.h"

#include "ptx/address.h"

#include <string.h>

void refuse(struct decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!decoder->refusal)
        decoder->refusal = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

bool is_mnemonic(const struct decoder *decoder, const char *mnemonic)
{
    return strcmp(decoder->mnemonic, mnemonic) == 0;
}

bool take(struct decoder *decoder, const char *modifier)
{
    return take_one_of(decoder, modifier) >= 0;
}

int take_one_of(struct decoder *decoder, const char *modifiers)
{
    for (int place = 0; *modifiers; place++) {
        size_t length = strcspn(modifiers, " ");
        for (size_t i = 0; i < MAX_MODIFIERS; i++) {
            const char *modifier = decoder->modifiers[i];
            if (modifier && strncmp(modifier, modifiers, length) == 0 && !modifier[length]) {
                decoder->modifiers[i] = NULL;
                return place;
            }
        }
        modifiers += length + (modifiers[length] == ' ');
    }
    return -1;
}

struct scalar_type take_type(struct decoder *decoder, unsigned *parts)
{
    struct scalar_type type = U32;
    for (size_t i = 0; i < MAX_MODIFIERS; i++) {
        const char *modifier = decoder->modifiers[i];
        if (!modifier)
            continue;
        bool is_pair = parts && g_str_has_suffix(modifier, "x2");
        g_autofree char *name = g_strndup(modifier, strlen(modifier) - (is_pair ? 2 : 0));
        if (ptx_type_named(name, &type) && (!is_pair || type.bits == 16 || type.bits == 32)) {
            decoder->modifiers[i] = NULL;
            if (parts)
                *parts = is_pair ? 2 : 1;
            return type;
        }
    }
    refuse(decoder, "this type");
    return U32;
}

enum ptx_space take_space(struct decoder *decoder)
{
    enum ptx_space space = SPACE_GENERIC;
    for (size_t i = 0; i < MAX_MODIFIERS && space == SPACE_GENERIC; i++)
        if (decoder->modifiers[i] && ptx_space_named(decoder->modifiers[i], &space))
            decoder->modifiers[i] = NULL;
    return space;
}

const struct ptx_operand *operand_at(struct decoder *decoder, size_t index)
{
    static const struct ptx_operand missing = {.kind = OPERAND_INTEGER};
    if (index < decoder->statement->operand_count)
        return &decoder->statement->operands[index];
    refuse(decoder, "so few operands");
    return &missing;
}

slot_index new_register(struct decoder *decoder)
{
    return decoder->routine->register_count++;
}

slot_index preset_slot(struct decoder *decoder, struct preset preset)
{
    char *key = g_strdup_printf("%d %" G_GUINT64_FORMAT " %u %d", preset.kind, preset.value, preset.size,
                                preset.is_address);
    slot_index slot = GPOINTER_TO_UINT(g_hash_table_lookup(decoder->presets, key));
    if (!slot) {
        slot = decoder->program->presets->len | PRESET_BIT;
        g_array_append_val(decoder->program->presets, preset);
    }
    g_hash_table_insert(decoder->presets, key, GUINT_TO_POINTER(slot));
    return slot;
}

slot_index literal(struct decoder *decoder, uint64_t bits)
{
    return preset_slot(decoder, (struct preset){.kind = PRESET_LITERAL, .value = bits});
}

slot_index special(struct decoder *decoder, enum special_register which)
{
    return preset_slot(decoder, (struct preset){.kind = PRESET_SPECIAL, .value = which});
}

static slot_index address_literal(struct decoder *decoder, uint64_t address)
{
    return preset_slot(decoder,
                       (struct preset){.kind = PRESET_LITERAL, .value = address, .is_address = true});
}

static slot_index register_slot(struct decoder *decoder, const struct ptx_variable *variable)
{
    slot_index number = GPOINTER_TO_UINT(g_hash_table_lookup(decoder->registers, variable));
    if (variable->size > 8 || variable->size * 8 > MAX(variable->type.bits, 8))
        refuse(decoder, "the vector or 128-bit register %s", variable->name);
    if (!number) {
        number = new_register(decoder) + 1;
        g_hash_table_insert(decoder->registers, (void *)variable, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

uint32_t add_window(struct decoder *decoder, enum ptx_space space, const char *name, size_t size)
{
    GArray *windows =
        space == SPACE_SHARED ? decoder->program->shared_windows : decoder->program->local_windows;
    if (windows->len == MAX_WINDOWS || size > MAX_WINDOW_BYTES) {
        refuse(decoder, "more than %d shared or local variables, or one of over %d bytes", MAX_WINDOWS - 1,
               MAX_WINDOW_BYTES);
        return 0;
    }
    struct window window = {.name = name, .size = size};
    g_array_append_val(windows, window);
    return windows->len - 1;
}

static uint32_t window_of(struct decoder *decoder, const struct ptx_variable *variable)
{
    /* All extern shared arrays start at the same byte. */
    bool is_dynamic = variable->space == SPACE_SHARED && variable->size == 0;
    const void *key = is_dynamic ? NULL : variable;
    uint32_t window = GPOINTER_TO_UINT(g_hash_table_lookup(decoder->windows, key));
    if (!window) {
        window = add_window(decoder, variable->space, variable->name, variable->size);
        g_hash_table_insert(decoder->windows, (void *)key, GUINT_TO_POINTER(window));
        if (is_dynamic && window)
            g_array_index(decoder->program->shared_windows, struct window, window).is_dynamic = true;
    }
    return window;
}

slot_index locate(struct decoder *decoder, const struct ptx_variable *variable, uint64_t *offset)
{
    *offset = 0;
    if (variable->space == SPACE_REG)
        return register_slot(decoder, variable);
    if (variable->space == SPACE_SHARED)
        return address_literal(decoder, window_address(window_of(decoder, variable)));
    if (variable->space == SPACE_LOCAL) {
        *offset = window_address(window_of(decoder, variable));
        return SLOT_FRAME | PRESET_BIT;
    }
    if (variable->space != SPACE_PARAM) {
        if (variable->is_extern)
            refuse(decoder, "the variable %s, which is defined in another file", variable->name);
        return address_literal(decoder, symbol_address(decoder->module, variable->name));
    }

    const struct binding *binding = g_hash_table_lookup(decoder->bindings, variable);
    if (!binding || binding->place == IN_REGISTER) {
        refuse(decoder, "this use of %s", variable->name);
        return literal(decoder, 0);
    }
    if (binding->place == IN_KERNEL_PARAMETERS)
        return literal(decoder, region_address(ZONE_PARAMETERS) + binding->at);
    *offset = window_address(binding->at) + ((uint64_t)(binding->place == IN_CALLEE_FRAME) << DEPTH_SHIFT);
    return SLOT_FRAME | PRESET_BIT;
}

/* Time passes only as a thread looks at it, so that every run sees the same, and waits for it end. */
static slot_index read_clock(struct decoder *decoder, unsigned bits)
{
    enum { TICKS = 1000 };
    decoder->reads_clock = true;
    slot_index clock = SLOT_CLOCK | PRESET_BIT;
    emit_move(decoder, clock, emit_integer(decoder, INTEGER_ADD, U64, SLOTS(clock, literal(decoder, TICKS))));
    return emit_part(decoder, clock, 0, bits);
}

/* CUDA keeps this much of a block's shared memory for itself, and cooperative groups use it. */
static slot_index read_reserved_shared(struct decoder *decoder)
{
    enum { RESERVED_BYTES = 1024 };
    if (!decoder->reserved_shared)
        decoder->reserved_shared =
            add_window(decoder, SPACE_SHARED, "memory that CUDA reserves", RESERVED_BYTES);
    return address_literal(decoder, window_address(decoder->reserved_shared));
}

static void refuse_name(struct decoder *decoder, const char *name)
{
    if (g_str_has_prefix(name, "%envreg"))
        refuse(decoder, "grid-wide synchronisation");
    else if (name[0] == '%' && strstr(name, "cluster"))
        refuse(decoder, "thread block clusters");
    else
        refuse(decoder, name[0] == '%' ? "the special register %s" : "the unknown name %s", name);
}

static slot_index read_name(struct decoder *decoder, const char *name)
{
#define AS_NAME(id, name) name,
    static const char *const specials[] = {SPECIAL_REGISTERS(AS_NAME)};
    for (int which = 0; which < SPECIAL_REGISTER_COUNT; which++)
        if (strcmp(name, specials[which]) == 0)
            return special(decoder, (enum special_register)which);
    static const struct {
        const char *name;
        uint64_t value;
    } constants[] = {{"%smid", 0}, {"%nsmid", 1}, {"%nwarpid", 64}, {"%clock_hi", 0}, {"%globaltimer_hi", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (strcmp(name, constants[i].name) == 0)
            return literal(decoder, constants[i].value);
    if (g_str_has_prefix(name, "%clock") || g_str_has_prefix(name, "%globaltimer"))
        return read_clock(decoder, g_str_has_suffix(name, "64") || g_str_has_suffix(name, "timer") ? 64 : 32);
    if (strcmp(name, "%reserved_smem_offset_1") == 0)
        return read_reserved_shared(decoder);
    /* this_grid() reads these, which only its sync() needs. The optimised build shows whether that is used.
     */
    if (decoder->options.is_lenient && g_str_has_prefix(name, "%envreg"))
        return literal(decoder, 0);
    uint64_t address = symbol_address(decoder->module, name);
    if (!address)
        refuse_name(decoder, name);
    return literal(decoder, address);
}

slot_index read_value(struct decoder *decoder, const struct ptx_operand *operand, struct scalar_type type)
{
    if (operand->kind == OPERAND_LIST || operand->kind == OPERAND_LABEL || operand->selector) {
        refuse(decoder, "an operand of this form");
        return literal(decoder, 0);
    }
    if (operand->negated && type.bits != 1)
        refuse(decoder, "a negated operand");
    if (operand->kind == OPERAND_NAME && operand->value)
        refuse(decoder, "an offset from %s", operand->name);
    if (operand->kind == OPERAND_NAME)
        return read_name(decoder, operand->name);
    if (operand->kind != OPERAND_VARIABLE)
        return literal(decoder, ptx_literal_bits(operand, type));

    uint64_t offset = 0;
    slot_index value = locate(decoder, operand->variable, &offset);
    if (offset + operand->value)
        value =
            emit_integer(decoder, INTEGER_ADD, U64, SLOTS(value, literal(decoder, offset + operand->value)));
    /* A number that is added to a register wraps around with it. */
    if (operand->variable->space == SPACE_REG && (operand->variable->type.bits > type.bits || operand->value))
        value = emit_integer(decoder, INTEGER_CONVERT, bit_type(type.bits), SLOTS(value));
    return operand->negated ? emit_not(decoder, value) : value;
}

slot_index read_operand(struct decoder *decoder, size_t index, struct scalar_type type)
{
    return read_value(decoder, operand_at(decoder, index), type);
}

void write_value(struct decoder *decoder, const struct ptx_operand *operand, slot_index value,
                 struct scalar_type type)
{
    if (operand->kind == OPERAND_NAME && strcmp(operand->name, "_") == 0)
        return;
    if (operand->kind != OPERAND_VARIABLE || operand->variable->space != SPACE_REG || operand->selector) {
        refuse(decoder, "a result that is not a register");
        return;
    }
    if (type.kind == SCALAR_SIGNED && operand->variable->type.bits > type.bits)
        value = emit_convert(decoder, INTEGER_CONVERT, type, bit_type(operand->variable->type.bits),
                             SLOTS(value));
    emit_move(decoder, register_slot(decoder, operand->variable), value);
}

void write_result(struct decoder *decoder, slot_index value, struct scalar_type type)
{
    write_value(decoder, operand_at(decoder, 0), value, type);
}

void write_pair(struct decoder *decoder, slot_index first, struct scalar_type type, slot_index second)
{
    const struct ptx_operand *result = operand_at(decoder, 0);
    bool is_pair = result->kind == OPERAND_LIST && result->count == 2;
    write_value(decoder, is_pair ? &result->elements[0] : result, first, type);
    if (is_pair)
        write_value(decoder, &result->elements[1], second, PREDICATE);
}

struct instruction *emit(struct decoder *decoder, enum opcode code, const slot_index *operands)
{
    struct instruction instruction = {.code = code,
                                      .result = NO_SLOT,
                                      .opcode = decoder->statement ? decoder->statement->opcode : "",
                                      .location = decoder->location};
    for (; operands && *operands != NO_SLOT; operands++)
        instruction.operands[instruction.operand_count++] = *operands;
    GArray *list = decoder->routine->instructions;
    g_array_append_val(list, instruction);
    return &g_array_index(list, struct instruction, list->len - 1);
}

slot_index give_result(struct decoder *decoder, struct instruction *instruction, struct scalar_type type)
{
    instruction->result_type = type;
    return instruction->result = new_register(decoder);
}

slot_index emit_convert(struct decoder *decoder, enum integer_opcode code, struct scalar_type from,
                        struct scalar_type to, const slot_index *operands)
{
    struct instruction *instruction = emit(decoder, OP_INTEGER, operands);
    instruction->integer = code;
    instruction->type = from;
    return give_result(decoder, instruction, to);
}

slot_index emit_integer(struct decoder *decoder, enum integer_opcode code, struct scalar_type type,
                        const slot_index *operands)
{
    return emit_convert(decoder, code, type, type, operands);
}

slot_index emit_float(struct decoder *decoder, struct float_op op, const slot_index *operands)
{
    struct instruction *instruction = emit(decoder, OP_FLOAT, operands);
    instruction->real = op;
    instruction->type = op.source;
    return give_result(decoder, instruction, op.result);
}

slot_index widen(struct decoder *decoder, slot_index value, struct scalar_type type)
{
    return emit_convert(decoder, INTEGER_CONVERT, type, S64, SLOTS(value));
}

slot_index emit_not(struct decoder *decoder, slot_index predicate)
{
    return emit_integer(decoder, INTEGER_XOR, PREDICATE, SLOTS(predicate, literal(decoder, 1)));
}

slot_index emit_part(struct decoder *decoder, slot_index whole, unsigned index, unsigned bits)
{
    return emit_convert(decoder, INTEGER_SHIFT_RIGHT, U64, bit_type(bits),
                        SLOTS(whole, literal(decoder, (uint64_t)index * bits)));
}

slot_index emit_pack(struct decoder *decoder, slot_index low, slot_index high, unsigned bits)
{
    return emit_convert(decoder, INTEGER_PACK, bit_type(bits), bit_type(2 * bits), SLOTS(low, high));
}

void emit_move(struct decoder *decoder, slot_index to, slot_index from)
{
    struct instruction *move = emit(decoder, OP_INTEGER, SLOTS(from));
    move->integer = INTEGER_MOVE;
    move->type = move->result_type = U64;
    move->result = to;
}

slot_index emit_load(struct decoder *decoder, slot_index address, struct access access)
{
    struct instruction *load = emit(decoder, OP_LOAD, SLOTS(address));
    load->access = access;
    return give_result(decoder, load, bit_type(8 * access.size));
}

uint32_t emit_skip(struct decoder *decoder, slot_index predicate, bool negated)
{
    emit(decoder, OP_BRANCH, SLOTS(predicate))->negated = negated;
    return decoder->routine->instructions->len - 1;
}

void land(struct decoder *decoder, uint32_t skip)
{
    GArray *list = decoder->routine->instructions;
    g_array_index(list, struct instruction, skip).target = list->len;
}
