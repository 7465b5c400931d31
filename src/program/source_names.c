#include "program/source_names.h"

/* Such as x, grid.u or this->fields[i]. */
#define PATH "(?:this->)?([A-Za-z_]\\w*(?:\\.\\w+|->\\w+|\\[[^][]*\\])*)"
#define CAST "(?:\\([^()]*\\)\\s*|\\w+_cast<[^<>]*>\\s*\\(\\s*)?"

/* Without its comment; empty if the file cannot be read. */
static char *text_of(struct location line)
{
    g_autofree char *text = NULL;
    const char *at = line.file && g_file_get_contents(line.file, &text, NULL, NULL) ? text : "";
    for (int number = 1; *at && number < line.line; at++)
        number += *at == '\n';
    char *own = g_strndup(at, strcspn(at, "\n")), *comment = strstr(own, "//");
    if (comment)
        *comment = '\0';
    return own;
}

/* A line may hold several calls. The name that is meant is the last that starts before the call's column, or
 * else the first, since the column of a macro's argument is that of the macro. */
static const char *name_by(const char *pattern, const char *text, int column)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    const char *name = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        int start;
        g_match_info_fetch_pos(match, 0, &start, NULL);
        g_autofree char *found = g_match_info_fetch(match, 1);
        if (!name || start < column)
            name = g_intern_string(found);
    }
    return name;
}

const char *name_allocated_at(struct location line, int column)
{
    g_autofree char *text = text_of(line);
    const char *name = name_by("\\w*[aA]lloc\\w*\\s*\\(\\s*" CAST "&\\s*\\(?\\s*" PATH, text, column);
    return name ? name : name_by(PATH "\\.resize\\(", text, column);
}

const char *name_assigned_at(struct location line, int column)
{
    g_autofree char *text = text_of(line);
    return name_by(PATH "\\s*=(?!=)", text, column);
}
