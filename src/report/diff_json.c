#include "report/diff_report.h"

#include "report/stats_json.h"

#include <linkhash.h>
#include <stdio.h>

static json_object *json_listed(const struct diff_array *array, const struct listed *element)
{
    json_object *object = json_object_new_object();
    json_set(object, "index", json_index(element->index, array->rank, array->extent));
    if (element->row)
        json_set_text(object, "row", element->row);
    json_set_text(object, "a", element->value[A]);
    json_set_text(object, "b", element->value[B]);
    json_set_measure(object, "ulp", element->ulp);
    json_set_measure(object, "abs", element->gap);
    json_set_measure(object, "rel", element->rel);
    return object;
}

static json_object *json_named(const struct diff_result *result, const char *name, enum topic topic)
{
    static const char *const topics[] = {
        [TOPIC_RESULT] = "result", [TOPIC_TIMING] = "timing", [TOPIC_BANNER] = "banner"};
    json_object *object = json_object_new_object();
    json_set_text(object, "name", name);
    if (result->is_text)
        json_set_text(object, "topic", topics[topic]);
    if (result->name)
        json_set_text(object, "file", result->name);
    return object;
}

static json_object *json_array(const struct diff_result *result, const struct diff_array *array)
{
    static const char *const nearer[] = {[NEARER_A] = "a", [NEARER_B] = "b", [NEARER_NEITHER] = "neither"};
    json_object *object = json_named(result, array->name, array->topic);
    if (array->origin != FROM_TEXT)
        json_set(object, "shape", json_counts(array->extent, (size_t)array->rank));
    json_add_stats(object, &array->tally.stats, array->rank, array->extent);
    if (array->note)
        json_set_text(object, "note", array->note);
    if (array->first_line)
        json_set_count(object, "first_line", array->first_line);
    if (array->last_digits > 0)
        json_set_measure(object, "max_last_digits", array->last_digits);
    if (array->nearer) {
        json_set_text(object, "nearer", nearer[array->nearer]);
        json_set_measure(object, "a_l2_error", array->reference_error[A]);
        json_set_measure(object, "b_l2_error", array->reference_error[B]);
    }
    json_object *listed = array->tally.listed ? json_object_new_array() : NULL;
    for (guint i = 0; listed && i < array->tally.listed->len; i++)
        json_append(listed, json_listed(array, &g_array_index(array->tally.listed, struct listed, i)));
    if (listed)
        json_set(object, "elements", listed);
    return object;
}

static json_object *json_settings(const GPtrArray *settings)
{
    json_object *list = json_object_new_array();
    for (guint i = 0; i < settings->len; i++) {
        char **parts = settings->pdata[i];
        json_object *setting = json_object_new_object();
        json_set_text(setting, "name", parts[0]);
        json_set_text(setting, "a", parts[1]);
        json_set_text(setting, "b", parts[2]);
        json_append(list, setting);
    }
    return list;
}

static json_object *json_summary(json_object *object, const struct diff_result *result)
{
    json_set_text(object, "verdict", diff_verdict_name(result));
    json_set_text(object, "headline", diff_headline(result));
    json_set(object, "totals", json_add_stats(json_object_new_object(), &result->totals, -1, NULL));
    json_set(object, "notes", json_texts(result->notes));
    g_autoptr(GPtrArray) hints = g_ptr_array_new();
    for (guint i = 0; i < result->hints->len; i++)
        g_ptr_array_add(hints, (char *)diff_hint_text(result->hints->pdata[i]));
    json_set(object, "hints", json_texts(hints));
    if (result->settings)
        json_set(object, "settings", json_settings(result->settings));
    if (result->parting_line[A] || result->parting_line[B])
        json_set(object, "first_lines", json_counts(result->parting_line, SIDES));
    if (result->is_table) {
        json_set_count(object, "rows", result->row_count);
        json_set_count(object, "differing_rows", result->moved_row_count);
    }
    return object;
}

/* Long lists are printed an entry at a time, since a tree of them all would take many times the memory. */
static void print_value(json_object *value)
{
    fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE),
          stdout);
    json_object_put(value);
}

static void print_entry(json_object *entry, guint *count)
{
    fputs((*count)++ ? ",\n    " : "\n    ", stdout);
    print_value(entry);
}

enum list { FILES, FINDINGS, ARRAYS, ATTRIBUTES };

static void print_entries(const struct diff_result *result, enum list list, guint *count)
{
    if (list == FILES) {
        json_object *object = json_object_new_object();
        json_set_text(object, "name", result->name);
        print_entry(json_summary(object, result), count);
    }
    for (guint i = 0; list == FINDINGS && i < result->findings->len; i++) {
        const struct diff_finding *finding = result->findings->pdata[i];
        json_object *object = json_named(result, finding->name, finding->topic);
        json_set_text(object, "kind", finding_kind_name(finding->kind));
        json_set_text(object, "message", finding->message);
        print_entry(object, count);
    }
    for (guint i = 0; list >= ARRAYS && i < result->arrays->len; i++) {
        const struct diff_array *array = result->arrays->pdata[i];
        if ((array->origin == FROM_ATTRIBUTE) == (list == ATTRIBUTES))
            print_entry(json_array(result, array), count);
    }
}

void diff_report_json(const struct diff_inputs *inputs, const struct diff_result *result)
{
    static const char *const keys[] = {"files", "findings", "arrays", "attributes"};
    json_object *summary = json_summary(json_object_new_object(), result);
    json_set_text(summary, "a", inputs->path[A]);
    json_set_text(summary, "b", inputs->path[B]);
    const char *lead = "{";
    json_object_object_foreach(summary, key, value)
    {
        printf("%s\n  \"%s\": ", lead, key);
        print_value(json_object_get(value));
        lead = ",";
    }
    json_object_put(summary);
    for (enum list list = result->files ? FILES : FINDINGS; list <= ATTRIBUTES; list++) {
        guint count = 0;
        printf(",\n  \"%s\": [", keys[list]);
        for (guint i = 0; i < (result->files ? result->files->len : 1); i++)
            print_entries(result->files ? result->files->pdata[i] : result, list, &count);
        fputs(count ? "\n  ]" : "]", stdout);
    }
    puts("\n}");
}
