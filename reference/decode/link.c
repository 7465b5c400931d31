/* Joins the routines into one list of instructions over one register file. Callees come first, because
 * the executor runs the lanes that are furthest behind, and so they return before the others go on. */
#include "decode/address.h"
#include "decode/decoder.h"

static const slot_index FRAME = SLOT_FRAME | PRESET_BIT, SCRATCH = SLOT_SCRATCH | PRESET_BIT;

/* Marks a branch target that is still the number of a routine. */
#define ROUTINE_BIT UINT32_C(0x80000000)

struct linker {
    struct decoder *decoder;
    uint32_t return_window, spill_window; /* spills only where functions recur */
};

/* The frames that a call to routine `number` needs; MAX_CALL_DEPTH if it can recur. */
static size_t call_depth(const GPtrArray *routines, guint number, size_t *known)
{
    if (known[number])
        return known[number];
    known[number] = MAX_CALL_DEPTH;
    size_t depth = 1;
    FOR_EACH_INSTRUCTION(instruction, ((const struct routine *)routines->pdata[number])->instructions) {
        size_t through =
            instruction->code == OP_CALL ? 1 + call_depth(routines, instruction->target, known) : 0;
        depth = MAX(depth, through);
    }
    return known[number] = MIN(depth, MAX_CALL_DEPTH);
}

static struct access frame_word(uint32_t window, size_t index)
{
    return (struct access){.offset = zone_start(ZONE_LOCAL) + window_address(window) + 8 * index,
                           .size = 8,
                           .align = 8,
                           .space = SPACE_LOCAL};
}

static void retarget_last(struct decoder *decoder, slot_index result)
{
    GArray *list = decoder->routine->instructions;
    g_array_index(list, struct instruction, list->len - 1).result = result;
}

static void step_frame(struct decoder *decoder, enum integer_opcode code)
{
    emit_integer(decoder, code, U64, SLOTS(FRAME, literal(decoder, UINT64_C(1) << DEPTH_SHIFT)));
    retarget_last(decoder, FRAME);
}

/* The callee's own calls put their arguments one frame deeper still. */
static void check_depth(struct decoder *decoder)
{
    emit_integer_relation(decoder, RELATION_LESS, U64, FRAME,
                          literal(decoder, (uint64_t)(MAX_CALL_DEPTH - 2) << DEPTH_SHIFT));
    retarget_last(decoder, SCRATCH);
    uint32_t skip = emit_skip(decoder, SCRATCH, false);
    emit(decoder, OP_TRAP, NULL)->target = TRAP_TOO_DEEP;
    land(decoder, skip);
}

static void link_call(const struct linker *linker, uint32_t callee, slot_index first_slot, slot_index slots)
{
    struct decoder *decoder = linker->decoder;
    if (linker->spill_window)
        check_depth(decoder);
    for (slot_index i = 0; linker->spill_window && i < slots; i++)
        emit(decoder, OP_STORE, SLOTS(FRAME, first_slot + i))->access = frame_word(linker->spill_window, i);
    step_frame(decoder, INTEGER_ADD);
    slot_index resume = literal(decoder, decoder->routine->instructions->len + 2);
    emit(decoder, OP_STORE, SLOTS(FRAME, resume))->access = frame_word(linker->return_window, 0);
    emit(decoder, OP_BRANCH, NULL)->target = callee | ROUTINE_BIT;
    step_frame(decoder, INTEGER_SUB);
    for (slot_index i = 0; linker->spill_window && i < slots; i++) {
        emit_load(decoder, FRAME, frame_word(linker->spill_window, i));
        retarget_last(decoder, first_slot + i);
    }
}

static void link_routine(const struct linker *linker, const struct routine *routine, slot_index first_slot)
{
    struct decoder *decoder = linker->decoder;
    GArray *linked = decoder->routine->instructions;
    g_autofree uint32_t *moved_to = g_new(uint32_t, routine->instructions->len);
    for (guint at = 0; at < routine->instructions->len; at++) {
        struct instruction instruction = g_array_index(routine->instructions, struct instruction, at);
        moved_to[at] = linked->len;
        decoder->location = instruction.location;
        if (instruction.code == OP_CALL) {
            link_call(linker, instruction.target, first_slot, routine->register_count);
        } else if (instruction.code == OP_RETURN) {
            emit_load(decoder, FRAME, frame_word(linker->return_window, 0));
            retarget_last(decoder, SCRATCH);
            emit(decoder, OP_RETURN, SLOTS(SCRATCH));
        } else {
            instruction.result += is_register(instruction.result) ? first_slot : 0;
            for (unsigned k = 0; k < instruction.operand_count; k++)
                instruction.operands[k] += is_register(instruction.operands[k]) ? first_slot : 0;
            g_array_append_val(linked, instruction);
        }
    }
    for (guint at = 0; at < routine->instructions->len; at++) {
        const struct instruction *old = &g_array_index(routine->instructions, struct instruction, at);
        struct instruction *moved = &g_array_index(linked, struct instruction, moved_to[at]);
        if (old->code == OP_BRANCH)
            moved->target = moved_to[old->target];
        else if (is_register(old->result))
            moved->result_lives_until = moved_to[old->result_lives_until];
    }
}

/* What a GPU has ready before the kernel's first instruction. */
static void link_start(struct decoder *decoder)
{
    if (decoder->reads_clock)
        emit_move(decoder, SLOT_CLOCK | PRESET_BIT, literal(decoder, 0));
    if (!decoder->named_barriers)
        return;
    for (uint64_t i = 0; i < NAMED_BARRIERS; i++)
        emit(decoder, OP_STORE,
             SLOTS(literal(decoder, window_address(decoder->named_barriers)), literal(decoder, 0)))
            ->access = (struct access){.offset = zone_start(ZONE_SHARED) + 4 * i,
                                       .size = 4,
                                       .align = 4,
                                       .space = SPACE_SHARED,
                                       .strong = true};
    emit(decoder, OP_BARRIER, NULL);
}

static slot_index final_slot(const struct program *program, slot_index slot)
{
    if (slot == NO_SLOT)
        return slot;
    return is_register(slot) ? slot + program->presets->len : slot & ~PRESET_BIT;
}

void link_routines(struct decoder *decoder)
{
    struct program *program = decoder->program;
    const GPtrArray *routines = decoder->routines;
    g_autofree size_t *depths = g_new0(size_t, routines->len);
    program->call_depth = call_depth(routines, 0, depths);
    size_t most_slots = 0;
    for (guint i = 0; i < routines->len; i++)
        most_slots = MAX(most_slots, ((const struct routine *)routines->pdata[i])->register_count);
    struct linker linker = {decoder,
                            routines->len > 1 ? add_window(decoder, SPACE_LOCAL, "the call stack", 8) : 0,
                            program->call_depth == MAX_CALL_DEPTH
                                ? add_window(decoder, SPACE_LOCAL, "the call stack", 8 * most_slots)
                                : 0};

    struct routine whole = {.instructions = program->instructions};
    decoder->routine = &whole;
    decoder->statement = NULL;
    g_autofree uint32_t *entries = g_new0(uint32_t, routines->len);
    slot_index slots = 0;
    for (guint i = routines->len; i-- > 0;) {
        const struct routine *routine = routines->pdata[i];
        entries[i] = program->instructions->len;
        if (i == 0)
            link_start(decoder);
        link_routine(&linker, routine, slots);
        slots += routine->register_count;
    }
    decoder->routine = NULL;

    program->entry = entries[0];
    program->slot_count = program->presets->len + slots;
    FOR_EACH_INSTRUCTION(instruction, program->instructions) {
        instruction->result = final_slot(program, instruction->result);
        for (unsigned k = 0; k < instruction->operand_count; k++)
            instruction->operands[k] = final_slot(program, instruction->operands[k]);
        if (instruction->code == OP_BRANCH && (instruction->target & ROUTINE_BIT))
            instruction->target = entries[instruction->target & ~ROUTINE_BIT];
    }
}
