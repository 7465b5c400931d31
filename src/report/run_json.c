#include "report/run_report.h"

#include "report/findings.h"
#include "report/kernel_table.h"
#include "report/stats_json.h"

/* One object for each entry of a list. */
static json_object *json_list(GArray *list, void (*fill)(json_object *object, const void *entry))
{
    json_object *array = json_object_new_array();
    for (guint i = 0; i < list->len; i++) {
        json_object *object = json_object_new_object();
        fill(object, list->data + (size_t)i * g_array_get_element_size(list));
        json_append(array, object);
    }
    return array;
}

static void fill_line(json_object *object, const void *entry)
{
    const struct source_line *line = entry;
    json_set_text(object, "file", line->file);
    json_set(object, "line", json_object_new_int(line->number));
    json_set_text(object, "text", line->text);
}

static void fill_line_error(json_object *object, const void *entry)
{
    const struct line_error *line_error = entry;
    fill_line(object, &line_error->line);
    json_set_measure(object, "error", line_error->error);
}

static void fill_experiment(json_object *object, const void *entry)
{
    const struct experiment *experiment = entry;
    json_set_text(object, "label", experiment->label);
    json_set_count(object, "bits_class", experiment->bits_class);
    json_set_measure(object, "error", experiment->error);
    json_set_measure(object, "gpu_seconds", experiment->gpu_seconds);
}

static void fill_growth(json_object *object, const void *entry)
{
    const struct growth_sample *sample = entry;
    json_set_count(object, "step", sample->step);
    json_set_measure(object, "device", sample->device);
    json_set_measure(object, "cpu", sample->cpu);
    json_set_measure(object, "device_vs_cpu", sample->device_vs_cpu);
}

/* "lines" are those in "file", the file of the first; "source" has every line with its own file. */
static json_object *json_cause(const struct record *record, const struct cause *cause)
{
    const struct source_line *lines = (const struct source_line *)cause->lines->data;
    const char *file = cause->lines->len ? lines[0].file : record->source_path;
    json_object *object = json_object_new_object(), *numbers = json_object_new_array();
    for (guint i = 0; i < cause->lines->len; i++)
        if (g_strcmp0(lines[i].file, file) == 0)
            json_append(numbers, json_object_new_int(lines[i].number));
    json_set_text(object, "cause", cause_name(cause->kind));
    json_set_flag(object, "defect", cause_is_defect(cause->kind));
    json_set_flag(object, "active", cause->active);
    json_set(object, "lines", numbers);
    json_set_text(object, "file", file);
    json_set(object, "arrays", json_texts(cause->arrays));
    json_set_text(object, "evidence", cause->evidence ? cause->evidence : "");
    json_set_text(object, "remedy", cause->remedy ? cause->remedy : "");
    json_set(object, "source", json_list(cause->lines, fill_line));
    return object;
}

static json_object *json_pairing(const struct measured_array *array, enum pairing pairing)
{
    const struct shape *shape = &array->recorded->shape;
    if (!array->has[pairing])
        return NULL;
    return json_add_stats(json_object_new_object(), &array->stats[pairing], shape->rank, shape->extent);
}

/* How many elements are marked, and the indices of the first few. */
static json_object *json_marked(const struct recorded_array *array, const uint8_t *marks)
{
    enum { MOST_LISTED = 20 };
    json_object *object = json_object_new_object(), *first = json_object_new_array();
    uint64_t marked = 0;
    for (size_t i = 0, count = marks ? shape_count(&array->shape) : 0; i < count; i++) {
        if (!marks[i] || marked++ >= MOST_LISTED)
            continue;
        uint64_t index[SHAPE_MAX_RANK], rest = i;
        for (int axis = array->shape.rank - 1; axis >= 0; axis--) {
            index[axis] = rest % array->shape.extent[axis];
            rest /= array->shape.extent[axis];
        }
        json_append(first, json_counts(index, (size_t)array->shape.rank));
    }
    json_set_count(object, "count", marked);
    json_set(object, "first", first);
    return object;
}

static json_object *json_array(const struct outcome *outcome, const struct measured_array *array, bool growth)
{
    const struct recorded_array *recorded = array->recorded;
    json_object *object = json_object_new_object();
    json_set_text(object, "name", recorded->name);
    json_set_text(object, "type", element_name(recorded->type));
    json_set(object, "shape", json_counts(recorded->shape.extent, (size_t)recorded->shape.rank));
    json_set(object, "device", json_pairing(array, DEVICE_VS_REFERENCE));
    json_set(object, "cpu", json_pairing(array, CPU_VS_REFERENCE));
    json_set(object, "device_vs_cpu", json_pairing(array, DEVICE_VS_CPU));
    json_set(object, "expected", json_pairing(array, EXPECTED_VS_REFERENCE));
    json_set(object, "expected_vs_cpu", json_pairing(array, EXPECTED_VS_CPU));
    json_set_flag(object, "device_unexplained", recorded->device_unexplained);
    json_set_flag(object, "expected_unexplained", recorded->expected_unexplained);
    json_set_count(object, "beyond_tolerance", outcome_beyond_tolerance(array, outcome->main));
    json_set_count(object, "expected_beyond_tolerance", outcome_beyond_tolerance(array, outcome->expected));
    json_set(object, "device_beyond_rounding", json_marked(recorded, recorded->device_beyond));
    json_set(object, "expected_beyond_rounding", json_marked(recorded, recorded->expected_beyond));
    json_set_measure(object, "envelope", recorded->envelope);
    json_set_measure(object, "repeat_spread", recorded->repeat_spread);
    json_set_measure(object, "order_spread", recorded->order_spread);
    json_set(object, "atol", outcome->record->order_dependent ? NULL : json_measure(recorded->atol));
    json_set(object, "rtol", outcome->record->order_dependent ? NULL : json_measure(recorded->rtol));
    if (growth)
        json_set(object, "growth", json_list(recorded->growth, fill_growth));
    return object;
}

static json_object *json_settings(const struct record *record)
{
    json_object *object = json_object_new_object(), *parameters = json_object_new_object();
    for (guint i = 0; i < record->parameters->len; i++) {
        g_auto(GStrv) parts = g_strsplit(record->parameters->pdata[i], "=", 2);
        if (parts[0])
            json_set_text(parameters, parts[0], parts[1]);
    }
    json_set_flag(object, "fma", record->arithmetic.fma);
    json_set_text(object, "ftz", ftz_names[record->arithmetic.ftz]);
    json_set_flag(object, "fast_math", record->arithmetic.fast_math);
    json_set_flag(object, "approximate_division", record->arithmetic.approximate_division);
    json_set_flag(object, "approximate_sqrt", record->arithmetic.approximate_sqrt);
    json_set_text(object, "nvcc_flags", record->nvcc_flags);
    json_set_text(object, "environment_flags", record->environment_flags);
    json_set_count(object, "tpb", record->arithmetic.tpb);
    json_set_count(object, "steps", record->steps);
    json_set_count(object, "repeat", record->repeat);
    json_set_text(object, "reference", reference_names[record->reference]);
    json_set_count(object, "precision", record->precision);
    json_set(object, "parameters", parameters);
    return object;
}

static json_object *json_device(const struct record *record)
{
    json_object *object = json_object_new_object();
    json_set_text(object, "kind", record->emulated ? "emulated" : "gpu");
    json_set_text(object, "name", record->device_name);
    json_set_text(object, "arch", record->arch);
    json_set_text(object, "driver", record->driver);
    json_set_measure(object, "gpu_seconds", record->gpu_seconds);
    json_set_measure(object, "reference_gpu_seconds", record->reference_gpu_seconds);
    return object;
}

static json_object *json_sample(const struct coverage *coverage)
{
    if (!coverage->is_sampled)
        return NULL;
    json_object *object = json_object_new_object();
    json_set_measure(object, "budget", coverage->budget);
    json_set_count(object, "launches", coverage->all.launches);
    json_set_count(object, "blocks", coverage->all.blocks);
    json_set_count(object, "checked_launches", coverage->checked.launches);
    json_set_count(object, "checked_blocks", coverage->checked.blocks);
    return object;
}

static json_object *json_program(const struct program_facts *program)
{
    if (!program->arguments)
        return NULL;
    json_object *object = json_object_new_object();
    json_set_text(object, "arguments", program->arguments);
    json_set_text(object, "failure", program->failure);
    json_set_count(object, "round_trips", program->round_trips);
    return object;
}

static void add_explanation(json_object *object, const struct record *record)
{
    g_autoptr(GPtrArray) flags = findings_tolerance_flags(record);
    json_set(object, "experiments", json_list(record->experiments, fill_experiment));
    json_set(object, "line_errors", json_list(record->line_errors, fill_line_error));
    json_set_flag(object, "errors_are_absolute", record->errors_are_absolute);
    json_set(object, "advice", json_texts(record->advice));
    json_set(object, "tolerance_flags", json_texts(flags));
}

json_object *run_report_json(const struct outcome *outcome, bool growth)
{
    const struct record *record = outcome->record;
    json_object *object = json_object_new_object(), *arrays = json_object_new_array(),
                *causes = json_object_new_array();
    for (guint i = 0; i < outcome->array_count; i++)
        json_append(arrays, json_array(outcome, &outcome->arrays[i], growth));
    for (guint i = 0; i < record->causes->len; i++)
        json_append(causes, json_cause(record, &g_array_index(record->causes, struct cause, i)));
    json_set_text(object, "name", record->name);
    json_set_text(object, "dump", outcome->path);
    json_set(object, "settings", json_settings(record));
    json_set(object, "device", json_device(record));
    json_set_text(object, "verdict", verdict_name(record->verdict));
    json_set_text(object, "headline", record->headline);
    json_set_flag(object, "passed", outcome_passes(outcome));
    json_set_flag(object, "order_dependent", record->order_dependent);
    json_set_text(object, "settling", settling_name(record->settling));
    json_set_count(object, "distinct_results", record->distinct_results);
    json_set_text(object, "compiler", record->compiler);
    json_set_text(object, "source", record->source_path);
    json_set_text(object, "source_hash", record->source_hash);
    json_set(object, "arrays", arrays);
    json_set(object, "program", json_program(&record->program));
    json_set(object, "kernels", kernel_table_json(record));
    json_set(object, "sample", json_sample(&record->coverage));
    json_set(object, "causes", causes);
    json_set(object, "notes", json_texts(record->notes));
    if (record->explained)
        add_explanation(object, record);
    return object;
}
