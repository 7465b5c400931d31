#include "report/parting_report.h"

#include "report/kernel_table.h"
#include "report/table.h"
#include "report/terminal.h"

#include <math.h>

enum { LONGEST_NAME = 100, MOST_ROWS = 20 };

static const char *kernel_text(const char *name)
{
    return name ? text_clipped(escaped(name), LONGEST_NAME) : "nothing more";
}

static const char *inputs_text(const struct parting *parting)
{
    switch (parting->inputs) {
    case INPUTS_EQUAL: return "equal, so the difference arises in this kernel";
    case INPUTS_EQUAL_BUT_STRUCTS:
        return "all device memory was equal, and so were the numbers that it was given. A struct that it "
               "takes by "
               "value differed, which may be only its padding";
    case INPUTS_EQUAL_BUT_MEMORY:
        return "the arrays and numbers that it was given were equal, but other device memory differed, which "
               "it may "
               "reach through a stored pointer or a variable";
    case INPUTS_UNLIKE_NUMBERS: return "not equal: the host gave it other numbers";
    default:
        return text_format("not equal: %s differed already, by what the host had sent",
                           escaped(parting->unlike_input));
    }
}

static const char *element_text(const struct value_gap *gap, double value)
{
    return gap->type == ELEMENT_F64 || !element_is_float(gap->type) ? text_double(value)
                                                                    : text_format("%.9g", value);
}

static void print_gap(const struct parting *parting)
{
    const struct value_gap *gap = &parting->gap;
    if (!parting->has_gap) {
        print_hanging("  array   ", escaped(parting->array));
        print_hanging(
            "  gap     ",
            text_format(
                "not known, as its values were not kept; record both runs with --launches %" G_GUINT64_FORMAT,
                parting->launch));
        return;
    }
    print_hanging("  array   ", text_format("%s: %s of %s differ, first at [%" G_GUINT64_FORMAT "] (%s%s)",
                                            escaped(parting->array), text_count(gap->differing),
                                            text_counted(gap->count, "element", "elements"), gap->first,
                                            element_name(gap->type),
                                            gap->type_is_guessed ? ", by the look of the values" : ""));
    const char *size = isnan(gap->steps)
                           ? ""
                           : text_format(": %s ULP, and %s of the largest value", text_ulp(gap->steps, true),
                                         text_error(fabs(gap->a - gap->b) / gap->scale));
    print_hanging("  gap     ", text_format("largest at [%" G_GUINT64_FORMAT "], %s against %s%s", gap->worst,
                                            element_text(gap, gap->a), element_text(gap, gap->b), size));
}

void parting_print(const struct parting *parting, const char *runs)
{
    const char *launches = text_counted(parting->launch, "launch", "launches");
    if (parting->kind == PARTING_NONE) {
        print_wrapped(0, text_format("%s wrote the same bits in each of their %s.", runs, launches));
        return;
    }
    if (parting->kind == PARTING_UNKNOWN) {
        print_wrapped(0,
                      text_format("%s wrote the same bits in their first %s. The later ones were not hashed.",
                                  runs, launches));
        return;
    }
    print_wrapped(0, text_format("%s part at launch %s of %s.", runs, text_count(parting->launch),
                                 text_count(MAX(parting->launch_counts[0], parting->launch_counts[1]))));
    if (parting->kind == PARTING_KERNELS)
        print_hanging(
            "  kernel  ",
            text_format("the first launches %s, and the second %s. All earlier results were equal, so "
                        "the host chose otherwise",
                        kernel_text(parting->kernels[0]), kernel_text(parting->kernels[1])));
    else
        print_hanging("  kernel  ", text_format("%s, in its launch %s%s", kernel_text(parting->kernels[0]),
                                                text_count(parting->launch_of_kernel),
                                                parting->is_opaque ? " (opaque)" : ""));
    if (parting->origin.file)
        print_hanging("  line    ",
                      text_format("%s:%d", escaped(parting->origin.file), parting->origin.line));
    if (parting->kind == PARTING_KERNELS)
        return;
    print_hanging("  inputs  ", inputs_text(parting));
    print_gap(parting);
    if (parting->later_launches)
        print_hanging("  later   ", text_format("the results differ in %s of the next %s",
                                                text_count(parting->later_differing),
                                                text_counted(parting->later_launches, "launch", "launches")));
}

const char *parting_summary(const struct parting *parting)
{
    if (parting->kind == PARTING_NONE || parting->kind == PARTING_UNKNOWN)
        return text_format("the same bits in %s", text_counted(parting->launch, "launch", "launches"));
    return text_format("the runs part at launch %s, %s", text_count(parting->launch),
                       parting->kernels[0] ? parting->kernels[0] : parting->kernels[1]);
}

static json_object *gap_json(const struct value_gap *gap)
{
    json_object *object = json_object_new_object();
    json_set_text(object, "type", element_name(gap->type));
    json_set_flag(object, "type_is_guessed", gap->type_is_guessed);
    json_set_count(object, "count", gap->count);
    json_set_count(object, "differing", gap->differing);
    json_set_count(object, "first_element", gap->first);
    json_set_count(object, "worst_element", gap->worst);
    json_set(object, "a", json_value(gap->a));
    json_set(object, "b", json_value(gap->b));
    json_set_measure(object, "ulp", gap->steps);
    json_set_measure(object, "max_abs", fabs(gap->a - gap->b));
    return object;
}

json_object *parting_json(const struct parting *parting)
{
    static const char *const inputs[] = {"equal", "struct", "other-memory", "numbers", "array"};
    if (parting->kind != PARTING_RESULTS && parting->kind != PARTING_KERNELS)
        return NULL;
    json_object *object = json_object_new_object();
    json_set_text(object, "kind", parting->kind == PARTING_RESULTS ? "results" : "kernels");
    json_set_count(object, "launch", parting->launch);
    json_set_text(object, "kernel", parting->kernels[0]);
    json_set_text(object, "kernel_b", parting->kernels[1]);
    json_set_count(object, "launch_of_kernel", parting->launch_of_kernel);
    json_set_text(object, "file", parting->origin.file);
    json_set(object, "line", parting->origin.file ? json_object_new_int(parting->origin.line) : NULL);
    if (parting->kind == PARTING_KERNELS)
        return object;
    bool is_sure = parting->inputs == INPUTS_EQUAL || parting->inputs >= INPUTS_UNLIKE_NUMBERS;
    json_set_flag(object, "opaque", parting->is_opaque);
    json_set(object, "inputs_equal",
             is_sure ? json_object_new_boolean(parting->inputs == INPUTS_EQUAL) : NULL);
    json_set_text(object, "unlike_input", parting->inputs == INPUTS_EQUAL ? NULL : inputs[parting->inputs]);
    json_set_text(object, "array", parting->array);
    json_set(object, "gap", parting->has_gap ? gap_json(&parting->gap) : NULL);
    json_set_count(object, "later_launches", parting->later_launches);
    json_set_count(object, "later_differing", parting->later_differing);
    return object;
}

void opaque_kernels_print(const GArray *kernels)
{
    if (kernels->len == 0)
        return;
    print_wrapped(0, styled(STYLE_BOLD, "Opaque kernels, which are not checked"));
    struct table *table = table_new(2);
    table_add_column(table, "kernel", ALIGN_LEFT, 0);
    table_add_column(table, "launches", ALIGN_RIGHT, 0);
    table_add_column(table, "why", ALIGN_NOTE, 0);
    for (guint i = 0; i < MIN(kernels->len, MOST_ROWS); i++) {
        const struct opaque_kernel *kernel = &g_array_index(kernels, struct opaque_kernel, i);
        table_add_cell(table, escaped(kernel_short_name(kernel->name)));
        table_add_cell(table, text_count(kernel->launches));
        table_add_cell(table, escaped(kernel->reason));
    }
    table_finish(table);
    if (kernels->len > MOST_ROWS)
        printf("  and %s; --json lists them all\n", text_counted(kernels->len - MOST_ROWS, "more", "more"));
}

json_object *opaque_kernels_json(const GArray *kernels)
{
    json_object *list = json_object_new_array();
    for (guint i = 0; i < kernels->len; i++) {
        const struct opaque_kernel *kernel = &g_array_index(kernels, struct opaque_kernel, i);
        json_object *object = json_object_new_object();
        json_set_text(object, "name", kernel->name);
        json_set_count(object, "launches", kernel->launches);
        json_set_count(object, "checked_launches", 0);
        json_set_flag(object, "opaque", true);
        json_set(object, "own_error", NULL);
        json_set_text(object, "reason", kernel->reason);
        json_append(list, object);
    }
    return list;
}
