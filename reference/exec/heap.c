/* malloc and free in device code. Each block is a region of its own, and so is checked as an array is. */
#include "exec/batch.h"
#include "ptx/address.h"

enum {
    HEAP_BYTES = 1 << 30,
    BLOCK_OVERHEAD = 1 << 10, /* about what a region takes besides its bytes */
    QUARANTINE = 1 << 12,     /* so many freed addresses stay invalid, to catch a later use */
};

static const char LIVE[] = "a block from malloc", FREED[] = "a freed block";

static guint next_zone(struct machine *machine)
{
    if (machine->freed_zones.length > QUARANTINE)
        return GPOINTER_TO_UINT(g_queue_pop_head(&machine->freed_zones));
    g_ptr_array_add(machine->regions, g_new0(struct region, 1));
    return machine->regions->len - 1;
}

static void release(struct machine *machine, guint zone)
{
    struct region *region = machine->regions->pdata[zone];
    machine->heap_bytes -= region->size + BLOCK_OVERHEAD;
    region_clear(region);
    *region = (struct region){.name = FREED, .space = SPACE_GLOBAL, .array = -1};
    g_queue_push_tail(&machine->freed_zones, GUINT_TO_POINTER(zone));
}

static uint64_t allocate(struct batch *batch, uint64_t size)
{
    const struct running_launch *launch = batch->launch;
    struct machine *machine = launch->machine;
    if (size > HEAP_BYTES || machine->heap_bytes + size + BLOCK_OVERHEAD > HEAP_BYTES)
        return 0;
    machine->heap_bytes += size + BLOCK_OVERHEAD;
    guint zone = next_zone(machine);
    struct region *region = machine->regions->pdata[zone];
    *region = (struct region){.name = LIVE, .space = SPACE_GLOBAL, .array = -1};
    if (!region_allocate(region, size, batch->tail_words, batch->options->finds_unwritten)) {
        release(machine, zone);
        return 0;
    }
    region_forget(region, 0, size);
    if (batch->options->finds_races && batch->program->writes.anywhere)
        shadow_watch(&region->shadow, size, batch->program->writes.anywhere, launch->first_thread,
                     launch->request->in_order);
    return region_address(zone);
}

static bool deallocate(struct machine *machine, uint64_t address)
{
    guint zone = (guint)(address >> REGION_SHIFT);
    if (zone >= machine->regions->len || address != region_address(zone) ||
        ((const struct region *)machine->regions->pdata[zone])->name != LIVE)
        return false;
    release(machine, zone);
    return true;
}

void execute_heap(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *arguments = bits_of(batch, instruction->operands[0]);
    report_if_unwritten(batch, instruction, instruction->operands[0]);
    if (instruction->code == OP_MALLOC) {
        FOR_EACH_LANE(lane, batch->active)
            bits_of(batch, instruction->result)[lane] = allocate(batch, arguments[lane]);
        drop_tail(batch, instruction->result);
        set_origins(batch, instruction->result, NULL);
        return;
    }
    flush_atomics(batch, UINT32_MAX);
    FOR_EACH_LANE(lane, batch->active)
        if (arguments[lane] && !deallocate(batch->launch->machine, arguments[lane]))
            fail_at(batch, instruction, lane,
                    "freed memory that is free already, or did not come from malloc");
}
