/* The executor's memory and launches, through its public header. */
#include "base/splitmix.h"
#include "machine.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
#define KERNEL(name, body) \
    ".entry " name "(.param .u64 p0, .param .u64 p1) { .reg .u64 a, b, w; .reg .u32 t, n, v; .reg .f64 x; " \
    "ld.param.u64 a, [p0]; ld.param.u64 b, [p1]; mov.u32 t, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 v, " \
    "%tid.x; " \
    "mad.lo.u32 t, t, n, v; mul.wide.u32 w, t, 8; " body " ret; }\n"

static const char PTX[] = HEAD ".global .u32 counter = 5;\n"
    /* *a holds a pointer to the array that gets each thread's number. */
    KERNEL("through_pointer", "{ .reg .u64 c; ld.global.u64 c, [a]; add.u64 c, c, w; st.global.u32 [c], t; }")
    /* Every thread adds one to an element of its own, and then races on *b. */
    KERNEL("race", "add.u64 a, a, w; ld.global.u32 v, [a]; add.u32 v, v, 1; st.global.u32 [a], v; "
                   "ld.global.u32 v, [b]; add.u32 v, v, 1; st.global.u32 [b], v;")
        KERNEL("count", "atom.global.add.u32 v, [counter], 1; st.global.u32 [a], v;") KERNEL(
            "add_up",
            "and.b64 w, w, 56; add.u64 a, a, w; red.global.add.f64 [a], 1.0; red.global.add.u32 [b], 1;")
            KERNEL("third", "add.u64 a, a, w; div.rn.f64 x, 1.0, 3.0; st.global.f64 [a], x;");

/* As a GPU's own allocator places them: high up, and close together. */
static const uint64_t FIRST = UINT64_C(0x7f3a12000000), SECOND = UINT64_C(0x7f3a12000200);

struct fixture {
    struct ptx_module *ptx;
    struct machine_module *modules[2];
    struct machine *machine;
};

static struct fixture open_machine(struct machine_options options)
{
    struct fixture fixture = {.ptx = ptx_parse(PTX, "test.ptx", NULL, NULL, NULL)};
    assert_non_null(fixture.ptx);
    options.numbers = options.numbers.select ? options.numbers : number_native();
    options.loop_limit = UINT64_MAX;
    fixture.machine = machine_new(&options);
    for (unsigned number = 0; number < 2; number++) {
        fixture.modules[number] =
            machine_module_new(fixture.ptx, number, NULL, 0, (struct decode_options){0});
        assert_true(machine_load(fixture.machine, fixture.modules[number], NULL));
    }
    return fixture;
}

static void close_machine(struct fixture *fixture)
{
    machine_free(fixture->machine);
    machine_module_free(fixture->modules[0]);
    machine_module_free(fixture->modules[1]);
    ptx_module_free(fixture->ptx);
}

static void allocate(const struct fixture *fixture, uint64_t address, uint64_t size, int number)
{
    struct machine_allocation allocation = {
        .address = address, .size = size, .name = "array", .number = number, .is_zeroed = true};
    assert_true(machine_allocate(fixture->machine, allocation, NULL));
}

static enum launch_result launch(const struct fixture *fixture, unsigned module, const char *kernel,
                                 unsigned blocks, unsigned threads, uint64_t a, uint64_t b)
{
    const uint64_t parameters[] = {a, b};
    struct machine_launch request = {.kernel = machine_module_kernel(fixture->modules[module], kernel, NULL),
                                     .grid = {blocks, 1, 1},
                                     .block = {threads, 1, 1},
                                     .parameters = parameters};
    assert_non_null(request.kernel);
    enum launch_result result = LAUNCH_FAILED;
#pragma omp parallel
#pragma omp master
    result = machine_launch(fixture->machine, &request, NULL);
    return result;
}

static uint32_t word_at(const struct fixture *fixture, uint64_t address)
{
    uint32_t word = 0;
    memcpy(&word, machine_bytes(fixture->machine, address, sizeof word, NULL), sizeof word);
    return word;
}

static void a_pointer_in_memory_resolves(void **state)
{
    (void)state;
    struct fixture fixture = open_machine((struct machine_options){.finds_races = true});
    allocate(&fixture, FIRST, 8, 0);
    allocate(&fixture, SECOND, 32 * UINT64_C(8), 1);
    assert_true(machine_write(fixture.machine, FIRST, &SECOND, sizeof SECOND, NULL));
    assert_int_equal(launch(&fixture, 0, "through_pointer", 1, 32, FIRST, 0), LAUNCH_DONE);
    assert_int_equal(word_at(&fixture, SECOND + 31 * UINT64_C(8)), 31);

    assert_true(machine_release(fixture.machine, SECOND, NULL));
    launch(&fixture, 0, "through_pointer", 1, 32, FIRST, 0);
    g_autoptr(GArray) findings = machine_findings(fixture.machine);
    assert_int_equal(findings->len, 1);
    const struct finding *finding = &g_array_index(findings, struct finding, 0);
    assert_true(finding->kind == FINDING_OUT_OF_BOUNDS && finding->place.array == 1 &&
                finding->place.capacity == 0);
    close_machine(&fixture);
}

static void a_launch_that_races_is_undone_and_run_in_order(void **state)
{
    (void)state;
    enum { BLOCKS = 40, THREADS = 128, ALL = BLOCKS * THREADS };
    struct fixture fixture =
        open_machine((struct machine_options){.finds_races = true, .finds_unwritten = true});
    allocate(&fixture, FIRST, 4, 0);
    allocate(&fixture, SECOND, ALL * UINT64_C(8), 1);
    for (uint32_t round = 1; round <= 2; round++) {
        assert_int_equal(launch(&fixture, 0, "race", BLOCKS, THREADS, SECOND, FIRST), LAUNCH_REDONE_IN_ORDER);
        assert_int_equal(word_at(&fixture, FIRST), round * ALL);
        for (uint64_t thread = 0; thread < ALL; thread++)
            assert_int_equal(word_at(&fixture, SECOND + 8 * thread), round);
    }
    assert_int_equal(machine_work(fixture.machine).threads, 2 * ALL);
    close_machine(&fixture);
}

static void each_module_has_its_own_variables(void **state)
{
    (void)state;
    struct fixture fixture = open_machine((struct machine_options){0});
    allocate(&fixture, FIRST, 4, 0);
    const unsigned modules[] = {0, 0, 1, 0}, counts[] = {5, 6, 5, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        launch(&fixture, modules[i], "count", 1, 1, FIRST, 0);
        assert_int_equal(word_at(&fixture, FIRST), counts[i]);
    }
    close_machine(&fixture);
}

static void a_launch_visits_only_what_it_reaches(void **state)
{
    (void)state;
    enum { ALLOCATIONS = 4000, CHOSEN = 2718 };
    struct fixture fixture = open_machine((struct machine_options){.finds_races = true});
    for (int i = 0; i < ALLOCATIONS; i++)
        allocate(&fixture, FIRST + UINT64_C(512) * (uint64_t)i, 256, i);
    launch(&fixture, 0, "third", 1, 32, FIRST + UINT64_C(512) * CHOSEN, 0);
    g_autoptr(GArray) visits = machine_visits(fixture.machine);
    assert_int_equal(visits->len, 1);
    const struct machine_visit *visit = &g_array_index(visits, struct machine_visit, 0);
    assert_true(visit->is_written && visit->address == FIRST + UINT64_C(512) * CHOSEN);
    close_machine(&fixture);
}

static void the_host_stays_within_an_allocation(void **state)
{
    (void)state;
    struct fixture fixture = open_machine((struct machine_options){0});
    allocate(&fixture, FIRST, 16, 0);
    struct machine_allocation overlapping = {.address = FIRST - 16, .size = 17, .name = "array"};
    assert_false(machine_allocate(fixture.machine, overlapping, NULL));
    assert_false(machine_fill(fixture.machine, FIRST + 9, 0, 8, NULL));
    assert_false(machine_copy(fixture.machine, FIRST, FIRST - 1, 4, NULL));
    assert_false(machine_release(fixture.machine, FIRST + 8, NULL));
    assert_true(machine_fill(fixture.machine, FIRST + 1, UINT64_C(0x0807060504030201), 11, NULL));
    assert_memory_equal(machine_bytes(fixture.machine, FIRST, 16, NULL), "\0\1\2\3\4\5\6\7\10\1\2\3\0\0\0",
                        16);
    close_machine(&fixture);
}

/* A double that goes through any offset and comes back has lost nothing of its tail. */
static void a_copy_keeps_precision_at_any_alignment(void **state)
{
    (void)state;
    const struct scalar_type f64 = {SCALAR_FLOAT, 64};
    struct fixture fixture = open_machine((struct machine_options){.numbers = number_mpfr(256, false)});
    allocate(&fixture, FIRST, 64, 0);
    allocate(&fixture, SECOND, 128, 1);
    launch(&fixture, 0, "third", 1, 8, FIRST, 0);
    struct machine_range range = machine_range(fixture.machine, FIRST, 64);
    double residual = machine_residual(&range, 0, f64);
    assert_true(residual > 0.33 && residual < 0.34);
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t offset = scramble(round) % 64, count = 1 + scramble(round + 50) % 7;
        assert_true(machine_copy(fixture.machine, SECOND + offset, FIRST, 8 * count, NULL));
        assert_true(machine_fill(fixture.machine, FIRST, 0, 8 * count, NULL));
        assert_true(machine_residual(&range, 8 * count - 8, f64) == 0 &&
                    machine_residual(&range, 8 * count, f64) == residual);
        assert_true(machine_copy(fixture.machine, FIRST, SECOND + offset, 8 * count, NULL));
        for (size_t i = 0; i < 8; i++)
            assert_true(machine_residual(&range, 8 * i, f64) == residual);
    }
    close_machine(&fixture);
}

static void atomics_reach_beyond_four_gigabytes(void **state)
{
    (void)state;
    enum { BLOCKS = 64, THREADS = 256, PLACES = 8 };
    const uint64_t far = UINT64_C(1) << 32, starts[] = {FIRST, FIRST + 2 * far};
    struct fixture fixture = open_machine((struct machine_options){0});
    for (int i = 0; i < 2; i++)
        allocate(&fixture, starts[i], far + 64, i);
    assert_int_equal(launch(&fixture, 0, "add_up", BLOCKS, THREADS, starts[0] + far, starts[1] + far),
                     LAUNCH_DONE);
    assert_int_equal(word_at(&fixture, starts[1] + far), BLOCKS * THREADS);
    assert_int_equal(word_at(&fixture, starts[0] + far + 60),
                     f64_bits((double)BLOCKS * THREADS / PLACES) >> 32);
    assert_int_equal(word_at(&fixture, starts[0] + 60) | word_at(&fixture, starts[1]), 0);
    close_machine(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pointer_in_memory_resolves),
        cmocka_unit_test(a_launch_that_races_is_undone_and_run_in_order),
        cmocka_unit_test(each_module_has_its_own_variables),
        cmocka_unit_test(a_launch_visits_only_what_it_reaches),
        cmocka_unit_test(the_host_stays_within_an_allocation),
        cmocka_unit_test(a_copy_keeps_precision_at_any_alignment),
        cmocka_unit_test(atomics_reach_beyond_four_gigabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
