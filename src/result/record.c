#include "result/record.h"

#include "result/defects.h"
#include "result/explanation.h"
#include "result/kernel.h"

#include <math.h>

static GArray *list_new(size_t element_size, GDestroyNotify clear)
{
    GArray *list = g_array_new(false, true, (guint)element_size);
    g_array_set_clear_func(list, clear);
    return list;
}

static void clear_source_line(void *element)
{
    struct source_line *line = element;
    g_free(line->file);
    g_free(line->text);
}

static void clear_line_error(void *element)
{
    clear_source_line(&((struct line_error *)element)->line);
}

static void clear_listing(void *element)
{
    struct source_listing *listing = element;
    g_free(listing->file);
    g_free(listing->text);
}

static void clear_experiment(void *element)
{
    g_free(((struct experiment *)element)->label);
}

static void clear_cause(void *element)
{
    struct cause *cause = element;
    g_array_unref(cause->lines);
    g_ptr_array_unref(cause->arrays);
    g_free(cause->evidence);
    g_free(cause->remedy);
}

static void clear_array(void *element)
{
    struct recorded_array *array = element;
    void *owned[] = {array->name,      array->device,        array->cpu,
                     array->reference, array->expected,      array->residual,
                     array->written,   array->device_beyond, array->expected_beyond};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free(owned[i]);
    g_array_unref(array->growth);
}

struct record *record_new(void)
{
    struct record *record = g_new(struct record, 1);
    *record = (struct record){
        .verdict = VERDICT_NONE,
        .parameters = g_ptr_array_new_with_free_func(g_free),
        .gpu_seconds = NAN,
        .reference_gpu_seconds = NAN,
        .arrays = list_new(sizeof(struct recorded_array), clear_array),
        .kernels = kernel_results_new(),
        .causes = list_new(sizeof(struct cause), clear_cause),
        .listings = list_new(sizeof(struct source_listing), clear_listing),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .experiments = list_new(sizeof(struct experiment), clear_experiment),
        .line_errors = list_new(sizeof(struct line_error), clear_line_error),
        .advice = g_ptr_array_new_with_free_func(g_free),
    };
    return record;
}

void record_free(struct record *record)
{
    if (!record)
        return;
    char *texts[] = {record->name,        record->headline,
                     record->device_name, record->driver,
                     record->compiler,    record->arch,
                     record->source_path, record->source_hash,
                     record->nvcc_flags,  record->environment_flags,
                     record->origin};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    program_facts_clear(&record->program);
    g_ptr_array_unref(record->parameters);
    g_array_unref(record->arrays);
    g_array_unref(record->kernels);
    g_array_unref(record->causes);
    g_array_unref(record->listings);
    g_ptr_array_unref(record->notes);
    g_array_unref(record->experiments);
    g_array_unref(record->line_errors);
    g_ptr_array_unref(record->advice);
    defects_free(record->defects);
    explanation_free(record->explanation);
    g_free(record);
}

struct recorded_array *record_add_array(struct record *record, const char *name)
{
    struct recorded_array array = {
        .name = g_strdup(name),
        .growth = list_new(sizeof(struct growth_sample), NULL),
        .envelope = NAN,
        .repeat_spread = NAN,
        .order_spread = NAN,
        .atol = NAN,
        .rtol = NAN,
    };
    g_array_append_val(record->arrays, array);
    return &g_array_index(record->arrays, struct recorded_array, record->arrays->len - 1);
}

struct cause *record_add_cause(struct record *record, enum cause_kind kind)
{
    struct cause cause = {
        .kind = kind,
        .lines = list_new(sizeof(struct source_line), clear_source_line),
        .arrays = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_append_val(record->causes, cause);
    return &g_array_index(record->causes, struct cause, record->causes->len - 1);
}

struct cause *record_find_cause(const struct record *record, enum cause_kind kind)
{
    for (guint i = 0; i < record->causes->len; i++)
        if (g_array_index(record->causes, struct cause, i).kind == kind)
            return &g_array_index(record->causes, struct cause, i);
    return NULL;
}

const char *cause_name(enum cause_kind kind)
{
#define AS_NAME(id, name, defect) name,
    static const char *const names[] = {CAUSE_KINDS(AS_NAME)};
    return names[kind];
}

bool cause_is_defect(enum cause_kind kind)
{
#define AS_DEFECT(id, name, defect) defect,
    static const bool defects[] = {CAUSE_KINDS(AS_DEFECT)};
    return defects[kind];
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_IDENTICAL] = "identical", [VERDICT_ROUNDING] = "rounding",
        [VERDICT_DEFECT] = "defect",       [VERDICT_UNEXPLAINED] = "unexplained",
        [VERDICT_NONE] = "none",           [VERDICT_ORDER_DEPENDENT] = "order-dependent",
    };
    return names[verdict];
}

const char *settling_name(enum settling settling)
{
    static const char *const names[] = {[SETTLING_NOT_TRIED] = "not-tried",
                                        [SETTLING_SETTLED] = "settled",
                                        [SETTLING_UNSETTLED] = "unsettled",
                                        [SETTLING_LIMITED] = "limited"};
    return names[settling];
}
