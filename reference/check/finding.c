#include "check/finding.h"

/* Once the marks run out, a value has this one, and is reported where it takes effect. */
enum { UNKNOWN_ORIGIN = UINT8_MAX };

struct entry {
    struct finding finding;
    GHashTable *places;
    bool is_reported; /* of an origin: false until its value has an effect */
    bool only_steers; /* likewise: all its effects are branches */
};

struct findings {
    GMutex lock;
    GArray *entries;
    guint origins[UNKNOWN_ORIGIN]; /* mark -> entry */
    unsigned next_origin;
    GArray *saved_entries; /* at the last checkpoint; they share their `places` with `entries` */
    unsigned saved_next_origin;
};

static void entry_clear(void *entry)
{
    g_hash_table_unref(((struct entry *)entry)->places);
}

struct findings *findings_new(void)
{
    struct findings *findings = g_new0(struct findings, 1);
    g_mutex_init(&findings->lock);
    findings->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    g_array_set_clear_func(findings->entries, entry_clear);
    findings->saved_entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    findings->next_origin = FIRST_ORIGIN;
    return findings;
}

void findings_free(struct findings *findings)
{
    g_mutex_clear(&findings->lock);
    g_array_unref(findings->entries);
    g_array_unref(findings->saved_entries);
    g_free(findings);
}

void findings_checkpoint(struct findings *findings)
{
    g_array_set_size(findings->saved_entries, 0);
    g_array_append_vals(findings->saved_entries, findings->entries->data, findings->entries->len);
    findings->saved_next_origin = findings->next_origin;
}

/* A launch adds places only to the entries that it made itself, so those of older entries need no undoing. */
void findings_roll_back(struct findings *findings)
{
    g_array_set_size(findings->entries, findings->saved_entries->len);
    for (guint i = 0; i < findings->entries->len; i++)
        g_array_index(findings->entries, struct entry, i) =
            g_array_index(findings->saved_entries, struct entry, i);
    findings->next_origin = findings->saved_next_origin;
}

static bool is_race(const struct finding *finding)
{
    return finding->kind == FINDING_RACE || finding->kind == FINDING_MARKING;
}

static bool same_lines(const struct finding *a, const struct finding *b)
{
    const struct site *x = a->sites, *y = b->sites;
    if (a->kind != b->kind)
        return false;
    if (!is_race(a) && a->kind != FINDING_DIVERGENT_BARRIER)
        return location_equal(x[0].location, y[0].location) && a->place.space == b->place.space;
    return (location_equal(x[0].location, y[0].location) && location_equal(x[1].location, y[1].location)) ||
           (location_equal(x[0].location, y[1].location) && location_equal(x[1].location, y[0].location));
}

static bool comes_first(const struct site *a, const struct site *b)
{
    return a->block != b->block ? a->block < b->block : a->thread < b->thread;
}

static guint merge(struct findings *findings, const struct finding *finding)
{
    guint index = 0;
    while (index < findings->entries->len &&
           !same_lines(&g_array_index(findings->entries, struct entry, index).finding, finding))
        index++;
    if (index == findings->entries->len) {
        struct entry entry = {.finding = *finding, .places = g_hash_table_new(NULL, NULL)};
        g_array_append_val(findings->entries, entry);
    }
    struct entry *entry = &g_array_index(findings->entries, struct entry, index);
    entry->finding.leaves_warp |= finding->leaves_warp;
    entry->finding.lacks_fence |= finding->lacks_fence;
    entry->finding.leaves_block |= finding->leaves_block;
    if (finding->launch == entry->finding.launch) {
        /* Races are found by one worker, in order; the rest by any. */
        if (!is_race(finding) && comes_first(&finding->sites[0], &entry->finding.sites[0])) {
            entry->finding.sites[0] = finding->sites[0];
            entry->finding.place = finding->place;
            if (finding->kind == FINDING_DIVERGENT_BARRIER)
                entry->finding.sites[1] = finding->sites[1];
        }
        uint64_t key = (uint64_t)finding->place.offset ^ (uint64_t)finding->place.array << 48;
        if (g_hash_table_size(entry->places) < MOST_PLACES)
            g_hash_table_add(entry->places, GSIZE_TO_POINTER(key));
    }
    return index;
}

static bool sees_mark(const struct site *read, const struct site *write)
{
    return read->access == ACCESS_READ &&
           (write->marking == IMPROVES_MARK || (write->marking == SETS_MARK && read->marking == TESTS_MARK));
}

void findings_add(struct findings *findings, const struct finding *finding)
{
    struct finding sorted = *finding;
    const struct site *sites = finding->sites;
    if (finding->kind == FINDING_RACE && finding->place.space == SPACE_GLOBAL &&
        (sees_mark(&sites[0], &sites[1]) || sees_mark(&sites[1], &sites[0])))
        sorted.kind = FINDING_MARKING;
    g_mutex_lock(&findings->lock);
    guint index = merge(findings, &sorted);
    g_array_index(findings->entries, struct entry, index).is_reported = true;
    g_mutex_unlock(&findings->lock);
}

uint8_t findings_add_origin(struct findings *findings, const struct finding *read)
{
    g_mutex_lock(&findings->lock);
    guint index = merge(findings, read);
    unsigned mark = FIRST_ORIGIN;
    while (mark < findings->next_origin && findings->origins[mark] != index)
        mark++;
    if (mark == findings->next_origin && mark < UNKNOWN_ORIGIN)
        findings->origins[findings->next_origin++] = index;
    g_mutex_unlock(&findings->lock);
    return (uint8_t)mark;
}

void findings_add_effect(struct findings *findings, uint8_t origin, const struct finding *effect,
                         bool is_branch)
{
    g_mutex_lock(&findings->lock);
    guint index = origin == UNKNOWN_ORIGIN ? merge(findings, effect) : findings->origins[origin];
    struct entry *entry = &g_array_index(findings->entries, struct entry, index);
    const struct site *site = &effect->sites[0], *known = &entry->finding.sites[1];
    if (!entry->is_reported || site->location.line < known->location.line ||
        (site->location.line == known->location.line && comes_first(site, known)))
        entry->finding.sites[1] = *site;
    entry->only_steers = is_branch && (entry->only_steers || !entry->is_reported);
    entry->is_reported = true;
    g_mutex_unlock(&findings->lock);
}

static int by_kind_and_line(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    int order = (int)x->kind - (int)y->kind;
    for (int i = 0; i < 2 && order == 0; i++)
        order = x->sites[i].location.line - y->sites[i].location.line;
    /* Workers add findings in any order, so nothing may be left to it. */
    for (int i = 0; i < 2 && order == 0; i++)
        order = g_strcmp0(x->sites[i].location.file, y->sites[i].location.file);
    return order ? order : (int)x->place.space - (int)y->place.space;
}

GArray *findings_list(struct findings *findings)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct finding));
    for (guint i = 0; i < findings->entries->len; i++) {
        struct entry *entry = &g_array_index(findings->entries, struct entry, i);
        struct finding finding = entry->finding;
        finding.elements = g_hash_table_size(entry->places);
        finding.kind = entry->only_steers ? FINDING_STEERING : finding.kind;
        if (entry->is_reported)
            g_array_append_val(list, finding);
    }
    g_array_sort(list, by_kind_and_line);
    return list;
}

const char *finding_words(enum finding_kind kind)
{
    return kind == FINDING_RACE || kind == FINDING_MARKING         ? "a data race"
           : kind == FINDING_DIVERGENT_BARRIER                     ? "a divergent barrier"
           : kind == FINDING_UNWRITTEN || kind == FINDING_STEERING ? "a read of unwritten memory"
                                                                   : "an access out of bounds";
}
