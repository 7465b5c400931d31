/* A statement's operands as slots: registers, literals, special registers and the addresses of variables. */
#include "decode/address.h"
#include "decode/decoder.h"

#include <string.h>

const struct ptx_operand *operand_at(struct decoder *decoder, size_t index)
{
    static const struct ptx_operand missing = {.kind = OPERAND_INTEGER};
    if (index < decoder->statement->operand_count)
        return &decoder->statement->operands[index];
    refuse(decoder, "so few operands");
    return &missing;
}

static slot_index address_literal(struct decoder *decoder, uint64_t address)
{
    return preset_slot(decoder,
                       (struct preset){.kind = PRESET_LITERAL, .value = address, .is_address = true});
}

/* The table holds each slot plus one, since it gives 0 for a register that it has not seen. */
static slot_index register_slot(struct decoder *decoder, const struct ptx_variable *variable)
{
    slot_index number = GPOINTER_TO_UINT(g_hash_table_lookup(decoder->registers, variable));
    bool is_vector = variable->size * 8 > MAX(variable->type.bits, 8);
    if (is_vector || variable->size > 8)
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

/* A shared or local variable gets its window when it is first named. */
static uint32_t window_of(struct decoder *decoder, const struct ptx_variable *variable)
{
    /* All extern shared arrays start at the same byte. */
    bool is_dynamic = variable->space == SPACE_SHARED && variable->size == 0;
    const void *key = is_dynamic ? NULL : variable;
    uint32_t window = GPOINTER_TO_UINT(g_hash_table_lookup(decoder->windows, key));
    if (!window) {
        window = add_window(decoder, variable->space, variable->name, variable->size);
        g_hash_table_insert(decoder->windows, (void *)key, GUINT_TO_POINTER(window));
        if (variable->space == SPACE_SHARED && window) {
            struct window *shared = &g_array_index(decoder->program->shared_windows, struct window, window);
            shared->is_dynamic = is_dynamic;
            shared->align = (unsigned)variable->align;
        }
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
        return address_literal(
            decoder, symbol_address(decoder->module, decoder->options.variable_addresses, variable->name));
    }

    const struct binding *binding = g_hash_table_lookup(decoder->bindings, variable);
    if (!binding || binding->place == IN_REGISTER) {
        refuse(decoder, "this use of %s", variable->name);
        return literal(decoder, 0);
    }
    if (binding->place == IN_KERNEL_PARAMETERS)
        return literal(decoder, PARAMETERS_ADDRESS + binding->at);
    uint64_t frames_down = binding->place == IN_CALLEE_FRAME ? 1 : 0;
    *offset = window_address(binding->at) + (frames_down << DEPTH_SHIFT);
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

const char RESERVED_SHARED_NAME[] = "memory that CUDA reserves";

/* CUDA keeps this much of a block's shared memory for itself, and cooperative groups use it. */
static slot_index read_reserved_shared(struct decoder *decoder)
{
    enum { RESERVED_BYTES = 1024 };
    if (!decoder->reserved_shared)
        decoder->reserved_shared = add_window(decoder, SPACE_SHARED, RESERVED_SHARED_NAME, RESERVED_BYTES);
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

/* Their values tell the time, or where the GPU has chosen to run a thread. */
static bool is_hardware_state(const char *name)
{
    static const char *const prefixes[] = {"%clock", "%globaltimer", "%smid",
                                           "%nsmid", "%warpid",      "%nwarpid"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

/* A name that is no variable: a special register, or a function whose address is taken. */
static slot_index read_name(struct decoder *decoder, const char *name)
{
    if (is_hardware_state(name))
        decoder->program->hardware_register = g_intern_string(name);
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
    if (g_str_has_prefix(name, "%clock") || g_str_has_prefix(name, "%globaltimer")) {
        bool is_wide = g_str_equal(name, "%clock64") || g_str_equal(name, "%globaltimer");
        return read_clock(decoder, is_wide ? 64 : 32);
    }
    if (strcmp(name, "%reserved_smem_offset_1") == 0)
        return read_reserved_shared(decoder);
    /* this_grid() reads these, which only its sync() needs. The optimised build shows whether that is used.
     */
    if (decoder->options.is_lenient && g_str_has_prefix(name, "%envreg"))
        return literal(decoder, 0);
    uint64_t address = symbol_address(decoder->module, decoder->options.variable_addresses, name);
    if (!address)
        refuse_name(decoder, name);
    return literal(decoder, address);
}

/* ptxas computes the index in 32 bits without a sign, whatever the register's type. */
slot_index add_subscript(struct decoder *decoder, const struct ptx_operand *operand, slot_index address)
{
    if (!operand->index)
        return address;
    if (operand->variable->space == SPACE_REG)
        refuse(decoder, "an index into the register %s", operand->variable->name);
    slot_index index =
        emit_integer(decoder, INTEGER_ADD, U32,
                     SLOTS(register_slot(decoder, operand->index), literal(decoder, operand->index_offset)));
    slot_index element_size = literal(decoder, operand->variable->type.bits / 8);
    return emit_integer(decoder, INTEGER_MAD, U64, SLOTS(index, element_size, address));
}

/* The value of a register, or the address of any other variable; then plus the operand's offset. */
static slot_index read_variable(struct decoder *decoder, const struct ptx_operand *operand,
                                struct scalar_type type)
{
    uint64_t offset = 0;
    slot_index value = add_subscript(decoder, operand, locate(decoder, operand->variable, &offset));
    offset += operand->value;
    if (offset)
        value = emit_integer(decoder, INTEGER_ADD, U64, SLOTS(value, literal(decoder, offset)));
    /* A number that is added to a register wraps around with it. */
    bool may_be_too_wide = operand->variable->type.bits > type.bits || operand->value;
    if (operand->variable->space == SPACE_REG && may_be_too_wide)
        value = emit_integer(decoder, INTEGER_CONVERT, bit_type(type.bits), SLOTS(value));
    return operand->negated ? emit_not(decoder, value) : value;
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
    return read_variable(decoder, operand, type);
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
