#include "ptx/lex.h"

#include <string.h>

/* The end of the blank or comment that starts here, or `at` itself if none does. */
static const char *blank_end(const char *at)
{
    if (g_ascii_isspace(*at))
        return at + 1;
    if (at[0] == '/' && at[1] == '/')
        return strchrnul(at, '\n');
    if (at[0] == '/' && at[1] == '*') {
        const char *close = strstr(at + 2, "*/");
        return close ? close + 2 : strchr(at, '\0');
    }
    return at;
}

static const char *skip_blanks(const char *at, int *line)
{
    for (const char *end = blank_end(at); end != at; end = blank_end(at))
        for (; at < end; at++)
            *line += *at == '\n';
    return at;
}

static bool is_name_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$';
}

/* An opcode runs on through its modifiers, as in ld.shared::cta.u32, while a directive ends at the next dot.
 */
static const char *word_end(const char *at, bool takes_dots)
{
    for (at++;;) {
        if (is_name_character(*at) || (takes_dots && *at == '.'))
            at++;
        else if (at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

/* number: '0f' HEX | '0d' HEX | '0b' BINARY | an integer or a double as in C; then ['U']
 * The first two give the bits of an f32 and of an f64. Returns the end. */
static const char *lex_number(const char *at, struct token *token)
{
    char *end = NULL;
    int prefix = at[0] == '0' ? g_ascii_tolower(at[1]) : '\0';
    char after_digits = at[strspn(at, "0123456789")];
    if (prefix == 'f' || prefix == 'd') {
        token->kind = prefix == 'f' ? TOKEN_F32 : TOKEN_F64;
        token->value = g_ascii_strtoull(at + 2, &end, 16);
    } else if (after_digits == '.' || g_ascii_tolower(after_digits) == 'e') {
        double real = g_ascii_strtod(at, &end);
        token->kind = TOKEN_F64;
        memcpy(&token->value, &real, sizeof real);
    } else {
        token->kind = TOKEN_INTEGER;
        token->value = prefix == 'b' ? g_ascii_strtoull(at + 2, &end, 2) : g_ascii_strtoull(at, &end, 0);
    }
    return *end == 'U' ? end + 1 : end;
}

static const char *punctuation_end(const char *at)
{
    bool is_doubled = at[1] == at[0] && strchr("<>&|", at[0]);
    bool ends_in_equals = at[1] == '=' && strchr("<>=!", at[0]);
    return is_doubled || ends_in_equals ? at + 2 : at + 1;
}

/* Sets `spelling` to the text between the quotes, and returns the end. An open string ends with its line. */
static const char *lex_string(const char *at, GString *spelling)
{
    const char *first = at + 1, *end = first;
    for (; *end && *end != '"' && *end != '\n'; end++)
        if (end[0] == '\\' && end[1])
            end++;
    g_autofree char *escaped = g_strndup(first, (size_t)(end - first));
    /* GLib complains of a last backslash that escapes nothing. */
    g_autofree char *plain = g_str_has_suffix(escaped, "\\") ? g_strdup(escaped) : g_strcompress(escaped);
    g_string_assign(spelling, plain);
    return *end == '"' ? end + 1 : end;
}

/* Sets the kind and value of the token that starts here, and its `spelling`. Returns its end. */
static const char *lex_token(const char *at, struct token *token, GString *spelling)
{
    if (*at == '"') {
        token->kind = TOKEN_STRING;
        return lex_string(at, spelling);
    }
    const char *end = at;
    if (!*at) {
        token->kind = TOKEN_END;
    } else if (g_ascii_isdigit(at[0]) || (at[0] == '.' && g_ascii_isdigit(at[1]))) {
        end = lex_number(at, token);
    } else if (*at == '.' || *at == '%' || is_name_character(*at)) {
        token->kind = *at == '.' ? TOKEN_DIRECTIVE : TOKEN_WORD;
        end = word_end(at, token->kind == TOKEN_WORD);
    } else {
        token->kind = TOKEN_PUNCTUATION;
        end = punctuation_end(at);
    }
    g_string_append_len(g_string_truncate(spelling, 0), at, end - at);
    /* This is PTX's one named constant. */
    if (strcmp(spelling->str, "WARP_SZ") == 0) {
        token->kind = TOKEN_INTEGER;
        token->value = 32;
    }
    return end;
}

/* Most of a -G build's text is sections of debugging information, which nobody reads. Each gives two tokens,
 * `.section` and its closing brace. */
GArray *ptx_lex(const char *text, GStringChunk *names)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    g_autoptr(GString) spelling = g_string_new(NULL);
    int line = 1;
    bool is_in_section = false;
    for (const char *at = text;;) {
        at = skip_blanks(at, &line);
        struct token token = {.line = line, .begin = (size_t)(at - text)};
        at = lex_token(at, &token, spelling);
        bool is_closing =
            token.kind == TOKEN_END || (token.kind == TOKEN_PUNCTUATION && *spelling->str == '}');
        if (is_in_section && !is_closing)
            continue;
        is_in_section = token.kind == TOKEN_DIRECTIVE && strcmp(spelling->str, ".section") == 0;
        token.text = g_string_chunk_insert_const(names, spelling->str);
        token.end = (size_t)(at - text);
        g_array_append_val(tokens, token);
        if (token.kind == TOKEN_END)
            return tokens;
        g_assert(token.end > token.begin);
    }
}
