#include "exec/footprint.h"

#include "decode/address.h"
#include "exec/launch.h"

enum { WORD_BITS = 64 };

static size_t words_for(const struct region *region)
{
    return region->size / WORD_BITS + 1;
}

static _Atomic uint64_t *bits_for(struct region *region, enum machine_use use)
{
    if (!region->footprint) {
        _Atomic uint64_t *none = NULL,
                         *bits = g_malloc0_n(words_for(region) * MACHINE_USES, sizeof(uint64_t));
        if (!atomic_compare_exchange_strong(&region->footprint, &none, bits))
            g_free((void *)bits);
    }
    return region->footprint + use * words_for(region);
}

static void set_bits(_Atomic uint64_t *bits, size_t first, size_t count)
{
    for (size_t at = first, end = first + count; at < end;) {
        size_t in_word = MIN(end - at, WORD_BITS - at % WORD_BITS);
        uint64_t mask = UINT64_MAX >> (WORD_BITS - in_word) << at % WORD_BITS;
        if (mask & ~atomic_load_explicit(&bits[at / WORD_BITS], memory_order_relaxed))
            atomic_fetch_or_explicit(&bits[at / WORD_BITS], mask, memory_order_relaxed);
        at += in_word;
    }
}

static enum machine_use use_of(const struct instruction *instruction)
{
    const struct access *access = &instruction->access;
    bool is_atomic =
        access->strong || access->polls || access->acts_as_atomic || (access->is_volatile && access->ordered);
    if (instruction->code == OP_LOAD)
        return is_atomic ? USE_ATOMIC_READ : USE_READ;
    return is_atomic ? USE_ATOMIC_WRITE : USE_WRITE;
}

void footprint_add(const struct instruction *instruction, const struct span *spans, size_t count)
{
    size_t size = instruction->access.size;
    for (const struct span *span = spans; span < spans + count; span++) {
        struct region *region = span->region;
        bool is_hosts = region && (region->space == SPACE_GLOBAL || region->space == SPACE_CONST) &&
                        !is_heap_address(region->address);
        if (!is_hosts)
            continue;
        _Atomic uint64_t *bits = bits_for(region, use_of(instruction));
        if (span->stride == (ptrdiff_t)size)
            set_bits(bits, span->offset, size * span->count);
        else
            for (size_t i = 0; i < (span->stride ? span->count : 1); i++)
                set_bits(bits, span_offset(span, i), size);
    }
}

/* The first bit from `at` on that has this value, or `size` if there is none. */
static size_t find_bit(const _Atomic uint64_t *bits, size_t at, size_t size, bool value)
{
    while (at < size) {
        uint64_t word = atomic_load_explicit(&bits[at / WORD_BITS], memory_order_relaxed);
        word = (value ? word : ~word) >> at % WORD_BITS;
        if (word)
            return MIN(at + (size_t)__builtin_ctzll(word), size);
        at += WORD_BITS - at % WORD_BITS;
    }
    return size;
}

void machine_take_footprint(struct machine *machine, GArray *const ranges[MACHINE_USES])
{
    for (guint i = 0; i < machine->undo.visits->len; i++) {
        struct region *region = g_array_index(machine->undo.visits, struct visit, i).region;
        for (enum machine_use use = 0; region->footprint && use < MACHINE_USES; use++) {
            const _Atomic uint64_t *bits = bits_for(region, use);
            for (size_t end = 0, begin = 0;
                 (begin = find_bit(bits, end, region->size, true)) < region->size;) {
                end = find_bit(bits, begin, region->size, false);
                struct address_range range = {region->address + begin, region->address + end};
                g_array_append_val(ranges[use], range);
            }
        }
        g_free((void *)atomic_exchange(&region->footprint, NULL));
    }
}
