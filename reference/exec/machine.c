/* A machine's global memory: the module's variables and the arrays. */
#include "exec/batch.h"
#include "ptx/address.h"

static void region_free(void *region)
{
    region_clear(region);
    g_free(region);
}

static struct region *add_region(struct machine *machine, struct region form, size_t size, bool undefined,
                                 GError **error)
{
    struct region *region = g_memdup2(&form, sizeof form);
    g_ptr_array_add(machine->regions, region);
    if (!region_allocate(region, size, machine->options.numbers.tail_words, undefined)) {
        fail(error, "not enough memory for %s (%zu bytes) on the CPU", form.name, size);
        return NULL;
    }
    if (undefined)
        region_forget(region, 0, size);
    return region;
}

static bool add_variable(struct machine *machine, const struct ptx_variable *variable, GError **error)
{
    bool is_global = variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST;
    struct region form = {.name = variable->name, .space = variable->space, .array = -1};
    struct region *region = add_region(machine, form, is_global ? variable->size : 0, false, error);
    if (!region || !is_global)
        return region != NULL;
    if (variable->initial && variable->initial->len)
        memcpy(region->bytes, variable->initial->data, variable->initial->len);
    for (guint i = 0; variable->relocations && i < variable->relocations->len; i++) {
        const struct ptx_relocation *relocation =
            &g_array_index(variable->relocations, struct ptx_relocation, i);
        uint64_t address = symbol_address(machine->module, relocation->symbol) + (uint64_t)relocation->addend;
        memcpy(region->bytes + relocation->offset, &address, MIN(8, region->size - relocation->offset));
    }
    return true;
}

struct machine *machine_new(const struct ptx_module *module, const struct machine_options *options,
                            GError **error)
{
    struct machine *machine = g_new(struct machine, 1);
    *machine = (struct machine){.options = *options,
                                .module = module,
                                .regions = g_ptr_array_new_with_free_func(region_free),
                                .programs = g_hash_table_new_full(NULL, NULL, NULL, loaded_program_free),
                                .findings = findings_new(),
                                .output = g_string_new(NULL),
                                .next_thread = 1,
                                .loop_limit = options->loop_limit};
    signals_init(&machine->signals);
    bool good = true;
    for (int zone = 0; zone < ZONE_FIRST_VARIABLE && good; zone++) {
        struct region form = {.space = SPACE_GENERIC, .array = -1};
        if (zone == ZONE_PARAMETERS)
            form = (struct region){.name = "the parameters", .space = SPACE_PARAM, .array = -1};
        good = add_region(machine, form, zone == ZONE_PARAMETERS ? MAX_PARAMETER_BYTES : 0, false, error);
    }
    for (guint i = 0; i < module->variables->len && good; i++)
        good = add_variable(machine, module->variables->pdata[i], error);
    machine->first_array = machine->regions->len;
    if (!good)
        g_clear_pointer(&machine, machine_free);
    return machine;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    g_hash_table_unref(machine->programs);
    g_ptr_array_unref(machine->regions);
    findings_free(machine->findings);
    g_queue_clear(&machine->freed_zones);
    signals_clear(&machine->signals);
    for (int slot = 0; slot < RELAY_SLOTS; slot++)
        atomic_log_clear(&machine->relay_logs[slot]);
    g_string_free(machine->output, TRUE);
    g_free(machine);
}

static struct region *array_region(const struct machine *machine, unsigned array)
{
    return machine->regions->pdata[machine->first_array + array];
}

bool machine_add_array(struct machine *machine, const char *name, size_t size, const void *initial,
                       bool undefined, GError **error)
{
    struct region form = {
        .name = name, .space = SPACE_GLOBAL, .array = (int)(machine->regions->len - machine->first_array)};
    struct region *region = add_region(machine, form, size, undefined, error);
    if (region && initial && !undefined)
        memcpy(region->bytes, initial, size);
    return region != NULL;
}

uint64_t machine_array_address(const struct machine *machine, unsigned array)
{
    return region_address(machine->first_array + array);
}

static size_t tail_bytes(const struct region *region)
{
    return (region->size + 7) / 8 * 8 * region->tail_words;
}

static void make_exact_and_written(struct region *region)
{
    if (region->has_tails)
        memset(region->tails, 0, tail_bytes(region));
    region->has_tails = false;
    g_free(atomic_exchange(&region->unwritten, NULL));
}

void machine_copy(struct machine *machine, unsigned to, unsigned from)
{
    struct region *target = array_region(machine, to);
    const struct region *source = array_region(machine, from);
    if (target == source)
        return;
    make_exact_and_written(target);
    memcpy(target->bytes, source->bytes, source->size);
    if (source->has_tails)
        memcpy(target->tails, source->tails, tail_bytes(source));
    if (source->unwritten)
        target->unwritten = g_memdup2(source->unwritten, source->size + 1);
    target->has_tails = flag_is_set(&source->has_tails);
    target->changed = target->changed || source->changed;
}

void machine_fill(struct machine *machine, unsigned array, uint64_t bits, size_t element_size)
{
    struct region *region = array_region(machine, array);
    make_exact_and_written(region);
    for (size_t size = element_size; size < 8; size *= 2)
        bits = (bits & ((UINT64_C(1) << 8 * size) - 1)) * ((UINT64_C(1) << 8 * size) + 1);
    for (size_t offset = 0; offset < region->size; offset += 8)
        memcpy(region->bytes + offset, &bits, 8);
}

void machine_set_variable(struct machine *machine, const char *symbol, const void *bytes, size_t size)
{
    struct region *region = machine->regions->pdata[symbol_address(machine->module, symbol) >> REGION_SHIFT];
    for (size_t offset = 0; offset < MIN(size, region->size); offset++) {
        uint64_t byte = ((const uint8_t *)bytes)[offset];
        span_store(&(struct span){.region = region, .offset = offset, .count = 1}, 1,
                   (struct column){&byte, NULL});
    }
}

void machine_limit_loops(struct machine *machine, uint64_t loop_limit)
{
    machine->loop_limit = loop_limit;
}

void machine_abandon(struct machine *machine)
{
    machine->is_abandoned = true;
}

const void *machine_array_bytes(const struct machine *machine, unsigned array)
{
    return array_region(machine, array)->bytes;
}

bool machine_array_changed(const struct machine *machine, unsigned array)
{
    return array_region(machine, array)->changed;
}

bool machine_array_is_written(const struct machine *machine, unsigned array)
{
    return machine_element_written(machine, array, 0, array_region(machine, array)->size);
}

bool machine_element_written(const struct machine *machine, unsigned array, size_t index, size_t element_size)
{
    const uint8_t *unwritten = array_region(machine, array)->unwritten;
    return !unwritten || !memchr(unwritten + index * element_size, NEVER_WRITTEN, element_size);
}

double machine_residual(const struct machine *machine, unsigned array, size_t index, size_t element_size)
{
    struct region *region = array_region(machine, array);
    const struct number_system *numbers = &machine->options.numbers;
    if (!region->has_tails)
        return 0;
    uint64_t bits = 0, *tail = g_newa(uint64_t, region->tail_words);
    span_load(&(struct span){.region = region, .offset = index * element_size, .count = 1}, element_size,
              (struct column){&bits, tail});
    return numbers->residual(numbers, 8 * (unsigned)element_size, bits, tail);
}

GArray *machine_findings(const struct machine *machine)
{
    return findings_list(machine->findings);
}

const char *machine_output(const struct machine *machine)
{
    return machine->output->str;
}

struct machine_work machine_work(const struct machine *machine)
{
    return (struct machine_work){machine->next_thread - 1, machine->float_operations, machine->math_calls,
                                 machine->longest_loop};
}

bool machine_left_range(const struct machine *machine)
{
    return machine->left_range;
}
