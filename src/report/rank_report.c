/* Arrays of the same name and type are the pieces of one. A rank without a reference is measured against the
 * CPU, which is another quantity, so such pieces are merged apart. */
#include "report/rank_report.h"

#include "report/run_report.h"
#include "report/stats_json.h"
#include "report/table.h"
#include "report/terminal.h"

struct rank {
    unsigned number;
    const char *dump, *summary;
    enum verdict verdict;
    bool passes;
    double largest_error; /* relative to an array's largest value */
};

struct merged_array {
    const char *name; /* interned */
    enum element_type type;
    enum pairing pairing;
    struct stats stats;
    unsigned worst_rank;
};

struct rank_report {
    GArray *ranks, *arrays;
};

struct rank_report *rank_report_new(void)
{
    struct rank_report report = {g_array_new(FALSE, FALSE, sizeof(struct rank)),
                                 g_array_new(FALSE, FALSE, sizeof(struct merged_array))};
    return g_memdup2(&report, sizeof report);
}

void rank_report_free(struct rank_report *report)
{
    g_array_unref(report->ranks);
    g_array_unref(report->arrays);
    g_free(report);
}

static void merge(struct rank_report *report, struct merged_array piece)
{
    for (guint i = 0; i < report->arrays->len; i++) {
        struct merged_array *whole = &g_array_index(report->arrays, struct merged_array, i);
        if (whole->name != piece.name || whole->type != piece.type || whole->pairing != piece.pairing)
            continue;
        if (piece.stats.max_ulp > whole->stats.max_ulp)
            whole->worst_rank = piece.worst_rank;
        stats_merge(&whole->stats, &piece.stats);
        return;
    }
    g_array_append_val(report->arrays, piece);
}

void rank_report_add(struct rank_report *report, unsigned number, const struct outcome *outcome)
{
    struct rank rank = {number,
                        g_intern_string(outcome->path),
                        run_report_summary(outcome),
                        outcome->record->verdict,
                        outcome_passes(outcome),
                        0};
    for (guint i = 0; i < outcome->array_count; i++) {
        const struct measured_array *array = &outcome->arrays[i];
        if (!array->has[outcome->main])
            continue;
        const struct stats *stats = &array->stats[outcome->main];
        rank.largest_error = MAX(rank.largest_error, stats_max_norm_error(stats));
        merge(report, (struct merged_array){g_intern_string(array->recorded->name), array->recorded->type,
                                            outcome->main, *stats, number});
    }
    g_array_append_val(report->ranks, rank);
}

static const struct rank *worst_rank(const struct rank_report *report)
{
    const struct rank *worst = &g_array_index(report->ranks, struct rank, 0);
    for (guint i = 1; i < report->ranks->len; i++) {
        const struct rank *rank = &g_array_index(report->ranks, struct rank, i);
        if (rank->passes == worst->passes ? rank->largest_error > worst->largest_error : !rank->passes)
            worst = rank;
    }
    return worst;
}

const char *rank_report_worst_dump(const struct rank_report *report)
{
    return worst_rank(report)->dump;
}

static const char *measured_against(const struct merged_array *array)
{
    return array->pairing == DEVICE_VS_CPU ? "cpu" : "reference";
}

static void print_verdicts(const struct rank_report *report)
{
    enum { MOST_NAMED = 8 };
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    const struct rank *ranks = (const void *)report->ranks->data;
    for (guint i = 0; i < report->ranks->len; i++) {
        if (!g_hash_table_add(said, (void *)ranks[i].summary))
            continue;
        g_autoptr(GPtrArray) alike = g_ptr_array_new();
        for (guint k = i; k < report->ranks->len; k++)
            if (g_str_equal(ranks[k].summary, ranks[i].summary))
                g_ptr_array_add(alike, (void *)text_format("%u", ranks[k].number));
        print_wrapped(2, text_format("%s on rank%s %s", ranks[i].summary, alike->len > 1 ? "s" : "",
                                     text_first_few(alike, alike->len, MOST_NAMED)));
    }
}

void rank_report_print(const struct rank_report *report)
{
    print_wrapped(0, styled(STYLE_BOLD, text_counted(report->ranks->len, "rank", "ranks, merged")));
    print_verdicts(report);
    putchar('\n');
    struct table *table = table_new(0);
    table_add_column(table, "array", ALIGN_LEFT, 0);
    table_add_column(table, "elements", ALIGN_RIGHT, 1);
    table_add_column(table, "device against", ALIGN_LEFT, 0);
    table_add_column(table, "max ULP", ALIGN_RIGHT, 0);
    table_add_column(table, "on rank", ALIGN_RIGHT, 0);
    table_add_column(table, "mean", ALIGN_RIGHT, 2);
    table_add_column(table, "rel. to max", ALIGN_RIGHT, 0);
    for (guint i = 0; i < report->arrays->len; i++) {
        const struct merged_array *array = &g_array_index(report->arrays, struct merged_array, i);
        table_add_cell(table, escaped(array->name));
        table_add_cell(table, text_count(array->stats.count));
        table_add_cell(table, measured_against(array));
        table_add_cell(table, text_ulp(array->stats.max_ulp, !array->stats.fractional));
        table_add_cell(table, text_format("%u", array->worst_rank));
        table_add_cell(table, text_ulp(stats_mean_ulp(&array->stats), false));
        table_add_cell(table, text_error(stats_max_norm_error(&array->stats)));
    }
    table_finish(table);
    print_title(styled(STYLE_BOLD, text_format("The worst is rank %u:", worst_rank(report)->number)));
}

void rank_report_add_json(const struct rank_report *report, json_object *object)
{
    json_object *ranks = json_object_new_array(), *arrays = json_object_new_array();
    for (guint i = 0; i < report->ranks->len; i++) {
        const struct rank *rank = &g_array_index(report->ranks, struct rank, i);
        json_object *entry = json_object_new_object();
        json_set_count(entry, "rank", rank->number);
        json_set_text(entry, "dump", rank->dump);
        json_set_text(entry, "verdict", verdict_name(rank->verdict));
        json_set_flag(entry, "passed", rank->passes);
        json_append(ranks, entry);
    }
    for (guint i = 0; i < report->arrays->len; i++) {
        const struct merged_array *array = &g_array_index(report->arrays, struct merged_array, i);
        json_object *entry = json_object_new_object();
        json_set_text(entry, "name", array->name);
        json_set_text(entry, "against", measured_against(array));
        json_set_count(entry, "worst_rank", array->worst_rank);
        json_set(entry, "stats", json_add_stats(json_object_new_object(), &array->stats, -1, NULL));
        json_append(arrays, entry);
    }
    json_set(object, "ranks", ranks);
    json_set(object, "merged_arrays", arrays);
}
