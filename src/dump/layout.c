#include "dump/layout.h"

#include "result/kernel.h"

#define CHOICE_NAMER(function, last, name) \
    static const char *function(unsigned value) \
    { \
        return value <= (last) ? (name) : NULL; \
    }
CHOICE_NAMER(verdict_choice, VERDICT_NONE, verdict_name(value))
CHOICE_NAMER(cause_choice, CAUSE_KIND_COUNT - 1, cause_name(value))
CHOICE_NAMER(element_choice, ELEMENT_TYPE_COUNT - 1, element_name(value))
CHOICE_NAMER(ftz_choice, FTZ_ALL, ftz_names[value])
CHOICE_NAMER(reference_choice, REFERENCE_GPU, reference_names[value])
CHOICE_NAMER(settling_choice, SETTLING_LIMITED, settling_name(value))

static void *append_zeroed(GArray *list)
{
    g_array_set_size(list, list->len + 1);
    return list->data + (size_t)(list->len - 1) * g_array_get_element_size(list);
}

static void *append_line(void *cause)
{
    return append_zeroed(((struct cause *)cause)->lines);
}

static void *append_array(void *record)
{
    return record_add_array(record, NULL);
}

static void *append_cause(void *record)
{
    return record_add_cause(record, CAUSE_DATA_RACE);
}

static void *append_kernel(void *record)
{
    return append_zeroed(((struct record *)record)->kernels);
}

static void *append_listing(void *record)
{
    return append_zeroed(((struct record *)record)->listings);
}

static void *append_experiment(void *record)
{
    return append_zeroed(((struct record *)record)->experiments);
}

static void *append_line_error(void *record)
{
    return append_zeroed(((struct record *)record)->line_errors);
}

/* These take the struct from OWNER. */
#define NAMED(key, how, member) .name = (key), .kind = FIELD_##how, .offset = offsetof(OWNER, member)
#define FIELD(how, member) NAMED(#member, how, member)

#define OWNER struct source_line
static const struct dump_field line_fields[] = {
    {FIELD(TEXT, file)},
    {NAMED("line", INT, number)},
    {FIELD(TEXT, text)},
    {0},
};
#undef OWNER

#define OWNER struct source_listing
static const struct dump_field listing_fields[] = {
    {FIELD(TEXT, file)},
    {FIELD(INT, first_line)},
    {FIELD(TEXT, text)},
    {0},
};
#undef OWNER

#define OWNER struct cause
static const struct dump_field cause_fields[] = {
    {NAMED("cause", CHOICE, kind), .choice_name = cause_choice},
    {FIELD(FLAG, active)},
    {FIELD(LIST, lines), .members = line_fields, .append = append_line},
    {FIELD(TEXTS, arrays)},
    {FIELD(TEXT, evidence)},
    {FIELD(TEXT, remedy)},
    {0},
};
#undef OWNER

#define OWNER struct recorded_array
static const struct dump_field array_fields[] = {
    {FIELD(TEXT, name)},
    {FIELD(CHOICE, type), .choice_name = element_choice},
    {FIELD(REAL, envelope)},
    {FIELD(REAL, repeat_spread)},
    {FIELD(REAL, order_spread)},
    {FIELD(REAL, atol)},
    {FIELD(REAL, rtol)},
    {FIELD(FLAG, device_unexplained)},
    {FIELD(FLAG, expected_unexplained)},
    {0},
};

const struct dump_part array_parts[PART_COUNT] = {
    {"device", offsetof(OWNER, device), ELEMENT_TYPE_COUNT},
    {"cpu", offsetof(OWNER, cpu), ELEMENT_TYPE_COUNT},
    {"reference", offsetof(OWNER, reference), ELEMENT_TYPE_COUNT},
    {"expected", offsetof(OWNER, expected), ELEMENT_TYPE_COUNT},
    {"residual", offsetof(OWNER, residual), ELEMENT_F64},
    {"written", offsetof(OWNER, written), ELEMENT_U8},
    {"device_beyond", offsetof(OWNER, device_beyond), ELEMENT_U8},
    {"expected_beyond", offsetof(OWNER, expected_beyond), ELEMENT_U8},
};
#undef OWNER

#define OWNER struct kernel_result
static const struct dump_field kernel_fields[] = {
    {FIELD(TEXT, name)},
    {FIELD(UNSIGNED, launches)},
    {FIELD(UNSIGNED, checked_launches)},
    {FIELD(FLAG, opaque)},
    {FIELD(UNSIGNED, measured_launches)},
    {FIELD(STATS, own_error)},
    {FIELD(REAL, worst_error)},
    {FIELD(TEXT, worst_array)},
    {FIELD(UNSIGNED, first_launch), .is_optional = true},
    {0},
};
#undef OWNER

#define OWNER struct experiment
static const struct dump_field experiment_fields[] = {
    {FIELD(TEXT, label)},
    {FIELD(UNSIGNED, bits_class)},
    {FIELD(REAL, error)},
    {FIELD(REAL, gpu_seconds)},
    {0},
};
#undef OWNER

#define OWNER struct line_error
static const struct dump_field line_error_fields[] = {
    {NAMED("file", TEXT, line.file)},
    {NAMED("line", INT, line.number)},
    {NAMED("text", TEXT, line.text)},
    {FIELD(REAL, error)},
    {0},
};
#undef OWNER

#define OWNER struct record
const struct dump_field record_fields[] = {
    {FIELD(TEXT, name)},
    {FIELD(CHOICE, verdict), .choice_name = verdict_choice},
    {FIELD(TEXT, headline)},
    {NAMED("fma", FLAG, arithmetic.fma)},
    {NAMED("ftz", CHOICE, arithmetic.ftz), .choice_name = ftz_choice},
    {NAMED("fast_math", FLAG, arithmetic.fast_math)},
    {NAMED("approximate_division", FLAG, arithmetic.approximate_division), .is_optional = true},
    {NAMED("approximate_sqrt", FLAG, arithmetic.approximate_sqrt), .is_optional = true},
    {NAMED("tpb", UNSIGNED, arithmetic.tpb)},
    {FIELD(TEXTS, parameters)},
    {FIELD(UNSIGNED, steps)},
    {FIELD(UNSIGNED, repeat)},
    {FIELD(UNSIGNED, distinct_results)},
    {FIELD(FLAG, emulated)},
    {FIELD(TEXT, device_name)},
    {FIELD(TEXT, driver)},
    {FIELD(TEXT, compiler)},
    {FIELD(TEXT, arch)},
    {FIELD(TEXT, source_path)},
    {FIELD(TEXT, source_hash)},
    {FIELD(TEXT, nvcc_flags), .is_optional = true},
    {FIELD(TEXT, environment_flags), .is_optional = true},
    {FIELD(TEXT, origin), .is_optional = true},
    {NAMED("program_arguments", TEXT, program.arguments), .is_optional = true},
    {NAMED("program_output", TEXT, program.output), .is_optional = true},
    {NAMED("program_failure", TEXT, program.failure), .is_optional = true},
    {NAMED("round_trips", UNSIGNED, program.round_trips), .is_optional = true},
    {FIELD(REAL, reference_gpu_seconds), .is_optional = true},
    {FIELD(REAL, gpu_seconds)},
    {NAMED("sampled", FLAG, coverage.is_sampled), .is_optional = true},
    {NAMED("budget", REAL, coverage.budget), .is_optional = true},
    {NAMED("launches", COUNT, coverage.all.launches), .is_optional = true},
    {NAMED("blocks", COUNT, coverage.all.blocks), .is_optional = true},
    {NAMED("checked_launches", COUNT, coverage.checked.launches), .is_optional = true},
    {NAMED("checked_blocks", COUNT, coverage.checked.blocks), .is_optional = true},
    {NAMED("reference_kind", CHOICE, reference), .choice_name = reference_choice},
    {FIELD(UNSIGNED, precision)},
    {FIELD(CHOICE, settling), .choice_name = settling_choice},
    {FIELD(FLAG, order_dependent)},
    {FIELD(LIST, arrays), .members = array_fields, .append = append_array},
    {FIELD(LIST, kernels), .members = kernel_fields, .append = append_kernel, .is_optional = true},
    {FIELD(LIST, causes), .members = cause_fields, .append = append_cause},
    {FIELD(LIST, listings), .members = listing_fields, .append = append_listing, .is_optional = true},
    {FIELD(TEXTS, notes)},
    {FIELD(FLAG, explained)},
    {FIELD(LIST, experiments), .members = experiment_fields, .append = append_experiment},
    {FIELD(LIST, line_errors), .members = line_error_fields, .append = append_line_error},
    {FIELD(TEXTS, advice)},
    {FIELD(FLAG, errors_are_absolute), .is_optional = true},
    {0},
};

enum element_type part_type(const struct dump_part *part, const struct recorded_array *array)
{
    return part->type == ELEMENT_TYPE_COUNT ? array->type : part->type;
}

char *layout_dataset_path(const char *group, const char *array_name)
{
    return g_strdup_printf("/%s/%s", group, array_name);
}

hid_t layout_growth_type(void)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct growth_sample));
    H5Tinsert(type, "step", offsetof(struct growth_sample, step), H5T_NATIVE_UINT);
    H5Tinsert(type, "device", offsetof(struct growth_sample, device), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "cpu", offsetof(struct growth_sample, cpu), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "device_vs_cpu", offsetof(struct growth_sample, device_vs_cpu), H5T_NATIVE_DOUBLE);
    return type;
}

hid_t layout_stats_type(void)
{
#define ADD(member, member_type) H5Tinsert(type, #member, offsetof(struct stats, member), member_type)
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct stats));
    g_auto(h5_id) bins = H5Tarray_create2(H5T_NATIVE_UINT64, 1, &(hsize_t){STATS_BINS});
    ADD(count, H5T_NATIVE_UINT64);
    ADD(differing, H5T_NATIVE_UINT64);
    ADD(failing, H5T_NATIVE_UINT64);
    ADD(nonfinite_mismatch, H5T_NATIVE_UINT64);
    ADD(near_zero, H5T_NATIVE_UINT64);
    ADD(histogram, bins);
    ADD(fractional, H5T_NATIVE_HBOOL);
    ADD(max_ulp, H5T_NATIVE_DOUBLE);
    ADD(max_abs, H5T_NATIVE_DOUBLE);
    ADD(max_rel, H5T_NATIVE_DOUBLE);
    ADD(scale, H5T_NATIVE_DOUBLE);
    ADD(ulp_sum, H5T_NATIVE_LDOUBLE);
    ADD(signed_ulp_sum, H5T_NATIVE_LDOUBLE);
    ADD(error_squares, H5T_NATIVE_LDOUBLE);
    ADD(value_squares, H5T_NATIVE_LDOUBLE);
#undef ADD
    return type;
}
