/* Workers add findings in any order, so each entry keeps the occurrence that comes first by launch and
 * thread. Races are the exception: a single worker finds them all, in the order of the threads. */
#include "check/finding.h"

struct finding_entry {
    struct finding finding;
    GHashTable *places;
    enum value_effect effect; /* the strongest so far; VALUE_EFFECT_CERTAIN for a finding that is no origin */
    bool has_use;             /* of an origin: its second site is set */
};

/* An origin's number is one more than the index of its entry. */
struct findings {
    GMutex lock;
    GArray *entries;
    GArray *saved_entries; /* at the last checkpoint; they share their `places` with `entries` */
};

static void entry_clear(void *entry)
{
    g_hash_table_unref(((struct finding_entry *)entry)->places);
}

struct findings *findings_new(void)
{
    struct findings *findings = g_new0(struct findings, 1);
    g_mutex_init(&findings->lock);
    findings->entries = g_array_new(FALSE, FALSE, sizeof(struct finding_entry));
    g_array_set_clear_func(findings->entries, entry_clear);
    findings->saved_entries = g_array_new(FALSE, FALSE, sizeof(struct finding_entry));
    return findings;
}

void findings_free(struct findings *findings)
{
    g_mutex_clear(&findings->lock);
    g_array_unref(findings->entries);
    g_array_unref(findings->saved_entries);
    g_free(findings);
}

static struct finding_entry *entry_at(const struct findings *findings, guint index)
{
    return &g_array_index(findings->entries, struct finding_entry, index);
}

void findings_checkpoint(struct findings *findings)
{
    g_array_set_size(findings->saved_entries, 0);
    g_array_append_vals(findings->saved_entries, findings->entries->data, findings->entries->len);
}

/* A launch adds places only to the entries that it made itself, so those of older entries need no undoing. */
void findings_roll_back(struct findings *findings)
{
    g_array_set_size(findings->entries, findings->saved_entries->len);
    for (guint i = 0; i < findings->entries->len; i++)
        *entry_at(findings, i) = g_array_index(findings->saved_entries, struct finding_entry, i);
}

static bool is_race(const struct finding *finding)
{
    return finding->kind == FINDING_RACE || finding->kind == FINDING_SUSPECT_RACE;
}

static bool are_alike(const struct finding *a, const struct finding *b)
{
    const struct site *x = a->sites, *y = b->sites;
    if (a->kind != b->kind)
        return false;
    if (a->kind == FINDING_HARMLESS_RACE)
        return a->kernel == b->kernel && a->place.name == b->place.name && a->race.excuse == b->race.excuse;
    if (!is_race(a) && a->kind != FINDING_DIVERGENT_BARRIER && a->kind != FINDING_SUSPECT_BARRIER)
        return location_equal(x[0].location, y[0].location) && a->place.space == b->place.space;
    bool same_order =
        location_equal(x[0].location, y[0].location) && location_equal(x[1].location, y[1].location);
    bool swapped =
        location_equal(x[0].location, y[1].location) && location_equal(x[1].location, y[0].location);
    return same_order || swapped;
}

static bool has_earlier_thread(const struct site *a, const struct site *b)
{
    return a->block != b->block ? a->block < b->block : a->thread < b->thread;
}

static int compare_locations(struct location a, struct location b)
{
    return a.line != b.line ? a.line - b.line : g_strcmp0(a.file, b.file);
}

/* An unrelated signal may lie between two accesses by chance, so a fence is to blame only if it always is. A
 * race that has an excuse in one place has none if it lacks one in another. */
static void merge_race(struct finding *known, const struct finding *race)
{
    bool leaves_warp = known->race.leaves_warp || race->race.leaves_warp;
    bool leaves_block = known->race.leaves_block || race->race.leaves_block;
    bool clears_fence = known->race.reason >= RACE_NO_RELEASE_FENCE && race->race.reason < known->race.reason;
    bool voids_excuse = known->race.excuse && !race->race.excuse;
    if (clears_fence || voids_excuse) {
        known->sites[0] = race->sites[0];
        known->sites[1] = race->sites[1];
        known->place = race->place;
        known->race = race->race;
    }
    known->race.leaves_warp = leaves_warp;
    known->race.leaves_block = leaves_block;
}

static void merge_occurrence(struct finding_entry *entry, const struct finding *finding)
{
    struct finding *known = &entry->finding;
    if (finding->kind == FINDING_HARMLESS_RACE) {
        if (compare_locations(finding->sites[0].location, known->sites[0].location) < 0)
            known->sites[0].location = finding->sites[0].location;
        return;
    }
    if (is_race(finding))
        merge_race(known, finding);
    if (finding->launch != known->launch)
        return;
    if (!is_race(finding) && has_earlier_thread(&finding->sites[0], &known->sites[0])) {
        struct site use = known->sites[1];
        *known = *finding;
        if (entry->has_use)
            known->sites[1] = use;
    }
    uint64_t key = (uint64_t)finding->place.offset ^ (uint64_t)finding->place.array << 48;
    if (g_hash_table_size(entry->places) < MOST_PLACES)
        g_hash_table_add(entry->places, GSIZE_TO_POINTER(key));
}

/* Returns the index of the entry. */
static guint merge(struct findings *findings, const struct finding *finding)
{
    guint index = 0;
    while (index < findings->entries->len && !are_alike(&entry_at(findings, index)->finding, finding))
        index++;
    if (index == findings->entries->len) {
        struct finding_entry entry = {.finding = *finding, .places = g_hash_table_new(NULL, NULL)};
        g_array_append_val(findings->entries, entry);
    }
    merge_occurrence(entry_at(findings, index), finding);
    return index;
}

void findings_add(struct findings *findings, const struct finding *finding)
{
    g_mutex_lock(&findings->lock);
    guint index = merge(findings, finding);
    entry_at(findings, index)->effect = VALUE_EFFECT_CERTAIN;
    g_mutex_unlock(&findings->lock);
}

unsigned findings_add_origin(struct findings *findings, const struct finding *origin)
{
    g_mutex_lock(&findings->lock);
    guint number = merge(findings, origin) + 1;
    g_mutex_unlock(&findings->lock);
    return number < MOST_ORIGINS ? number : UNKNOWN_ORIGIN;
}

static bool is_known(const struct findings *findings, unsigned origin)
{
    return origin != UNKNOWN_ORIGIN && origin <= findings->entries->len;
}

/* The strongest effect is the one to name, and of those the first by line and thread. */
void findings_add_effect(struct findings *findings, unsigned origin, const struct finding *use,
                         enum value_effect effect)
{
    g_mutex_lock(&findings->lock);
    struct finding_entry *entry =
        entry_at(findings, is_known(findings, origin) ? origin - 1 : merge(findings, use));
    const struct site *site = &use->sites[0], *known = &entry->finding.sites[1];
    int by_line = compare_locations(site->location, known->location);
    bool comes_first = by_line < 0 || (by_line == 0 && has_earlier_thread(site, known));
    if (!entry->has_use || effect > entry->effect || (effect == entry->effect && comes_first))
        entry->finding.sites[1] = *site;
    entry->effect = MAX(entry->effect, effect);
    entry->has_use = true;
    g_mutex_unlock(&findings->lock);
}

void findings_confirm(struct findings *findings, unsigned origin)
{
    if (is_known(findings, origin))
        entry_at(findings, origin - 1)->effect = VALUE_EFFECT_CERTAIN;
}

static int by_kind_and_line(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    int order = (int)x->kind - (int)y->kind;
    for (int i = 0; i < 2 && order == 0; i++)
        order = compare_locations(x->sites[i].location, y->sites[i].location);
    if (order == 0)
        order = (int)x->place.space - (int)y->place.space;
    if (order == 0)
        order = g_strcmp0(x->place.name, y->place.name);
    return order ? order : (int)x->race.excuse - (int)y->race.excuse;
}

GArray *findings_list(struct findings *findings)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct finding));
    for (guint i = 0; i < findings->entries->len; i++) {
        const struct finding_entry *entry = entry_at(findings, i);
        struct finding finding = entry->finding;
        finding.elements = g_hash_table_size(entry->places);
        if (entry->effect == VALUE_EFFECT_POSSIBLE)
            finding.kind =
                finding.kind == FINDING_UNWRITTEN ? FINDING_SUSPECT_READ : FINDING_SUSPECT_CONVERSION;
        if (entry->effect != VALUE_EFFECT_NONE_YET)
            g_array_append_val(list, finding);
    }
    g_array_sort(list, by_kind_and_line);
    return list;
}
