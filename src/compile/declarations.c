/* Finds the definitions of kernels in the preprocessed source. PTX has neither the names of their parameters
 * nor the templates that nothing instantiates. */
#include "compile/unit.h"

#include <string.h>

struct source_token {
    char *text;
    bool spaced; /* a blank came before it */
    struct location location;
};

static void clear_token(void *token)
{
    g_free(((struct source_token *)token)->text);
}

static void free_declaration(void *pointer)
{
    struct declaration *declaration = pointer;
    g_free(declaration->name);
    g_strfreev(declaration->parameters);
    g_free(declaration);
}

static void add_tokens(GArray *tokens, const GRegex *token_form, const char *line, struct location location)
{
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(token_form, line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int begin;
        g_match_info_fetch_pos(match, 0, &begin, NULL);
        struct source_token token = {g_match_info_fetch(match, 0),
                                     begin == 0 || g_ascii_isspace(line[begin - 1]), location};
        g_array_append_val(tokens, token);
    }
}

/* marker: # LINE "FILE" FLAG... */
static void read_marker(const struct unit *unit, const char *marker, struct location *location)
{
    const char *open = strchr(marker, '"'), *close = strrchr(marker, '"');
    if (!g_ascii_isdigit(marker[2]) || open == close)
        return;
    g_autofree char *escaped = g_strndup(open + 1, (size_t)(close - open - 1)),
                    *path = g_strcompress(escaped);
    *location =
        (struct location){unit_name_file(path, (void *)unit), (int)g_ascii_strtoll(marker + 2, NULL, 10) - 1};
}

/* The tokens of the user's own files. */
static GArray *tokenize(const struct unit *unit, char *text)
{
    g_autoptr(GRegex) token_form =
        g_regex_new("\"(\\\\.|[^\"\\\\])*+\"|'(\\\\.|[^'\\\\])*+'|[0-9][\\w.']*|[\\w\\x80-\\xff]+|::|\\S",
                    G_REGEX_RAW, 0, NULL);
    GArray *tokens = g_array_new(true, false, sizeof(struct source_token));
    g_array_set_clear_func(tokens, clear_token);
    struct location location = {0};
    for (char *line; (line = strsep(&text, "\n")); location.line++)
        if (g_str_has_prefix(line, "# "))
            read_marker(unit, line, &location);
        else if (location.file && *line != '#')
            add_tokens(tokens, token_form, line, location);
    return tokens;
}

/* Lists of tokens end with a NULL text. */
static bool is(const struct source_token *token, const char *text)
{
    return g_strcmp0(token->text, text) == 0;
}

/* The token after the bracket that closes the one at `token`. */
static const struct source_token *skip_group(const struct source_token *token, const char *close)
{
    const char *open = token->text;
    int depth = 0;
    do {
        depth += is(token, open) - is(token, close);
        token++;
    } while (depth > 0 && token->text);
    return token;
}

static const struct source_token *skip_attributes(const struct source_token *token)
{
    while (is(token, "__attribute__") && is(token + 1, "("))
        token = skip_group(token + 1, ")");
    return token;
}

static char *spell(const struct source_token *begin, const struct source_token *end)
{
    GString *text = g_string_new(NULL);
    for (const struct source_token *token = begin; (token = skip_attributes(token)) < end; token++)
        g_string_append_printf(text, "%s%s", token->spaced && text->len ? " " : "", token->text);
    return g_string_free(text, false);
}

/* head: ... NAME [<ARGUMENTS>] (PARAMETERS) ... , which is all before a function's body. */
static struct declaration *read_kernel(const struct source_token *token, const struct source_token *end,
                                       const char *scope)
{
    const struct source_token *name = NULL, *last = NULL;
    bool is_template = false;
    while ((token = skip_attributes(token)) < end && !is(token, "(")) {
        is_template |= is(token, "template");
        if (is(token, "<")) {
            token = skip_group(token, ">");
            continue;
        }
        if (!last || !(is(token, "::") || is(last, "::")))
            name = token;
        last = token++;
    }
    if (token >= end || !name)
        return NULL;
    g_autofree char *own_name = spell(name, last + 1), *list = spell(token + 1, skip_group(token, ")") - 1);
    struct declaration *kernel = g_new(struct declaration, 1);
    *kernel = (struct declaration){g_strconcat(scope, own_name, NULL),
                                   cxx_split(list, g_str_equal(list, "void") ? 0 : strlen(list)), is_template,
                                   name->location};
    return kernel;
}

static bool is_global(const struct source_token *token, const struct source_token *end)
{
    for (; token + 3 < end; token++)
        if (is(token, "__attribute__") && is(token + 3, "global"))
            return true;
    return false;
}

/* Reads a namespace's body, and returns the token after it. */
static const struct source_token *read_scope(const struct source_token *token, const char *scope,
                                             GPtrArray *kernels)
{
    const struct source_token *head = token;
    while (token->text && !is(token, "}")) {
        if (is(token, "(")) {
            token = skip_group(token, ")");
        } else if (is(token, ";")) {
            head = ++token;
        } else if (!is(token, "{")) {
            token++;
        } else if (is(head + is(head, "inline"), "namespace")) {
            g_autofree char *name = spell(head + is(head, "inline") + 1, token),
                            *inner = g_strconcat(scope, name, *name ? "::" : "", NULL);
            head = token = read_scope(token + 1, inner, kernels);
        } else if (is(head, "extern") && token == head + 2) {
            head = token = read_scope(token + 1, scope, kernels);
        } else {
            struct declaration *kernel = is_global(head, token) ? read_kernel(head, token, scope) : NULL;
            if (kernel)
                g_ptr_array_add(kernels, kernel);
            head = token = skip_group(token, "}");
        }
    }
    return token + (token->text != NULL);
}

GPtrArray *unit_declarations(const struct unit *unit, GError **error)
{
    g_autofree char *complaint = NULL, *text = unit_compile(unit, "-E", "", "", "", &complaint, error);
    if (complaint)
        diagnose(unit, complaint, error);
    if (!text)
        return NULL;
    g_autoptr(GArray) tokens = tokenize(unit, text);
    GPtrArray *kernels = g_ptr_array_new_with_free_func(free_declaration);
    read_scope(&g_array_index(tokens, struct source_token, 0), "", kernels);
    return kernels;
}
