/* Barriers at which arriving and waiting are apart, and the copies that go with them. Such a barrier becomes
 * a counter in shared memory that threads add to and poll. A copy is made at once, but in the name of another
 * agent, so that the race check knows it to be pending until it is waited for. */
#include "decode/address.h"
#include "decode/decoder.h"

/* An arrival releases to the block, and a look at the counter acquires. */
static struct access shared_word(unsigned size)
{
    return (struct access){.size = size,
                           .align = size,
                           .space = SPACE_SHARED,
                           .strong = true,
                           .ordered = true,
                           .ordering = {.acquires = true, .releases = true, .block_wide = true}};
}

/* Returns the counter as it was. */
static slot_index emit_arrival(struct decoder *decoder, slot_index address, struct access access,
                               slot_index count)
{
    access.ordering.acquires = false;
    struct instruction *atomic = emit(decoder, OP_ATOMIC, SLOTS(address, count));
    atomic->atomic = ATOMIC_INTEGER;
    atomic->integer = INTEGER_ADD;
    atomic->type = bit_type(8 * access.size);
    atomic->access = access;
    return give_result(decoder, atomic, atomic->type);
}

static slot_index emit_test(struct decoder *decoder, enum integer_opcode code, slot_index a, slot_index b)
{
    return emit_convert(decoder, code, U64, PREDICATE, SLOTS(a, b));
}

/* The counter's low half counts the threads that have arrived, and its high half the rounds. */
static void arrive_for_warp(struct decoder *decoder, bool waits)
{
    if (!decoder->named_barriers)
        decoder->named_barriers =
            add_window(decoder, SPACE_SHARED, "the barriers", NAMED_BARRIERS * sizeof(uint32_t));
    struct access counter = shared_word(4);
    counter.offset = zone_start(ZONE_SHARED) + window_address(decoder->named_barriers);
    slot_index place = emit_integer(decoder, INTEGER_MUL, U32,
                                    SLOTS(read_operand(decoder, 0, U32), literal(decoder, counter.size)));
    slot_index threads = read_operand(decoder, 1, U32), warp = literal(decoder, 32);
    slot_index before = emit_arrival(decoder, place, counter, warp);
    slot_index arrived = emit_integer(decoder, INTEGER_ADD, bit_type(16), SLOTS(before, warp));
    uint32_t unless_last = emit_skip(decoder, emit_test(decoder, INTEGER_LESS, arrived, threads), false);
    emit_arrival(decoder, place, counter,
                 emit_integer(decoder, INTEGER_SUB, U32, SLOTS(literal(decoder, 1 << 16), arrived)));
    land(decoder, unless_last);
    if (!waits)
        return;
    slot_index round = emit_part(decoder, before, 1, 16);
    uint32_t again = decoder->routine->instructions->len;
    slot_index same = emit_test(decoder, INTEGER_EQUAL,
                                emit_part(decoder, emit_load(decoder, place, counter), 1, 16), round);
    emit(decoder, OP_BRANCH, SLOTS(same))->target = again;
}

/* A warp arrives as one, and counts as 32 threads however many it has left. */
void decode_named_barrier(struct decoder *decoder, bool waits)
{
    slot_index everyone = literal(decoder, UINT32_MAX);
    emit_warp_barrier(decoder, everyone);
    slot_index below =
        emit_integer(decoder, INTEGER_AND, U32,
                     SLOTS(emit_live_lanes(decoder, everyone), special(decoder, SPECIAL_LANES_BELOW)));
    uint32_t unless_first = emit_skip(decoder, below, false);
    arrive_for_warp(decoder, waits);
    land(decoder, unless_first);
    emit_warp_barrier(decoder, everyone);
}

/* An mbarrier holds, from its low end, the arrivals that its phase still awaits, those that each phase starts
 * with, the phase's parity, and the bytes that bulk copies still owe. */
enum { COUNT_BITS = 20, PARITY_SHIFT = 2 * COUNT_BITS, OWED_SHIFT = PARITY_SHIFT + 1 };
static const uint64_t ONE_AWAITED = 1, ONE_EXPECTED = UINT64_C(1) << COUNT_BITS,
                      ONE_OWED = UINT64_C(1) << OWED_SHIFT;

struct mbarrier {
    slot_index address;
    struct access access;
};

static slot_index emit_with(struct decoder *decoder, enum integer_opcode code, slot_index value,
                            uint64_t number)
{
    return emit_integer(decoder, code, U64, SLOTS(value, literal(decoder, number)));
}

static slot_index emit_parity(struct decoder *decoder, slot_index state)
{
    return emit_part(decoder, state, PARITY_SHIFT, 1);
}

static struct mbarrier read_mbarrier(struct decoder *decoder, size_t index)
{
    struct mbarrier barrier = {.access = shared_word(8)};
    barrier.access.space = take_space(decoder);
    take_one_of(decoder, "release acquire");
    if (take(decoder, "relaxed"))
        barrier.access.ordering = (struct ordering){.block_wide = true};
    take_one_of(decoder, "cta cluster");
    take(decoder, "b64");
    barrier.address = read_address(decoder, operand_at(decoder, index), &barrier.access);
    return barrier;
}

/* Returns the state as it was. The thread that leaves nothing awaited or owed begins the next phase. */
static slot_index emit_update(struct decoder *decoder, struct mbarrier barrier, slot_index change)
{
    slot_index before = emit_arrival(decoder, barrier.address, barrier.access, change);
    slot_index after = emit_integer(decoder, INTEGER_ADD, U64, SLOTS(before, change));
    uint32_t unless_complete =
        emit_skip(decoder, emit_with(decoder, INTEGER_AND, after, (ONE_EXPECTED - 1) | -ONE_OWED), false);
    slot_index next = emit_integer(decoder, INTEGER_ADD, U64,
                                   SLOTS(emit_with(decoder, INTEGER_XOR, after, UINT64_C(1) << PARITY_SHIFT),
                                         emit_part(decoder, after, 1, COUNT_BITS)));
    emit_arrival(decoder, barrier.address, barrier.access,
                 emit_integer(decoder, INTEGER_SUB, U64, SLOTS(next, after)));
    land(decoder, unless_complete);
    return before;
}

static slot_index read_times(struct decoder *decoder, size_t index, uint64_t unit)
{
    return emit_with(decoder, INTEGER_MUL, read_operand(decoder, index, U32), unit);
}

static void decode_mbarrier_arrive(struct decoder *decoder, bool drops)
{
    uint64_t arrival = -ONE_AWAITED - (drops ? ONE_EXPECTED : 0);
    take(decoder, "noComplete");
    slot_index change = literal(decoder, arrival);
    if (take(decoder, "expect_tx"))
        change = emit_with(decoder, INTEGER_ADD, read_times(decoder, 2, ONE_OWED), arrival);
    else if (decoder->statement->operand_count > 2)
        change = read_times(decoder, 2, arrival);
    write_result(decoder, emit_update(decoder, read_mbarrier(decoder, 1), change), U64);
}

static void decode_mbarrier_test(struct decoder *decoder)
{
    struct mbarrier barrier = read_mbarrier(decoder, 1);
    slot_index awaited = take(decoder, "parity") ? emit_part(decoder, read_operand(decoder, 2, U32), 0, 1)
                                                 : emit_parity(decoder, read_operand(decoder, 2, U64));
    slot_index present = emit_parity(decoder, emit_load(decoder, barrier.address, barrier.access));
    write_result(decoder, emit_test(decoder, INTEGER_NOT_EQUAL, present, awaited), PREDICATE);
}

static void decode_mbarrier(struct decoder *decoder)
{
    if (take(decoder, "arrive")) {
        decode_mbarrier_arrive(decoder, false);
    } else if (take(decoder, "arrive_drop")) {
        decode_mbarrier_arrive(decoder, true);
    } else if (take_one_of(decoder, "test_wait try_wait") >= 0) {
        decode_mbarrier_test(decoder);
    } else if (take(decoder, "init")) {
        struct mbarrier barrier = read_mbarrier(decoder, 0);
        barrier.access.ordering.releases = false;
        emit(decoder, OP_STORE, SLOTS(barrier.address, read_times(decoder, 1, ONE_AWAITED + ONE_EXPECTED)))
            ->access = barrier.access;
    } else if (take(decoder, "inval")) {
        read_mbarrier(decoder, 0);
    } else if (take(decoder, "expect_tx")) {
        emit_update(decoder, read_mbarrier(decoder, 0), read_times(decoder, 1, ONE_OWED));
    } else if (take(decoder, "complete_tx")) {
        emit_update(decoder, read_mbarrier(decoder, 0), read_times(decoder, 1, -ONE_OWED));
    }
}

/* The fourth operand is how many bytes to read, or whether to read none. Zeros fill the rest. */
static slot_index read_source_size(struct decoder *decoder, uint64_t size)
{
    const struct ptx_operand *given = decoder->statement->operand_count > 3 ? operand_at(decoder, 3) : NULL;
    bool is_policy = decoder->statement->operand_count == 4 &&
                     ptx_has_modifier(decoder->statement->opcode, "L2::cache_hint");
    if (!given || is_policy || (given->kind == OPERAND_INTEGER && given->value == size))
        return NO_SLOT;
    if (!given->variable || given->variable->type.bits > 1)
        return read_value(decoder, given, U32);
    return emit_integer(
        decoder, INTEGER_SELECT, U32,
        SLOTS(literal(decoder, 0), literal(decoder, size), read_value(decoder, given, PREDICATE)));
}

/* What lies `done` bytes into a source that may end at any byte, with zeros past its end. */
static slot_index emit_bounded_load(struct decoder *decoder, slot_index source, struct access access,
                                    unsigned done, slot_index wanted)
{
    if (access.size > 1) {
        access.size /= 2;
        slot_index low = emit_bounded_load(decoder, source, access, done, wanted);
        step_access(&access);
        return emit_pack(decoder, low, emit_bounded_load(decoder, source, access, done + access.size, wanted),
                         8 * access.size);
    }
    slot_index byte = new_register(decoder);
    emit_move(decoder, byte, literal(decoder, 0));
    uint32_t unless_wanted =
        emit_skip(decoder, emit_test(decoder, INTEGER_LESS, literal(decoder, done), wanted), true);
    emit_move(decoder, byte, emit_load(decoder, source, access));
    land(decoder, unless_wanted);
    return byte;
}

static void decode_copy(struct decoder *decoder)
{
    enum { WORD = 4 };
    uint64_t given = operand_at(decoder, 2)->value;
    if (given != 4 && given != 8 && given != 16)
        refuse(decoder, "a copy of this size");
    unsigned size = (unsigned)CLAMP(given, WORD, 16);
    slot_index wanted = read_source_size(decoder, size);
    drop_cache_hints(decoder);
    unsigned piece = wanted == NO_SLOT ? MIN(size, 2 * WORD) : WORD;
    struct access to = {.size = piece, .align = size, .vector_bytes = size, .agent = AGENT_COPY};
    to.space = take_space(decoder);
    struct access from = to;
    from.space = take_space(decoder);
    slot_index target = read_address(decoder, operand_at(decoder, 0), &to);
    slot_index source = read_address(decoder, operand_at(decoder, 1), &from);
    for (unsigned done = 0; done < size; done += piece, step_access(&to)) {
        slot_index word = wanted == NO_SLOT ? emit_load(decoder, source, from)
                                            : emit_bounded_load(decoder, source, from, done, wanted);
        emit(decoder, OP_STORE, SLOTS(target, word))->access = to;
        step_access(&from);
    }
}

static void decode_bulk_copy(struct decoder *decoder)
{
    drop_cache_hints(decoder);
    struct access to = {.size = 8, .align = 8, .space = take_space(decoder), .agent = AGENT_BULK_COPY},
                  from = to;
    from.space = take_space(decoder);
    slot_index target = read_address(decoder, operand_at(decoder, 0), &to);
    slot_index source = read_address(decoder, operand_at(decoder, 1), &from);
    slot_index size = read_operand(decoder, 2, U32), done = new_register(decoder);
    emit_move(decoder, done, literal(decoder, 0));
    uint32_t again = decoder->routine->instructions->len;
    uint32_t until_done = emit_skip(decoder, emit_test(decoder, INTEGER_LESS, done, size), true);
    slot_index word = emit_load(decoder, emit_integer(decoder, INTEGER_ADD, U64, SLOTS(source, done)), from);
    emit(decoder, OP_STORE, SLOTS(emit_integer(decoder, INTEGER_ADD, U64, SLOTS(target, done)), word))
        ->access = to;
    emit_move(decoder, done, emit_integer(decoder, INTEGER_ADD, U64, SLOTS(done, literal(decoder, to.size))));
    emit(decoder, OP_BRANCH, NULL)->target = again;
    land(decoder, until_done);
    if (take_one_of(decoder, "bulk_group mbarrier::complete_tx::bytes") < 1)
        return;
    struct mbarrier barrier = {.access = shared_word(8)};
    barrier.access.agent = AGENT_BULK_COPY;
    barrier.address = read_address(decoder, operand_at(decoder, 3), &barrier.access);
    emit_update(decoder, barrier, emit_with(decoder, INTEGER_MUL, size, -ONE_OWED));
}

/* The barrier's phase now also waits for the thread's copies so far. Those are done, so it only releases
 * them. */
static void decode_arrival_of_copies(struct decoder *decoder)
{
    struct mbarrier barrier = read_mbarrier(decoder, 0);
    barrier.access.agent = AGENT_COPY;
    take(decoder, "arrive");
    if (take(decoder, "noinc"))
        emit_update(decoder, barrier, literal(decoder, -ONE_AWAITED));
    else
        emit_arrival(decoder, barrier.address, barrier.access, literal(decoder, 0));
}

static void emit_for_copies(struct decoder *decoder, enum opcode code, enum agent agent, uint64_t pending)
{
    struct instruction *instruction = emit(decoder, code, NULL);
    instruction->access.agent = agent;
    instruction->target = (uint32_t)pending;
}

static void decode_cp(struct decoder *decoder)
{
    enum agent agent = take(decoder, "bulk") ? AGENT_BULK_COPY : AGENT_COPY;
    take(decoder, "async");
    if (take(decoder, "tensor")) {
        refuse(decoder, "copies through tensor maps");
    } else if (take(decoder, "mbarrier")) {
        decode_arrival_of_copies(decoder);
    } else if (take(decoder, "commit_group")) {
        emit_for_copies(decoder, OP_COMMIT_COPIES, agent, 0);
    } else if (take(decoder, "wait_group")) {
        take(decoder, "read");
        emit_for_copies(decoder, OP_AWAIT_COPIES, agent, operand_at(decoder, 0)->value);
    } else if (take(decoder, "wait_all")) {
        emit_for_copies(decoder, OP_COMMIT_COPIES, agent, 0);
        emit_for_copies(decoder, OP_AWAIT_COPIES, agent, 0);
    } else if (agent == AGENT_BULK_COPY) {
        decode_bulk_copy(decoder);
    } else {
        decode_copy(decoder);
    }
}

bool decode_async(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {{"mbarrier", decode_mbarrier}, {"cp", decode_cp}, {0}};
    return decode_from(decoder, table);
}
