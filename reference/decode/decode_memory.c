/* Loads, stores, atomics and fences. A vector access becomes one access an element. */
#include "decode/address.h"
#include "decode/decoder.h"

struct memory_statement {
    struct access access;
    struct scalar_type type;
    unsigned count, parts;
};

void drop_cache_hints(struct decoder *decoder)
{
    while (take_one_of(decoder, "nc ca cg cs lu wb wt weak") >= 0)
        ;
    for (size_t i = 0; i < MAX_MODIFIERS; i++) {
        const char *modifier = decoder->modifiers[i];
        if (modifier && (g_str_has_prefix(modifier, "L1::") || g_str_has_prefix(modifier, "L2::")))
            decoder->modifiers[i] = NULL;
    }
}

static bool take_block_scope(struct decoder *decoder)
{
    return take_one_of(decoder, "cta cluster gl gpu sys") == 0;
}

static struct memory_statement take_memory_modifiers(struct decoder *decoder)
{
    struct access access = {.is_noncoherent = take(decoder, "nc") || is_mnemonic(decoder, "ldu")};
    /* Older code reads and writes past the L1 cache for the same ends as it uses volatile. */
    access.is_volatile = take_one_of(decoder, "volatile cv cg") >= 0 && !access.is_noncoherent;
    drop_cache_hints(decoder);
    enum { RELAXED, ACQUIRE, RELEASE, ACQ_REL };
    int order = take_one_of(decoder, "relaxed acquire release acq_rel");
    access.strong = access.ordered = order >= RELAXED;
    access.ordering = (struct ordering){.acquires = order == ACQUIRE || order == ACQ_REL,
                                        .releases = order == RELEASE || order == ACQ_REL,
                                        .block_wide = take_block_scope(decoder)};
    access.space = take_space(decoder);

    struct memory_statement statement = {.count = 1U << (take_one_of(decoder, "v2 v4 v8") + 1), .parts = 1};
    statement.type = take_type(decoder, &statement.parts);
    access.size = MAX(statement.type.bits / 8, 1);
    access.align = access.size * statement.count * statement.parts;
    access.vector_bytes = statement.count > 1 ? access.align : 0;
    statement.access = access;
    return statement;
}

static const struct binding *binding_of(const struct decoder *decoder, const struct ptx_operand *address)
{
    return address->variable ? g_hash_table_lookup(decoder->bindings, address->variable) : NULL;
}

slot_index read_address(struct decoder *decoder, const struct ptx_operand *address, struct access *access)
{
    if (address->kind != OPERAND_VARIABLE)
        return read_value(decoder, address, U64);
    slot_index base = add_subscript(decoder, address, locate(decoder, address->variable, &access->offset));
    const struct binding *binding = binding_of(decoder, address);
    if (address->variable->space != SPACE_REG)
        access->space = address->variable->space;
    if (binding && binding->place != IN_KERNEL_PARAMETERS)
        access->space = SPACE_LOCAL;
    access->offset += depot_offset(decoder, address->variable, address->value);
    if (access->space == SPACE_SHARED)
        access->offset += zone_start(ZONE_SHARED);
    else if (access->space == SPACE_LOCAL)
        access->offset += zone_start(ZONE_LOCAL);
    return base;
}

static const struct ptx_operand *element_of(struct decoder *decoder, size_t index, unsigned element)
{
    const struct ptx_operand *operand = operand_at(decoder, index);
    return operand->kind == OPERAND_LIST && element < operand->count ? &operand->elements[element] : operand;
}

void step_access(struct access *access)
{
    access->offset += access->size;
    access->align = access->size;
}

static void decode_load(struct decoder *decoder)
{
    struct memory_statement load = take_memory_modifiers(decoder);
    const struct ptx_operand *address = operand_at(decoder, 1);
    const struct binding *binding = binding_of(decoder, address);
    if (binding && binding->place == IN_REGISTER) {
        write_result(decoder, (slot_index)binding->at, load.type);
        return;
    }

    bool is_preset = binding && binding->place == IN_KERNEL_PARAMETERS && !address->index &&
                     address->value <= address->variable->size &&
                     load.access.align <= address->variable->size - address->value;
    slot_index base = is_preset ? NO_SLOT : read_address(decoder, address, &load.access), values[8] = {0};
    for (unsigned i = 0; i < load.count; i++, step_access(&load.access))
        values[i] = is_preset ? preset_slot(decoder, (struct preset){.kind = PRESET_PARAMETER,
                                                                     .value = binding->at + address->value +
                                                                              load.access.offset,
                                                                     .size = load.access.size})
                              : emit_load(decoder, base, load.access);
    for (unsigned i = 0; i < load.count; i++)
        write_value(decoder, element_of(decoder, 0, i), values[i], load.type);
}

static void decode_store(struct decoder *decoder)
{
    struct memory_statement store = take_memory_modifiers(decoder);
    const struct binding *binding = binding_of(decoder, operand_at(decoder, 0));
    if (binding && binding->place == IN_REGISTER) {
        emit_move(decoder, (slot_index)binding->at, read_operand(decoder, 1, store.type));
        return;
    }
    slot_index base = read_address(decoder, operand_at(decoder, 0), &store.access);
    for (unsigned i = 0; i < store.count; i++, step_access(&store.access)) {
        const struct ptx_operand *value = element_of(decoder, 1, i);
        if (value->kind != OPERAND_NAME || value->name[0] != '_' || value->name[1])
            emit(decoder, OP_STORE, SLOTS(base, read_value(decoder, value, store.type)))->access =
                store.access;
    }
}

static struct instruction take_atomic_operation(struct decoder *decoder, struct scalar_type type)
{
    static const enum integer_opcode integers[] = {INTEGER_ADD, INTEGER_MIN, INTEGER_MAX,
                                                   INTEGER_AND, INTEGER_OR,  INTEGER_XOR};
    static const enum float_opcode floats[] = {FLOAT_ADD, FLOAT_MIN, FLOAT_MAX};
    take(decoder, "noftz");
    int special_form = take_one_of(decoder, "inc dec exch cas");
    if (special_form >= 0)
        return (struct instruction){.atomic = (enum atomic_opcode)(ATOMIC_INCREMENT + special_form)};
    int operation = take_one_of(decoder, is_float(type) ? "add min max" : "add min max and or xor");
    if (operation < 0)
        refuse(decoder, "this operation");
    operation = MAX(operation, 0);
    if (is_float(type))
        return (struct instruction){.atomic = ATOMIC_FLOAT,
                                    .real = {.code = floats[operation], .result = type, .source = type}};
    return (struct instruction){.atomic = ATOMIC_INTEGER, .integer = integers[operation]};
}

static void decode_atomic(struct decoder *decoder)
{
    struct memory_statement statement = take_memory_modifiers(decoder);
    struct instruction operation = take_atomic_operation(decoder, statement.type);
    size_t address = is_mnemonic(decoder, "atom");
    struct scalar_type whole = statement.parts == 1 ? statement.type : bit_type(2 * statement.type.bits);
    statement.access.strong = true;
    statement.access.ordered = statement.access.ordering.releases;
    slot_index base = read_address(decoder, operand_at(decoder, address), &statement.access);

    for (unsigned i = 0; i < statement.count; i++) {
        slot_index value = read_value(decoder, element_of(decoder, address + 1, i), whole), old[2] = {0};
        slot_index swapped =
            operation.atomic == ATOMIC_COMPARE_AND_SWAP ? read_operand(decoder, address + 2, whole) : NO_SLOT;
        for (unsigned part = 0; part < statement.parts; part++, step_access(&statement.access)) {
            slot_index operand =
                statement.parts == 1 ? value : emit_part(decoder, value, part, statement.type.bits);
            struct instruction *atomic = emit(decoder, OP_ATOMIC, SLOTS(base, operand, swapped));
            atomic->atomic = operation.atomic;
            atomic->integer = operation.integer;
            atomic->real = operation.real;
            atomic->type = statement.type;
            atomic->access = statement.access;
            old[part] = give_result(decoder, atomic, statement.type);
        }
        if (address > 0)
            write_value(decoder, element_of(decoder, 0, i),
                        statement.parts == 1 ? old[0]
                                             : emit_pack(decoder, old[0], old[1], statement.type.bits),
                        whole);
    }
}

/* These change only the timing. */
static void decode_hint(struct decoder *decoder)
{
    for (size_t i = 0; i < MAX_MODIFIERS; i++)
        decoder->modifiers[i] = NULL;
}

static void decode_fence(struct decoder *decoder)
{
    if (take_one_of(decoder, "proxy mbarrier_init") >= 0) {
        decode_hint(decoder); /* they order nothing between threads */
        return;
    }
    take_one_of(decoder, "sc acq_rel");
    emit(decoder, OP_FENCE, NULL)->access.ordering =
        (struct ordering){.acquires = !take(decoder, "release"),
                          .releases = !take(decoder, "acquire"),
                          .block_wide = take_block_scope(decoder)};
}

bool decode_memory(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"ld", decode_load},
        {"ldu", decode_load},
        {"st", decode_store},
        {"atom", decode_atomic},
        {"red", decode_atomic},
        {"membar", decode_fence},
        {"fence", decode_fence},
        {"prefetch", decode_hint},
        {"prefetchu", decode_hint},
        {"nanosleep", decode_hint},
        {"griddepcontrol", decode_hint},
        {"pmevent", decode_hint},
        {"createpolicy", decode_hint},
        {"applypriority", decode_hint},
        {0},
    };
    return decode_from(decoder, table);
}
