#include "stats/tolerance.h"

#include "base/error.h"
#include "base/suggest.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

struct bound {
    enum tolerance_kind kind;
    char *glob; /* NULL: every array */
    double value;
    bool used;
    char *hint; /* about a name that the glob nearly matched */
};

static void clear_bound(void *bound)
{
    g_free(((struct bound *)bound)->glob);
    g_free(((struct bound *)bound)->hint);
}

bool tolerances_add(struct tolerances *tolerances, enum tolerance_kind kind, const char *argument,
                    GError **error)
{
    static const char *const options[] = {"--ulp", "--atol", "--rtol"};
    const char *equals = strrchr(argument, '='), *digits = equals ? equals + 1 : argument;
    char *end;
    double value = g_ascii_strtod(digits, &end);
    if (end == digits || *end || !isfinite(value) || value < 0 || equals == argument)
        return fail(error, "%s wants a number that is not negative, or GLOB=NUMBER, not '%s'", options[kind],
                    argument);
    if (!tolerances->bounds) {
        tolerances->bounds = g_array_new(false, false, sizeof(struct bound));
        g_array_set_clear_func(tolerances->bounds, clear_bound);
    }
    struct bound bound = {kind, equals ? g_strndup(argument, (size_t)(equals - argument)) : NULL,
                          .value = value};
    g_array_append_val(tolerances->bounds, bound);
    return true;
}

void tolerances_clear(struct tolerances *tolerances)
{
    g_clear_pointer(&tolerances->bounds, g_array_unref);
}

bool tolerances_given(const struct tolerances *tolerances)
{
    return tolerances && tolerances->bounds;
}

guint tolerances_count(const struct tolerances *tolerances)
{
    return tolerances_given(tolerances) ? tolerances->bounds->len : 0;
}

bool *tolerance_was_used(const struct tolerances *tolerances, guint number)
{
    return &g_array_index(tolerances->bounds, struct bound, number).used;
}

bool tolerance_given(struct tolerance tolerance)
{
    return tolerance.ulp >= 0 || tolerance.atol >= 0 || tolerance.rtol >= 0;
}

bool glob_matches(const char *glob, const char *path)
{
    bool anchored = *glob == '/';
    glob += anchored;
    for (const char *tail = path; tail; tail = anchored ? NULL : strchr(tail + 1, '/')) {
        const char *name = tail + (*tail == '/');
        /* The plain comparison serves names that hold brackets, such as "T [K]". */
        if (strcmp(glob, name) == 0 || fnmatch(glob, name, FNM_LEADING_DIR) == 0)
            return true;
        if (!*tail)
            break;
    }
    return false;
}

static void note_near_miss(struct bound *bound, const char *path)
{
    const char *name = strchr(bound->glob, '/') || !strchr(path, '/') ? path : strrchr(path, '/') + 1;
    if (!bound->hint && suggest_nearest(bound->glob, &name, 1))
        bound->hint = suggest_instead(name);
}

struct tolerance tolerances_for_part(const struct tolerances *tolerances, const char *owner, const char *name)
{
    double values[] = {-1, -1, -1};
    bool named[] = {false, false, false};
    for (guint i = 0; tolerances_given(tolerances) && i < tolerances->bounds->len; i++) {
        struct bound *bound = &g_array_index(tolerances->bounds, struct bound, i);
        if (bound->glob ? glob_matches(bound->glob, name) || (owner && glob_matches(bound->glob, owner))
                        : !named[bound->kind]) {
            values[bound->kind] = bound->value;
            named[bound->kind] = bound->glob;
            bound->used = true;
        } else if (bound->glob && !bound->used) {
            note_near_miss(bound, name);
        }
    }
    return (struct tolerance){values[TOLERANCE_ULP], values[TOLERANCE_ATOL], values[TOLERANCE_RTOL]};
}

struct tolerance tolerances_for(const struct tolerances *tolerances, const char *name)
{
    return tolerances_for_part(tolerances, NULL, name);
}

bool tolerances_all_used(const struct tolerances *tolerances, GError **error)
{
    for (guint i = 0; tolerances_given(tolerances) && i < tolerances->bounds->len; i++) {
        const struct bound *bound = &g_array_index(tolerances->bounds, struct bound, i);
        if (bound->glob && !bound->used)
            return fail(error, "the tolerance for '%s' matches no compared array%s", bound->glob,
                        bound->hint ? bound->hint : "");
    }
    return true;
}
