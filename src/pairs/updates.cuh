/* A part of operations.cu: the atomic updates other than sums, in which a value and its residuals must change
 * together although they lie apart in memory. */

/* A value as memory holds it. `high` is the residual of a float that fills it. Only 64 bits with two tail
 * words have a `low` one too. */
struct cell {
    uint64_t bits;
    double low, high;
};

struct place {
    void *head;
    double *residuals;
    bool is_wide, has_low;
};

template <int slot> FOLDED cell cell_in()
{
    uint64_t bits = word_in<slot>();
    pair residuals = raw_pair_in<slot + 1>();
    return {bits, residuals.hi, residuals.lo};
}

FOLDED uint64_t head_at(place at)
{
    return at.is_wide ? *(volatile uint64_t *)at.head : *(volatile uint32_t *)at.head;
}

FOLDED cell with_residuals(place at, uint64_t bits)
{
    volatile double *residuals = at.residuals;
    return {bits, at.has_low ? residuals[0] : 0, residuals[at.has_low]};
}

FOLDED void put_residuals(place at, cell value)
{
    volatile double *residuals = at.residuals;
    if (at.has_low)
        residuals[0] = value.low;
    residuals[at.has_low] = value.high;
}

FOLDED uint64_t swap_head(place at, uint64_t expected, uint64_t bits)
{
    return at.is_wide ? atomicCAS((unsigned long long *)at.head, expected, bits)
                      : atomicCAS((unsigned *)at.head, (unsigned)expected, (unsigned)bits);
}

FOLDED bool are_same(cell a, cell b)
{
    return a.bits == b.bits && a.low == b.low && a.high == b.high;
}

/* The value that an update leaves. Code orders floats by their bits, which among those of one sign is the
 * order of their sizes; where the bits are equal, the residuals go on with that order. */
FOLDED cell updated(uint32_t kind, place at, cell old, cell operand, cell expected)
{
    if (kind == UPDATE_SWAP)
        return old.bits == expected.bits && !are_same(operand, expected) ? operand : old;
    uint64_t sign = UINT64_C(1) << (at.is_wide ? 63 : 31), flip = kind <= UPDATE_MAX_SIGNED ? sign : 0;
    bool is_larger = operand.bits == old.bits ? (operand.high > old.high) != bool(old.bits & sign)
                                              : (operand.bits ^ flip) > (old.bits ^ flip);
    return is_larger == (kind == UPDATE_MAX_SIGNED || kind == UPDATE_MAX_UNSIGNED) ? operand : old;
}

/* A head and its residuals change together under a lock. Most threads of a reduction change nothing, and they
 * only read: a lock that is seen free, after the head, shows that the residuals are no older than that head.
 * Whoever takes the lock gives it back in the same round of the loop, so no thread waits for one that waits.
 */
FOLDED cell update_under_lock(uint32_t kind, place at, cell operand, cell expected)
{
    uint64_t key = (uint64_t)at.head / 4 + (__isShared(at.head) ? 61 * (blockIdx.x + 97 * blockIdx.y) : 0);
    uint32_t *lock = &((pair_status *)PAIR_STATUS_ADDRESS)->locks[key % PAIR_LOCKS];
    cell old = {0, 0, 0};
    for (bool is_done = false; !is_done;) {
        uint64_t bits = head_at(at);
        __threadfence();
        bool is_free = *(volatile uint32_t *)lock == 0;
        __threadfence();
        old = with_residuals(at, bits);
        cell next = updated(kind, at, old, operand, expected);
        bool loses_by_head = next.bits == bits && operand.bits != bits;
        is_done = loses_by_head || (is_free && are_same(next, old));
        if (!is_done && is_free && atomicCAS(lock, 0, 1) == 0) {
            __threadfence();
            old = with_residuals(at, head_at(at));
            next = updated(kind, at, old, operand, expected);
            is_done = swap_head(at, old.bits, next.bits) == old.bits;
            if (is_done)
                put_residuals(at, next);
            __threadfence();
            atomicExch(lock, 0);
        }
    }
    return old;
}

/* A swap that adds a term needs no lock. Whatever residual it expected, the heads and the residuals together
 * change by exactly that term. */
FOLDED cell swap_sum(place at, cell operand, cell expected)
{
    uint64_t bits = swap_head(at, expected.bits, operand.bits);
    cell old = with_residuals(at, bits);
    if (bits == expected.bits && at.has_low)
        atomicAdd(&at.residuals[0], operand.low - expected.low);
    if (bits == expected.bits)
        atomicAdd(&at.residuals[at.has_low], operand.high - expected.high);
    return old;
}

/* The residuals go first, for a thread that waits for the head. */
FOLDED cell exchange(place at, cell operand)
{
    cell old = with_residuals(at, 0);
    put_residuals(at, operand);
    __threadfence();
    old.bits = at.is_wide ? atomicExch((unsigned long long *)at.head, operand.bits)
                          : atomicExch((unsigned *)at.head, (unsigned)operand.bits);
    return old;
}

/* The operands are an enum pair_update, a place by generic addresses, the new cell and the expected one. */
OPERATION(update)
{
    uint32_t kind = half_in<0>();
    place at;
    at.head = (void *)word_in<1>();
    at.residuals = (double *)word_in<2>();
    at.is_wide = half_in<3>();
    at.has_low = half_in<4>();
    cell operand = cell_in<5>(), expected = cell_in<8>(), old;
    if (kind == UPDATE_EXCHANGE)
        old = exchange(at, operand);
    else if (kind == UPDATE_SWAP_OF_SUM)
        old = swap_sum(at, operand, expected);
    else
        old = update_under_lock(kind, at, operand, expected);
    word_out<0>(old.bits);
    word_out<1>(f64_bits(old.low));
    word_out<2>(f64_bits(old.high));
}
