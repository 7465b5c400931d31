/* From a case file to a bound plan and its builds. */
#include "case/case.h"
#include "compile/compile.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char source[] = "struct Wall { char side; double height; float *cells; };\n"
                             "__constant__ float taps[2][2];\n"
                             "namespace ns { template <class T>\n"
                             "__global__ void grow(T *x, bool on, Wall wall, short k, float by)\n"
                             "{ if (on) x[k] = exp(x[0]) * by + wall.height + taps[1][0]; } }\n";

static char *folder, *case_path, *source_path;

static int write_source(G_GNUC_UNUSED void **state)
{
    folder = g_dir_make_tmp(NULL, NULL);
    case_path = g_build_filename(folder, "test.lua", NULL);
    source_path = g_build_filename(folder, "test.cu", NULL);
    return !g_file_set_contents(source_path, source, -1, NULL);
}

static int remove_files(G_GNUC_UNUSED void **state)
{
    char *paths[] = {case_path, source_path, folder};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_remove(paths[i]);
        g_free(paths[i]);
    }
    return 0;
}

static struct plan *load(const char *script, unsigned tpb)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = g_strconcat("source 'test.cu'\n", script, NULL);
    assert_true(g_file_set_contents(case_path, text, -1, NULL));
    struct plan *plan = case_load(case_path, &(struct settings){.arithmetic.tpb = tpb}, &error);
    if (!plan)
        g_error("%s", error->message);
    return plan;
}

static const struct plan_op *op_at(const struct plan *plan, unsigned index)
{
    assert_true(index < plan->ops->len);
    return &g_array_index(plan->ops, struct plan_op, index);
}

/* 0xe220a8397b1dcdaf and 0x6e789e6aa1b965f4 are SplitMix64's first outputs from a state of 0. */
static void arrays_start_as_the_format_says(G_GNUC_UNUSED void **state)
{
    struct plan *plan = load("array('a', 'f64', {2}, uniform(0, 2 ^ 53, 0))\n"
                             "array('b', 'i32', {2}, uniform(-10, 0, 0))\n"
                             "array('c', 'u8', {2, 3}, function(i, j) return 10 * i + j end)\n"
                             "array('d', 'f32', {2, 2}, {{0.1, 2}, {3, 4}})\n"
                             "array('e', 'u64', 1, 0xffffffffffffffff)\n"
                             "array('f', 'f64', 1, undefined)\n"
                             "launch('k', {threads = 1})",
                             256);
    const double a[] = {(double)(0xe220a8397b1dcdaf >> 11), (double)(0x6e789e6aa1b965f4 >> 11)};
    const int32_t b[] = {-1, -5};
    const uint8_t c[] = {0, 1, 2, 10, 11, 12};
    const float d[] = {0.1F, 2, 3, 4};
    const uint64_t e = UINT64_MAX;
    const void *wanted[] = {a, b, c, d, &e};
    for (unsigned i = 0; i < G_N_ELEMENTS(wanted); i++)
        assert_memory_equal(plan_array(plan, i)->initial, wanted[i], plan_array_bytes(plan_array(plan, i)));
    assert_true(plan_array(plan, 5)->undefined);
    plan_free(plan);
}

static void threads_become_blocks(G_GNUC_UNUSED void **state)
{
    const struct {
        unsigned tpb, grid[3], block[3];
    } wanted[] = {{1, {50, 7, 2}, {1, 1, 1}}, {12, {5, 7, 2}, {12, 1, 1}}, {100, {4, 2, 2}, {16, 6, 1}}};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        struct plan *plan = load("launch('k', {threads = {50, 7, 2}})", wanted[i].tpb);
        assert_memory_equal(op_at(plan, 0)->launch->grid, wanted[i].grid, sizeof wanted[i].grid);
        assert_memory_equal(op_at(plan, 0)->launch->block, wanted[i].block, sizeof wanted[i].block);
        assert_true(plan->reads_tpb);
        plan_free(plan);
    }
}

static void only_equal_launches_are_one_object(G_GNUC_UNUSED void **state)
{
    struct plan *plan =
        load("local a, b, one = array('a', 'f64', 1), array('b', 'f64', 1), {grid = 1, block = 1}\n"
             "for _ = 1, 2 do\n"
             "  for _, x in ipairs{a, b, 0, 0.0, -0.0, struct{a}, struct{b}, struct{{'i32', 0}}} do\n"
             "    launch('k', one, x) end end\n"
             "launch('k', one, a)",
             256);
    assert_int_equal(plan->launches->len, 8);
    assert_ptr_equal(op_at(plan, 0)->launch, op_at(plan, 16)->launch);
    assert_int_equal(op_at(plan, 0)->line, 5);
    assert_int_equal(op_at(plan, 16)->line, 6);
    assert_false(plan->reads_tpb);
    plan_free(plan);
}

static void a_script_records_the_same_plan_each_time(G_GNUC_UNUSED void **state)
{
    const char script[] =
        "for name in pairs{e = 1, d = 1, a = 1, c = 1, b = 1} do array(name, 'f64', 1, math.random()) end\n"
        "launch('k', {threads = 1})";
    struct plan *first = load(script, 256), *second = load(script, 256);
    for (unsigned i = 0; i < 5; i++) {
        assert_int_equal(*plan_array(first, i)->name, 'a' + i);
        assert_memory_equal(plan_array(first, i)->initial, plan_array(second, i)->initial, sizeof(double));
    }
    plan_free(second);
    plan_free(first);
}

static const char launching[] = "local x, cells = array('x', 'f64', 4), array('cells', 'f32', 4)\n"
                                "constant('taps', {{1, 2}, {3, 0.1}})\n"
                                "launch('ns::grow<double>', {threads = 1}, x, true,\n"
                                "       struct{{'u8', 7}, {'f64', 0.5}, cells}, -2, 0.1)";

static void check_binding(struct compiler *compiler, const struct build *build, struct plan *plan)
{
    static const struct {
        uint64_t x;
        bool on;
        struct {
            char side;
            double height;
            uint64_t cells;
        } wall;
        short k;
        float by;
    } wanted = {0, true, {7, 0.5, 0}, -2, 0.1F};
    const float taps[] = {1, 2, 3, 0.1F};
    assert_true(compiler_bind(compiler, build, plan, NULL));
    assert_int_equal(op_at(plan, 0)->constant->bytes->len, sizeof taps);
    assert_memory_equal(op_at(plan, 0)->constant->bytes->data, taps, sizeof taps);
    const struct plan_launch *launch = op_at(plan, 1)->launch;
    assert_int_equal(launch->parameters->len, sizeof wanted);
    assert_memory_equal(launch->parameters->data, &wanted, sizeof wanted);
    assert_int_equal(launch->pointers->len, 2);
    assert_int_equal(g_array_index(launch->pointers, struct plan_pointer, 1).offset, 32);
    assert_int_equal(g_array_index(launch->pointers, struct plan_pointer, 1).array, 1);
}

/* Each such statement must be located on the kernel's last line, whichever header it came from. */
static unsigned count_opcode(const struct build *build, const char *opcode)
{
    const GArray *statements = ptx_find_function(build->module, build->kernels->pdata[0])->statements;
    unsigned count = 0;
    for (unsigned i = 0; i < statements->len; i++) {
        const struct ptx_statement *statement = &g_array_index(statements, struct ptx_statement, i);
        if (!g_str_has_prefix(statement->opcode, opcode))
            continue;
        assert_string_equal(statement->location.file, source_path);
        assert_int_equal(statement->location.line, 5);
        count++;
    }
    return count;
}

static void builds_are_bound_located_and_shared(G_GNUC_UNUSED void **state)
{
    const struct variant host = {.kind = BUILD_HOST},
                         flushing = {BUILD_DEVICE, .arithmetic = {.fma = true, .ftz = FTZ_ALL}};
    struct plan *plan = load(launching, 256), *smaller = load(launching, 32);
    struct compiler *compiler = compiler_new(NULL, "sm_80", NULL);
    compiler_start(compiler, plan, &flushing);
    const struct build *calls = compiler_get(compiler, plan, &host, NULL);
    const struct build *device = compiler_get(compiler, plan, &flushing, NULL);
    assert_non_null(calls);
    assert_non_null(device);
    assert_ptr_equal(compiler_get(compiler, smaller, &host, NULL), calls);

    assert_int_equal(count_opcode(calls, "call"), 1);
    assert_int_equal(count_opcode(calls, "fma"), 0);
    assert_int_equal(count_opcode(device, "call"), 0);
    assert_true(count_opcode(device, "testp.subnormal.f64") > count_opcode(device, "fma.rn.f64"));
    assert_non_null(device->cubin);
    assert_string_equal(device->arch, "sm_80");
    check_binding(compiler, device, plan);
    compiler_free(compiler);
    plan_free(smaller);
    plan_free(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_start_as_the_format_says),
        cmocka_unit_test(threads_become_blocks),
        cmocka_unit_test(only_equal_launches_are_one_object),
        cmocka_unit_test(a_script_records_the_same_plan_each_time),
        cmocka_unit_test(builds_are_bound_located_and_shared),
    };
    return cmocka_run_group_tests(tests, write_source, remove_files);
}
