/* A machine's life, its allocations, and what it has to tell. */
#include "decode/address.h"
#include "exec/launch.h"

enum { HEAP_ALIGNMENT = 256 };

struct machine *machine_new(const struct machine_options *options)
{
    struct machine *machine = g_new(struct machine, 1);
    *machine = (struct machine){.options = *options,
                                .heap.addresses = {HEAP_START, HEAP_END, HEAP_ALIGNMENT, 0},
                                .programs = g_hash_table_new_full(NULL, NULL, NULL, loaded_program_free),
                                .findings = findings_new(),
                                .output = g_string_new(NULL),
                                .next_thread = 1,
                                .loop_limit = options->loop_limit};
    signals_init(&machine->signals);
    undo_init(&machine->undo);
    global_memory_init(&machine->memory, options->numbers.tail_words);
    machine->memory.has_source = options->source != NULL;
    struct region parameters = {.name = "the parameters",
                                .space = SPACE_PARAM,
                                .array = -1,
                                .address = PARAMETERS_ADDRESS,
                                .size = MAX_PARAMETER_BYTES};
    machine->parameters = global_memory_add(&machine->memory, parameters, false, NULL);
    g_assert(machine->parameters);
    return machine;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    g_hash_table_unref(machine->programs);
    global_memory_clear(&machine->memory);
    undo_clear(&machine->undo);
    findings_free(machine->findings);
    signals_clear(&machine->signals);
    for (int slot = 0; slot < RELAY_SLOTS; slot++)
        atomic_log_clear(&machine->relay_logs[slot]);
    g_string_free(machine->output, TRUE);
    g_free(machine);
}

bool machine_allocate(struct machine *machine, struct machine_allocation allocation, GError **error)
{
    uint64_t start = allocation.address, top = zone_start(ZONE_SHARED - 1);
    bool is_in_range = start > 0 && start < top && allocation.size <= top - start;
    bool meets_heap = start < HEAP_END && start + allocation.size > HEAP_START;
    if (!is_in_range || meets_heap || start % 16 != 0)
        return fail(error, "%s cannot lie at address 0x%" G_GINT64_MODIFIER "x", allocation.name, start);
    struct region form = {.name = allocation.name,
                          .space = SPACE_GLOBAL,
                          .array = allocation.number,
                          .address = start,
                          .size = allocation.size};
    return global_memory_add(&machine->memory, form, !allocation.is_zeroed, error) != NULL;
}

bool machine_release(struct machine *machine, uint64_t address, GError **error)
{
    const struct interval *found = interval_starting_at(&machine->memory.live, address);
    struct region *region = found ? found->value : NULL;
    if (!region || region->array < 0)
        return fail(error, "no allocation starts at address 0x%" G_GINT64_MODIFIER "x", address);
    global_memory_remove(&machine->memory, region, region->name);
    return true;
}

void machine_limit_loops(struct machine *machine, uint64_t loop_limit)
{
    machine->loop_limit = loop_limit;
}

void machine_abandon(struct machine *machine)
{
    machine->is_abandoned = true;
}

GArray *machine_visits(const struct machine *machine)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct machine_visit));
    for (guint i = 0; i < machine->undo.visits->len; i++) {
        const struct visit *visit = &g_array_index(machine->undo.visits, struct visit, i);
        struct machine_visit told = {visit->region->address, visit->region->size, visit->is_written};
        if (visit->region != machine->parameters)
            g_array_append_val(list, told);
    }
    return list;
}

GArray *machine_findings(const struct machine *machine)
{
    return findings_list(machine->findings);
}

void machine_take_output(struct machine *machine, GString *taken)
{
    g_string_append_len(taken, machine->output->str, (gssize)machine->output->len);
    g_string_truncate(machine->output, 0);
}

enum machine_stop machine_stop(const struct machine *machine)
{
    return machine->stop;
}

const char *machine_output(const struct machine *machine)
{
    return machine->output->str;
}

struct machine_work machine_work(const struct machine *machine)
{
    return (struct machine_work){machine->threads, machine->float_operations, machine->math_calls,
                                 machine->longest_loop, machine->precision_to_keep_terms};
}

bool machine_left_range(const struct machine *machine)
{
    return machine->left_range;
}
