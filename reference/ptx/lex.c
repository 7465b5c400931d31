#include "ptx/lex.h"

#include <string.h>

static const char *skip_blanks(const char *at, int *line)
{
    for (;;) {
        const char *end = at;
        if (g_ascii_isspace(*at)) {
            end = at + 1;
        } else if (at[0] == '/' && at[1] == '/') {
            end = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *close = strstr(at + 2, "*/");
            end = close ? close + 2 : strchr(at, '\0');
        }
        if (end == at)
            return at;
        for (; at < end; at++)
            *line += *at == '\n';
    }
}

static bool is_name_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$';
}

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

static const char *lex_number(const char *at, struct token *token)
{
    char *end = NULL;
    int prefix = at[0] == '0' ? g_ascii_tolower(at[1]) : '\0';
    if (prefix == 'f' || prefix == 'd' || prefix == 'b') {
        token->kind = prefix == 'f' ? TOKEN_F32 : prefix == 'd' ? TOKEN_F64 : TOKEN_INTEGER;
        token->value = g_ascii_strtoull(at + 2, &end, prefix == 'b' ? 2 : 16);
        return end + (*end == 'U');
    }
    token->kind = TOKEN_INTEGER;
    token->value = g_ascii_strtoull(at, &end, 0);
    char after_digits = at[strspn(at, "0123456789")];
    if (after_digits == '.' || g_ascii_tolower(after_digits) == 'e') {
        double real = g_ascii_strtod(at, &end);
        token->kind = TOKEN_F64;
        memcpy(&token->value, &real, sizeof real);
    }
    return end + (*end == 'U');
}

static size_t punctuation_length(const char *at)
{
    return (at[1] == at[0] && strchr("<>&|", at[0])) || (at[1] == '=' && strchr("<>=!", at[0])) ? 2 : 1;
}

static const char *string_end(const char *at)
{
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1];
    return at;
}

GArray *ptx_lex(const char *text, GStringChunk *names)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    g_autoptr(GString) spelling = g_string_new(NULL);
    int line = 1;
    for (const char *at = text;;) {
        at = skip_blanks(at, &line);
        struct token token = {.kind = TOKEN_PUNCTUATION, .line = line, .begin = (size_t)(at - text)};
        const char *end = at;
        if (!*at) {
            token.kind = TOKEN_END;
        } else if (g_ascii_isdigit(at[*at == '.'])) {
            end = lex_number(at, &token);
        } else if (*at == '"') {
            token.kind = TOKEN_STRING;
            end = string_end(at);
        } else if (*at == '.' || *at == '%' || is_name_character(*at)) {
            token.kind = *at == '.' ? TOKEN_DIRECTIVE : TOKEN_WORD;
            end = word_end(at, token.kind == TOKEN_WORD);
        } else {
            end += punctuation_length(at);
        }
        g_string_append_len(g_string_truncate(spelling, 0), at, end - at);
        if (token.kind == TOKEN_STRING) {
            g_autofree char *unquoted = g_str_has_suffix(spelling->str, "\\")
                                            ? g_strdup(spelling->str + 1)
                                            : g_strcompress(spelling->str + 1);
            g_string_assign(spelling, unquoted);
            end += *end == '"';
        }
        if (token.kind == TOKEN_WORD && strcmp(spelling->str, "WARP_SZ") == 0) {
            token.kind = TOKEN_INTEGER;
            token.value = 32;
        }
        token.text = g_string_chunk_insert_const(names, spelling->str);
        token.end = (size_t)(end - text);
        g_array_append_val(tokens, token);
        if (token.kind == TOKEN_END)
            return tokens;
        at = end;
    }
}
