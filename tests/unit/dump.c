/* A dump gives back all of its record, appears whole or not at all, and is refused when damaged. */
#include "dump/dump.h"

#include <glib/gstdio.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char *folder, *path;

static void *random_bytes(GRand *random, size_t size)
{
    uint8_t *bytes = g_malloc(size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)g_rand_int(random);
    return bytes;
}

static void add_arrays(struct record *record, uint64_t length)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (enum element_type type = 0; type < ELEMENT_TYPE_COUNT; type++) {
        struct recorded_array *array = record_add_array(record, element_name(ELEMENT_TYPE_COUNT - 1 - type));
        array->type = type;
        array->shape =
            type == ELEMENT_F64 ? (struct shape){3, {3, length, 2}} : (struct shape){1, {type - 1}};
        size_t count = shape_count(&array->shape), size = count * element_size(type);
        array->device = random_bytes(random, size);
        if (type != ELEMENT_F64)
            continue;
        array->cpu = random_bytes(random, size);
        array->reference = random_bytes(random, size);
        array->expected = random_bytes(random, size);
        array->residual = random_bytes(random, count * sizeof(double));
        array->written = random_bytes(random, count);
        array->envelope = 1e-15;
        array->atol = INFINITY;
        array->expected_unexplained = true;
        g_array_append_val(array->growth, ((struct growth_sample){7, 1e-16, NAN, 0.5}));
    }
}

static struct record *sample_record(uint64_t length)
{
    struct record *record = record_new();
    record->name = g_strdup("caf\303\251 \377\n");
    record->headline =
        g_strnfill(length > 100 ? 70000 : 7, 'x'); /* more than HDF5's oldest attributes hold */
    record->driver = g_strdup("");
    record->verdict = VERDICT_UNEXPLAINED;
    record->arithmetic = (struct arithmetic){.fma = true, .ftz = FTZ_F32, .tpb = 96};
    record->reference = REFERENCE_DD;
    record->settling = SETTLING_UNSETTLED;
    record->explained = true;
    g_ptr_array_add(record->parameters, g_strdup("n=3"));
    g_ptr_array_add(record->parameters, g_strdup("spread=racy"));
    add_arrays(record, length);
    struct cause *cause = record_add_cause(record, CAUSE_FMA);
    for (int line = 1; line <= 11; line++)
        g_array_append_val(cause->lines, ((struct source_line){g_strdup("a.cu"), line, g_strdup("x += y;")}));
    g_array_append_val(record->experiments, ((struct experiment){g_strdup("--nofma"), 2, 1e-9, NAN}));
    g_array_append_val(record->line_errors, ((struct line_error){{g_strdup("b.cu"), 4, NULL}, 0.25}));
    return record;
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return a && b ? memcmp(a, b, size) == 0 : a == b;
}

static bool same_arrays(const struct record *a, const struct record *b)
{
    bool same = a->arrays->len == b->arrays->len;
    for (guint i = 0; same && i < a->arrays->len; i++) {
        const struct recorded_array *x = &g_array_index(a->arrays, struct recorded_array, i);
        const struct recorded_array *y = &g_array_index(b->arrays, struct recorded_array, i);
        size_t count = shape_count(&x->shape), size = count * element_size(x->type);
        same = g_str_equal(x->name, y->name) && x->type == y->type && x->shape.rank == y->shape.rank &&
               same_bytes(x->shape.extent, y->shape.extent, sizeof x->shape.extent) &&
               same_bytes(x->device, y->device, size) && same_bytes(x->cpu, y->cpu, size) &&
               same_bytes(x->reference, y->reference, size) && same_bytes(x->expected, y->expected, size) &&
               same_bytes(x->residual, y->residual, count * sizeof(double)) &&
               same_bytes(x->written, y->written, count);
    }
    return same;
}

static int count_files(void)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    int count = 0;
    while (g_dir_read_name(dir))
        count++;
    return count;
}

static void assert_holds(const struct record *record)
{
    struct record *read = dump_read(path, NULL);
    assert_true(read && same_arrays(record, read));
    record_free(read);
    assert_int_equal(count_files(), 1);
}

static void a_record_comes_back_whole(void **state G_GNUC_UNUSED)
{
    struct record *record = sample_record(20001);
    assert_true(dump_write(record, path, NULL));
    assert_true(dump_is_dump(path));
    struct record *read = dump_read(path, NULL);
    assert_non_null(read);
    assert_true(same_arrays(record, read));
    assert_string_equal(read->name, record->name);
    assert_string_equal(read->headline, record->headline);
    assert_string_equal(read->driver, "");
    assert_null(read->compiler);
    assert_true(read->verdict == VERDICT_UNEXPLAINED && read->reference == REFERENCE_DD);
    assert_true(read->arithmetic.fma && read->arithmetic.ftz == FTZ_F32 && read->arithmetic.tpb == 96);
    assert_true(read->settling == SETTLING_UNSETTLED && read->explained && isnan(read->gpu_seconds));
    assert_string_equal(read->parameters->pdata[1], "spread=racy");
    const struct recorded_array *array = &g_array_index(read->arrays, struct recorded_array, 0);
    const struct growth_sample *sample = &g_array_index(array->growth, struct growth_sample, 0);
    assert_true(array->envelope == 1e-15 && isinf(array->atol) && array->expected_unexplained);
    assert_true(sample->step == 7 && sample->device == 1e-16 && isnan(sample->cpu) &&
                sample->device_vs_cpu == 0.5);
    const struct cause *cause = &g_array_index(read->causes, struct cause, 0);
    assert_int_equal(cause->kind, CAUSE_FMA);
    assert_int_equal(g_array_index(cause->lines, struct source_line, 10).number, 11);
    assert_int_equal(g_array_index(read->experiments, struct experiment, 0).bits_class, 2);
    assert_string_equal(g_array_index(read->line_errors, struct line_error, 0).line.file, "b.cu");
    record_free(read);
    record_free(record);
}

/* HDF5 1.10 loses an object header each time that its checksum fails. */
const char *__lsan_default_suppressions(void) // NOLINT(clang-diagnostic-reserved-identifier)
{
    return "leak:libhdf5";
}

static void a_changed_bit_is_refused_or_harmless(void **state G_GNUC_UNUSED)
{
    struct record *record = sample_record(100);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    assert_true(dump_write(record, path, NULL) && g_file_get_contents(path, &bytes, &size, NULL));
    int refused = 0, trials = 0;
    for (gsize at = 0; at < size; at += 257, trials++) {
        bytes[at] ^= 4;
        assert_true(
            g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
        bytes[at] ^= 4;
        g_autoptr(GError) error = NULL;
        struct record *read = dump_read(path, &error);
        assert_true(read ? same_arrays(record, read) && g_str_equal(read->name, record->name)
                         : g_str_has_prefix(error->message, path));
        refused += !read;
        record_free(read);
    }
    assert_true(refused > trials / 2);
    record_free(record);
}

static void a_foreign_file_is_never_replaced(void **state G_GNUC_UNUSED)
{
    struct record *record = sample_record(1);
    g_autofree char *after = NULL;
    assert_true(g_file_set_contents(path, "thesis", -1, NULL));
    assert_false(dump_check(path, NULL));
    assert_false(dump_write(record, path, NULL));
    assert_true(g_file_get_contents(path, &after, NULL, NULL));
    assert_string_equal(after, "thesis");
    record_free(record);
}

static void a_failed_write_keeps_the_earlier_dump(void **state G_GNUC_UNUSED)
{
    struct record *small = sample_record(1), *large = sample_record(20000);
    struct rlimit before;
    g_autoptr(GError) error = NULL;
    assert_true(dump_write(small, path, NULL));
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, before.rlim_max});
    bool written = dump_write(large, path, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(written);
    assert_non_null(strstr(error->message, "File too large"));
    assert_holds(small);
    record_free(small);
    record_free(large);
}

static void an_interrupted_writer_leaves_one_whole_dump(void **state G_GNUC_UNUSED)
{
    struct record *record = sample_record(20000);
    assert_true(dump_write(record, path, NULL));
    for (gulong trial = 0; trial < 12; trial++) {
        pid_t child = fork();
        assert_true(child >= 0);
        while (child == 0)
            if (!dump_write(record, path, NULL))
                _exit(1);
        g_usleep(3000 * trial);
        kill(child, SIGTERM);
        int status = 0;
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
        assert_holds(record);
    }
    record_free(record);
}

static int make_folder(void **state G_GNUC_UNUSED)
{
    folder = g_dir_make_tmp("fpcompare-test-XXXXXX", NULL);
    path = g_build_filename(folder, "case.h5", NULL);
    return folder ? 0 : -1;
}

static int remove_folder(void **state G_GNUC_UNUSED)
{
    g_remove(path);
    int status = g_rmdir(folder);
    g_free(path);
    g_free(folder);
    return status;
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        TEST(a_record_comes_back_whole),
        TEST(a_changed_bit_is_refused_or_harmless),
        TEST(a_foreign_file_is_never_replaced),
        TEST(a_failed_write_keeps_the_earlier_dump),
        TEST(an_interrupted_writer_leaves_one_whole_dump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
