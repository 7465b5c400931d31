#include "base/suggest.h"

#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b), cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    if (rows > LONGEST_NAME || columns > LONGEST_NAME)
        return G_MAXSIZE;
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[rows][columns];
}

const char *suggest_nearest(const char *name, const char *const *candidates, gssize count)
{
    size_t length = strlen(name), allowed = MAX(1, (length + 1) / 3), least = allowed + 1;
    const char *nearest = NULL;
    for (gssize i = 0; count < 0 ? candidates[i] != NULL : i < count; i++) {
        size_t distance = edit_distance(name, candidates[i]);
        if (length >= 3 && g_str_has_prefix(candidates[i], name))
            distance = MIN(distance, allowed);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

char *suggest_instead(const char *nearest)
{
    return nearest ? g_strdup_printf("; did you mean '%s'?", nearest) : g_strdup("");
}

char *suggest(const char *name, const char *const *candidates, gssize count)
{
    return suggest_instead(suggest_nearest(name, candidates, count));
}
