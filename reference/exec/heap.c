/* malloc and free in device code. Each block is a region of its own, and so is checked as an array is. */
#include "decode/address.h"
#include "exec/batch.h"

enum { DEFAULT_HEAP_BYTES = 8 << 20, BLOCK_ALIGNMENT = 16 };

/* A GPU's allocator needs somewhat more than this for a block, so it may run out a little sooner. */
static uint64_t room_for(uint64_t size)
{
    return MAX((size + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT, 1) * BLOCK_ALIGNMENT;
}

static uint64_t allocate(struct batch *batch, uint64_t size)
{
    struct machine *machine = batch->launch->machine;
    struct heap *heap = &machine->heap;
    size_t asked = batch->launch->request->heap_bytes, capacity = asked ? asked : DEFAULT_HEAP_BYTES;
    if (size > capacity || heap->bytes + room_for(size) > capacity)
        return 0;
    struct region form = {
        .name = "a block from malloc",
        .space = SPACE_GLOBAL,
        .array = -1,
        .address = address_allocate(&heap->addresses, &machine->memory.live, heap->live_blocks, size),
        .size = size};
    if (!form.address || !global_memory_add(&machine->memory, form, batch->options->finds_unwritten, NULL))
        return 0;
    heap->bytes += room_for(size);
    heap->live_blocks++;
    return form.address;
}

static bool deallocate(struct machine *machine, uint64_t address)
{
    const struct interval *block = interval_starting_at(&machine->memory.live, address);
    if (!block || !is_heap_address(address))
        return false;
    machine->heap.bytes -= room_for(block->size);
    machine->heap.live_blocks--;
    global_memory_remove(&machine->memory, block->value, "a freed block");
    return true;
}

void heap_empty(struct machine *machine)
{
    while (machine->heap.live_blocks > 0)
        deallocate(machine, interval_from(&machine->memory.live, HEAP_START)->start);
}

void execute_heap(struct batch *batch, const struct instruction *instruction)
{
    const uint64_t *arguments = bits_of(batch, instruction->operands[0]);
    report_use(batch, instruction, instruction->operands[0]);
    if (instruction->code == OP_MALLOC) {
        FOR_EACH_LANE(lane, batch->active)
            bits_of(batch, instruction->result)[lane] = allocate(batch, arguments[lane]);
        drop_tail(batch, instruction->result);
        set_taints(batch, instruction->result, NULL);
        return;
    }
    flush_atomics(batch, UINT32_MAX);
    FOR_EACH_LANE(lane, batch->active)
        if (arguments[lane] && !deallocate(batch->launch->machine, arguments[lane]))
            fail_at(batch, instruction, lane,
                    "freed memory that is free already, or did not come from malloc");
}
