/* The ordering rules of the race check, on small PTX programs in which each of a few threads has code of its
 * own. They run as two blocks of 64 threads, and all other threads exit at once. */
#include "machine.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WRITE "st.global.u32 [m], t; "
#define READ "ld.global.u32 v, [m]; st.global.u32 [own], v; "
#define FENCE "fence.sc.gpu; "
#define BLOCK_FENCE "fence.sc.cta; "
#define BARRIER "barrier.sync 0; "
#define SYNC(mask) "bar.warp.sync " #mask "; "
/* A flag is a word after the data. */
#define SET(order, flag) "st." order ".global.u32 [m+" #flag "], 1; "
#define ADD(order, flag) "red." order ".global.add.u32 [m+" #flag "], 1; "
#define AWAIT(order, flag, value) \
    "{ again: ld." order ".global.u32 v, [m+" #flag "]; setp.ne.u32 p, v, " #value "; @p bra again; } "
#define RELAXED "relaxed.gpu"
#define RELEASE "release.gpu"
#define ACQUIRE "acquire.gpu"
#define COPY "cp.async.ca.shared.global [s], [m+32], 4; "
#define READ_COPY "ld.shared.u32 v, [s]; st.global.u32 [own], v; "

enum { CLEAN = -1, MOST_ROLES = 4 };

static const struct litmus {
    const char *name;
    int reason; /* an enum race_reason, or CLEAN */
    struct role {
        unsigned thread;
        const char *code;
    } roles[MOST_ROLES];
} LITMUS[] = {
    {"nothing orders", RACE_UNORDERED, {{0, WRITE}, {64, READ}}},
    {"two reads", CLEAN, {{0, READ}, {64, READ}}},
    {"fences", CLEAN, {{0, WRITE FENCE SET(RELAXED, 4)}, {64, AWAIT(RELAXED, 4, 1) FENCE READ}}},
    {"release and acquire", CLEAN, {{0, WRITE SET(RELEASE, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"no release", RACE_NO_RELEASE_FENCE, {{0, WRITE SET(RELAXED, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"no acquire", RACE_NO_ACQUIRE_FENCE, {{0, WRITE SET(RELEASE, 4)}, {64, AWAIT(RELAXED, 4, 1) READ}}},
    {"a read needs releasing too",
     RACE_NO_RELEASE_FENCE,
     {{0, READ SET(RELAXED, 4)}, {64, AWAIT(ACQUIRE, 4, 1) WRITE}}},
    {"fence before the write",
     RACE_NO_RELEASE_FENCE,
     {{0, FENCE WRITE SET(RELAXED, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"fence before the wait",
     RACE_NO_ACQUIRE_FENCE,
     {{0, WRITE SET(RELEASE, 4)}, {64, FENCE AWAIT(RELAXED, 4, 1) READ}}},
    {"a fence that only acquires",
     RACE_NO_RELEASE_FENCE,
     {{0, WRITE "fence.acquire.gpu; " SET(RELAXED, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"write after the signal", RACE_UNORDERED, {{0, SET(RELEASE, 4) WRITE}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"another flag",
     RACE_UNORDERED,
     {{0, WRITE SET(RELEASE, 4)}, {1, SET(RELEASE, 8)}, {64, AWAIT(ACQUIRE, 8, 1) READ}}},
    {"block fences in a block",
     CLEAN,
     {{0, WRITE BLOCK_FENCE SET(RELAXED, 4)}, {32, AWAIT(RELAXED, 4, 1) BLOCK_FENCE READ}}},
    {"the writer's block fence",
     RACE_NO_RELEASE_FENCE,
     {{0, WRITE BLOCK_FENCE SET(RELAXED, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"the reader's block fence",
     RACE_NO_ACQUIRE_FENCE,
     {{0, WRITE SET(RELEASE, 4)}, {64, AWAIT(RELAXED, 4, 1) BLOCK_FENCE READ}}},
    {"block atomics in a block", CLEAN, {{0, ADD("relaxed.cta", 4)}, {32, ADD(RELAXED, 4)}}},
    {"block atomics in two", RACE_NARROW_SCOPE, {{0, ADD("relaxed.cta", 4)}, {64, ADD(RELAXED, 4)}}},
    {"through two scopes",
     CLEAN,
     {{0, WRITE SET("release.cta", 4)},
      {32, AWAIT("acquire.cta", 4, 1) SET(RELEASE, 8)},
      {64, AWAIT(ACQUIRE, 8, 1) READ}}},
    {"an update continues a release",
     CLEAN,
     {{0, WRITE SET(RELEASE, 4)},
      {32, AWAIT(RELAXED, 4, 1) ADD(RELAXED, 4)},
      {64, AWAIT(ACQUIRE, 4, 2) READ}}},
    {"a store ends it",
     RACE_NO_RELEASE_FENCE,
     {{0, WRITE SET(RELEASE, 4)},
      {1, AWAIT(RELAXED, 4, 1) "st.relaxed.gpu.global.u32 [m+4], 2; " SET(RELAXED, 8)},
      {64, AWAIT(RELAXED, 8, 1) AWAIT(ACQUIRE, 4, 2) READ}}},
    {"barrier", CLEAN, {{0, WRITE BARRIER}, {32, BARRIER READ}}},
    {"barrier of another block", RACE_UNORDERED, {{0, WRITE BARRIER}, {64, BARRIER READ}}},
    {"exit in place of the barrier", RACE_UNORDERED, {{0, WRITE}, {32, BARRIER READ}}},
    {"exit after a warp sync", CLEAN, {{0, WRITE SYNC(3)}, {1, SYNC(3) BARRIER}, {32, BARRIER READ}}},
    {"a chain of warp syncs", CLEAN, {{0, WRITE SYNC(3)}, {1, SYNC(3) SYNC(6)}, {2, SYNC(6) READ}}},
    {"the chain backwards", RACE_UNORDERED, {{0, WRITE SYNC(3)}, {1, SYNC(6) SYNC(3)}, {2, SYNC(6) READ}}},
    {"a vote",
     RACE_UNORDERED,
     {{0, WRITE "vote.sync.any.pred p, p, 3; "}, {1, "vote.sync.any.pred p, p, 3; " READ}}},
    {"release after a barrier",
     CLEAN,
     {{0, WRITE BARRIER}, {32, BARRIER SET(RELEASE, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"barrier after an acquire",
     CLEAN,
     {{0, WRITE SET(RELEASE, 4)}, {64, AWAIT(ACQUIRE, 4, 1) BARRIER}, {96, BARRIER READ}}},
    {"another thread's fence",
     RACE_NO_RELEASE_FENCE,
     {{0, WRITE BARRIER}, {32, FENCE BARRIER SET(RELAXED, 4)}, {64, AWAIT(ACQUIRE, 4, 1) READ}}},
    {"three readers signal",
     CLEAN,
     {{0, READ ADD(RELEASE, 4)},
      {1, READ ADD(RELEASE, 4)},
      {2, READ ADD(RELEASE, 4)},
      {64, AWAIT(ACQUIRE, 4, 3) WRITE}}},
    {"the middle one does not",
     RACE_UNORDERED,
     {{0, READ ADD(RELEASE, 4)}, {1, READ}, {2, READ ADD(RELEASE, 4)}, {64, AWAIT(ACQUIRE, 4, 2) WRITE}}},
    {"resetting a flag that was seen", CLEAN, {{0, ADD(RELAXED, 0)}, {64, AWAIT(RELAXED, 0, 1) WRITE}}},
    {"resetting a counter too early",
     RACE_UNORDERED,
     {{0, ADD(RELAXED, 0)},
      {1, AWAIT(RELAXED, 4, 1) ADD(RELAXED, 0)},
      {64, AWAIT(RELAXED, 0, 1) SET(RELAXED, 4) WRITE}}},
    {"a polled volatile flag",
     CLEAN,
     {{0, WRITE FENCE "st.volatile.global.u32 [m+4], 1; "}, {64, AWAIT("volatile", 4, 1) FENCE READ}}},
    {"volatile that nobody polls",
     RACE_UNORDERED,
     {{0, "st.volatile.global.u32 [m], 1; " SET(RELAXED, 4)},
      {1, AWAIT("volatile", 4, 1)},
      {64, "st.volatile.global.u32 [m], 2; "}}},
    {"a non-coherent read",
     RACE_NONCOHERENT_READ,
     {{0, WRITE BARRIER}, {32, BARRIER "ld.global.nc.u32 v, [m]; st.global.u32 [own], v; "}}},
    {"a pending copy", RACE_PENDING_COPY, {{0, COPY "cp.async.commit_group; " READ_COPY}}},
    {"an uncommitted copy", RACE_PENDING_COPY, {{0, COPY "cp.async.wait_group 0; " READ_COPY}}},
    {"an awaited copy", CLEAN, {{0, COPY "cp.async.wait_all; " BARRIER}, {32, BARRIER READ_COPY}}},
    {"another thread's wait",
     RACE_PENDING_COPY,
     {{0, COPY BARRIER}, {32, BARRIER "cp.async.wait_all; " READ_COPY}}},
};

static char *program_text(const struct litmus *litmus)
{
    GString *text =
        g_string_new(".version 8.6\n.target sm_90\n.address_size 64\n"
                     ".entry litmus(.param .u64 memory) {\n"
                     ".reg .u64 m, own; .reg .u32 t, v; .reg .pred p; .shared .align 4 .b8 s[4];\n"
                     "ld.param.u64 m, [memory]; mov.u32 t, %tid.x; mov.u32 v, %ctaid.x;\n"
                     "mad.lo.u32 t, v, 64, t; mad.wide.u32 own, t, 4, m; add.u64 own, own, 64;\n");
    for (int i = 0; i < MOST_ROLES && litmus->roles[i].code; i++)
        g_string_append_printf(text, "setp.ne.u32 p, t, %u; @p bra after%d;\n%s ret;\nafter%d:\n",
                               litmus->roles[i].thread, i, litmus->roles[i].code, i);
    return g_string_free(g_string_append(text, "ret; }\n"), FALSE);
}

static GArray *findings_of(const struct litmus *litmus, uint64_t seed)
{
    static const uint64_t address = UINT64_C(1) << 32;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = program_text(litmus);
    struct ptx_module *ptx = ptx_parse(text, "litmus", NULL, NULL, &error);
    g_assert_no_error(error);
    struct machine_module *module = machine_module_new(ptx, 0, NULL, 0, (struct decode_options){0});
    struct machine *machine = machine_new(&(struct machine_options){.numbers = number_native(),
                                                                    .seed = seed,
                                                                    .finds_races = true,
                                                                    .is_strict = true,
                                                                    .loop_limit = 1 << 20});
    struct machine_launch launch = {.kernel = machine_module_kernel(module, "litmus", &error),
                                    .grid = {2, 1, 1},
                                    .block = {64, 1, 1},
                                    .parameters = &address};
    g_assert_no_error(error);
    assert_true(
        machine_allocate(machine, (struct machine_allocation){address, 1024, "memory", 0, true}, NULL));
    machine_launch(machine, &launch, &error);
    g_assert_no_error(error);
    GArray *findings = machine_findings(machine);
    /* Most threads exit before the barriers, which is no fault. */
    for (guint i = findings->len; i-- > 0;)
        if (g_array_index(findings, struct finding, i).kind == FINDING_EARLY_RETURN)
            g_array_remove_index(findings, i);
    machine_free(machine);
    machine_module_free(module);
    ptx_module_free(ptx);
    return findings;
}

/* The order in which the threads run may change which remedy fits, but never whether there is a race. */
static void test_litmus(void **state)
{
    const struct litmus *litmus = *state;
    static const uint64_t seeds[] = {0, REVERSED_ORDER, 1, 2};
    for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
        g_autoptr(GArray) findings = findings_of(litmus, seeds[i]);
        assert_int_equal(findings->len, litmus->reason != CLEAN);
        if (litmus->reason == CLEAN)
            continue;
        const struct finding *race = &g_array_index(findings, struct finding, 0);
        assert_int_equal(race->kind, FINDING_RACE);
        if (seeds[i] == 0)
            assert_int_equal(race->race.reason, litmus->reason);
    }
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(LITMUS)];
    for (size_t i = 0; i < G_N_ELEMENTS(LITMUS); i++)
        tests[i] = (struct CMUnitTest){
            .name = LITMUS[i].name, .test_func = test_litmus, .initial_state = (void *)&LITMUS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
