/* Makes each region ready for a launch, when the launch first reaches it. */
#include "decode/address.h"
#include "exec/launch.h"

#include <string.h>

static unsigned smaller_store(unsigned a, unsigned b)
{
    return a && b ? MIN(a, b) : a | b;
}

void resolve_pointers(struct running_launch *launch)
{
    const struct program *program = launch->request->kernel->program;
    size_t words = MIN(program->parameter_bytes / 8, TRACED_PARAMETER_WORDS);
    for (size_t word = 0; word < words; word++) {
        uint64_t pointer = 0;
        memcpy(&pointer, (const uint8_t *)launch->request->parameters + 8 * word, 8);
        if (program->writes.through_parameter[word] || (program->writes.plainly_used >> word & 1))
            launch->pointees[word] = global_memory_near(&launch->machine->memory, pointer);
    }
}

/* Memory that a launch only reads, or only updates atomically, has no races. The rest is watched. */
static void watch_if_written(const struct running_launch *launch, struct region *region)
{
    const struct machine_launch *request = launch->request;
    const struct write_set *writes = &request->kernel->program->writes;
    bool is_reached_untraced = request->in_order || region->array < 0;
    unsigned granule = is_reached_untraced ? writes->anywhere : writes->untraced;
    bool is_plainly_used = is_reached_untraced || request->kernel->program->has_ordered || writes->untraced;
    for (size_t word = 0; word < TRACED_PARAMETER_WORDS; word++) {
        if (launch->pointees[word] != region)
            continue;
        granule = smaller_store(granule, writes->through_parameter[word]);
        is_plainly_used |= writes->plainly_used >> word & 1;
    }
    region->shadow.is_watched = false;
    region->shadow.has_only_atomics = granule && !is_plainly_used;
    if (granule && is_plainly_used && region->space == SPACE_GLOBAL)
        shadow_watch(&region->shadow, region->size, granule, launch->first_thread, request->in_order);
}

/* A region is made ready by the first access to it, so a launch pays only for the memory that it reaches. */
void visit_region(struct running_launch *launch, struct region *region)
{
    struct machine *machine = launch->machine;
    g_mutex_lock(&launch->lock);
    if (region->visited_in != launch->attempt) {
        if (machine->options.finds_races && region->size)
            watch_if_written(launch, region);
        if (region->size && !is_heap_address(region->address))
            undo_note_visit(&machine->undo, region);
        atomic_store_explicit(&region->visited_in, launch->attempt, memory_order_release);
    }
    g_mutex_unlock(&launch->lock);
}
