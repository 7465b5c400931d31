/* The kernel that hashes a watched program's memory, on the executor, against the same hash in C. */
#include "injection/digest.h"
#include "base/splitmix.h"
#include "machine.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SIZE = 5000, PIECE_WORDS = 300, PIECES = 3 };

static const uint64_t MEMORY = UINT64_C(0x7f3a12000000), TABLE = UINT64_C(0x7f3a13000000);

struct piece {
    uint64_t address, size, first, end;
    struct digest digest;
};

static struct digest digest_by_kernel(const uint8_t *bytes, uint64_t offset, uint64_t size)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("src/injection/digest.ptx", &text, NULL, NULL));
    struct ptx_module *ptx = ptx_parse(text, "digest.ptx", NULL, NULL, NULL);
    struct machine_module *module = machine_module_new(ptx, 0, NULL, 0, (struct decode_options){0});
    struct machine *machine =
        machine_new(&(struct machine_options){.numbers = number_native(), .loop_limit = SIZE});
    struct piece pieces[PIECES];
    for (uint64_t i = 0; i < PIECES; i++)
        pieces[i] = (struct piece){
            MEMORY + offset, size, i * PIECE_WORDS, MIN((i + 1) * PIECE_WORDS, (size + 7) / 8), {0}};
    struct machine_launch launch = {machine_module_kernel(module, "digest_pieces", NULL),
                                    {PIECES, 1, 1},
                                    {64, 1, 1},
                                    .parameters = &TABLE};
    assert_non_null(launch.kernel);
    assert_true(
        machine_load(machine, module, NULL) &&
        machine_allocate(machine, (struct machine_allocation){MEMORY, SIZE, "memory", 0, true}, NULL) &&
        machine_allocate(machine, (struct machine_allocation){TABLE, sizeof pieces, "pieces", 1, true},
                         NULL) &&
        machine_write(machine, MEMORY, bytes, SIZE, NULL) &&
        machine_write(machine, TABLE, pieces, sizeof pieces, NULL));
    assert_int_equal(machine_launch(machine, &launch, NULL), LAUNCH_DONE);
    memcpy(pieces, machine_bytes(machine, TABLE, sizeof pieces, NULL), sizeof pieces);
    struct digest whole = {0};
    for (size_t i = 0; i < PIECES; i++)
        whole = (struct digest){whole.sum + pieces[i].digest.sum,
                                whole.sum_without_addresses + pieces[i].digest.sum_without_addresses,
                                MAX(whole.used_words, pieces[i].digest.used_words)};
    machine_free(machine);
    machine_module_free(module);
    ptx_module_free(ptx);
    return whole;
}

static void kernel_and_function_agree_at_any_alignment(G_GNUC_UNUSED void **state)
{
    uint64_t words[SIZE / 8] = {0}, seed = 1;
    for (size_t i = 0; i < 610; i++)
        words[i] = i % 7 ? splitmix64(&seed) : MEMORY + 8 * i;
    const uint64_t ranges[][2] = {{0, SIZE}, {8, 4003}, {4, 4}, {1, 2999}};
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        const uint8_t *bytes = (const uint8_t *)words;
        struct digest wanted = digest_of_memory(bytes + ranges[i][0], ranges[i][1], MEMORY + ranges[i][0]);
        struct digest got = digest_by_kernel(bytes, ranges[i][0], ranges[i][1]);
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

static struct digest digest_of_pair(uint64_t first, uint64_t second, uint64_t address)
{
    return digest_of_memory((const uint8_t *)(uint64_t[]){first, second}, 2 * sizeof first, address);
}

static void only_addresses_may_differ(G_GNUC_UNUSED void **state)
{
    const uint64_t elsewhere = UINT64_C(0x7e0011200000), one = UINT64_C(0x3ff0000000000000),
                   sign = UINT64_C(1) << 63;
    struct digest usual = digest_of_pair(one, 2 * one, MEMORY);
    assert_true(
        digests_equal(digest_of_pair(one, TABLE, MEMORY), digest_of_pair(one, elsewhere + 512, elsewhere)));
    assert_true(digests_equal(digest_of_pair(one, TABLE, MEMORY), digest_of_pair(one, TABLE, elsewhere)));
    assert_false(digests_equal(usual, digest_of_pair(2 * one, one, MEMORY)));
    assert_false(digests_equal(usual, digest_of_pair(one ^ sign, 2 * one ^ sign, MEMORY)));
    assert_false(digests_equal(usual, digest_of_pair(one + 1, 2 * one - 1, MEMORY)));
    assert_false(digests_equal(digest_of_pair(0, 256, 4096), digest_of_pair(0, 512, 4096)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernel_and_function_agree_at_any_alignment),
                                       cmocka_unit_test(only_addresses_may_differ)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
