/* Each text is cut into its top-level items, and the items are sorted into the order that lets every name
 * be declared before its use: the declarations of functions, the variables, the bodies, the table of files.
 *
 * A symbol is public if its item starts with .visible, .weak or .common; of several definitions the first
 * is kept. A symbol without such a mark is private, and gets a suffix if an earlier file has taken its name.
 * The numbers of source files are shifted, so that each text has a range of its own. */
#include "program/link.h"

#include <stdbool.h>

#define NAME "[A-Za-z_$%][\\w$]*"

struct linked_item {
    char *text;
    char *name; /* of the function or variable; NULL for another kind of item */
    bool is_kernel, is_function, is_definition, is_private;
};

struct module_linker {
    GString *version, *target;
    GString *prototypes, *variables, *bodies, *tables;
    GHashTable *names;         /* of every symbol that is public, or private to an earlier file */
    GHashTable *defined;       /* the public symbols that some file defines */
    GHashTable *written;       /* the symbols that are in the output */
    GHashTable *renamed;       /* the private names of the current file that need its suffix */
    unsigned text_number;      /* of the current file */
    guint64 first_file, files; /* the shift of its file numbers, and the highest number so far */
};

static void free_item(void *pointer)
{
    struct linked_item *item = pointer;
    g_free(item->text);
    g_free(item->name);
    g_free(item);
}

static const char *skip_blanks_and_comments(const char *at)
{
    for (at += strspn(at, " \t\r\n"); g_str_has_prefix(at, "//"); at += strspn(at, " \t\r\n"))
        at += strcspn(at, "\n");
    return at;
}

/* An item ends with its line, with a semicolon, or with the brace that closes a body or a section. */
static const char *item_end(const char *at)
{
    static const char *const one_line[] = {".version", ".target", ".address_size", ".file"};
    for (size_t i = 0; i < G_N_ELEMENTS(one_line); i++)
        if (g_str_has_prefix(at, one_line[i]))
            return at + strcspn(at, "\n");
    bool has_initialiser = false;
    for (int depth = 0; *at; at++) {
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n") - 1;
        has_initialiser |= *at == '=' && depth == 0;
        depth += (*at == '{') - (*at == '}');
        if (depth == 0 && (*at == ';' || (*at == '}' && !has_initialiser)))
            return at + 1;
    }
    return at;
}

static struct linked_item *item_new(const char *begin, const char *end, const GRegex *declaration)
{
    struct linked_item *item = g_new0(struct linked_item, 1);
    item->text = g_strndup(begin, (size_t)(end - begin));
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(declaration, item->text, 0, &match))
        return item;
    g_autofree char *linkage = g_match_info_fetch(match, 1), *kind = g_match_info_fetch(match, 2);
    item->name = g_match_info_fetch(match, 3);
    item->is_kernel = g_str_equal(kind, "entry");
    item->is_function = item->is_kernel || g_str_equal(kind, "func");
    item->is_definition = item->is_function ? end[-1] == '}' : !g_str_equal(linkage, "extern");
    item->is_private = *linkage == '\0';
    return item;
}

static GPtrArray *cut_into_items(const char *text)
{
    /* Between the kind and the name stand directives, numbers, and lists in parentheses. */
    g_autoptr(GRegex) declaration =
        g_regex_new("^(?:\\.(visible|weak|common|extern)\\s+)?\\.(func|entry|global|const|shared)\\b"
                    "(?:\\s|\\.\\w+|\\d+|\\([^)]*\\))*+(" NAME ")",
                    G_REGEX_RAW, 0, NULL);
    GPtrArray *items = g_ptr_array_new_with_free_func(free_item);
    for (const char *at = skip_blanks_and_comments(text); *at;) {
        const char *end = item_end(at);
        g_ptr_array_add(items, item_new(at, end, declaration));
        at = skip_blanks_and_comments(end);
    }
    return items;
}

/* The match is a file's number with the word before it, a string, or a name. */
static gboolean relocate_token(const GMatchInfo *match, GString *result, void *context)
{
    struct module_linker *linker = context;
    g_autofree char *token = g_match_info_fetch(match, 0), *number = g_match_info_fetch(match, 2);
    if (number && *number) {
        g_autofree char *directive = g_match_info_fetch(match, 1);
        guint64 file = linker->first_file + g_ascii_strtoull(number, NULL, 10);
        linker->files = MAX(linker->files, file);
        g_string_append_printf(result, "%s %" G_GUINT64_FORMAT, directive, file);
        return false;
    }
    g_string_append(result, token);
    if (g_str_has_prefix(token, "$L__info_string") || g_hash_table_contains(linker->renamed, token))
        g_string_append_printf(result, "$%u", linker->text_number);
    return false;
}

static void keep_greater(GString *kept, const char *text)
{
    bool is_greater = strlen(text) == kept->len ? strcmp(text, kept->str) > 0 : strlen(text) > kept->len;
    if (is_greater)
        g_string_assign(kept, text);
}

static void add_directive(struct module_linker *linker, const char *text)
{
    if (g_str_has_prefix(text, ".version")) {
        keep_greater(linker->version, text);
    } else if (g_str_has_prefix(text, ".target")) {
        g_autofree char *without_options = g_strndup(text, strcspn(text, ","));
        keep_greater(linker->target, without_options);
    } else if (g_str_has_prefix(text, ".file") ||
               g_regex_match_simple("^\\.section\\s+\\.debug_str", text, G_REGEX_RAW, 0)) {
        g_string_append_printf(linker->tables, "%s\n", text);
    }
}

static void add_symbol(struct module_linker *linker, const struct linked_item *item, const char *text)
{
    bool is_defined_elsewhere =
        !item->is_definition && (item->is_private || g_hash_table_contains(linker->defined, item->name));
    if (is_defined_elsewhere || (!item->is_private && !g_hash_table_add(linker->written, item->name)))
        return;
    if (!item->is_function) {
        g_string_append_printf(linker->variables, "%s\n", text);
    } else if (!item->is_definition) {
        g_string_append_printf(linker->prototypes, "%s\n", text);
    } else {
        /* ptxas takes no declaration of a kernel that has bounds, and only a launch from the device needs
         * one. */
        if (!item->is_kernel)
            g_string_append_printf(linker->prototypes, "%.*s;\n", (int)strcspn(text, "{"), text);
        g_string_append_printf(linker->bodies, "%s\n", text);
    }
}

static void add_items(struct module_linker *linker, const GPtrArray *items)
{
    g_autoptr(GRegex) token =
        g_regex_new("(\\.loc|\\.file|inlined_at)\\s+(\\d+)|\"[^\"\\n]*\"|(?<![\\w.$])" NAME,
                    G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_hash_table_remove_all(linker->renamed);
    for (unsigned i = 0; i < items->len; i++) {
        const struct linked_item *item = items->pdata[i];
        if (item->is_private && item->is_definition && !g_hash_table_add(linker->names, item->name))
            g_hash_table_add(linker->renamed, item->name);
    }
    linker->first_file = linker->files;
    for (unsigned i = 0; i < items->len; i++) {
        const struct linked_item *item = items->pdata[i];
        g_autofree char *text =
            g_regex_replace_eval(token, item->text, -1, 0, 0, relocate_token, linker, NULL);
        if (item->name)
            add_symbol(linker, item, text);
        else
            add_directive(linker, text);
    }
}

static void note_public_symbols(const struct module_linker *linker, const GPtrArray *items)
{
    for (unsigned i = 0; i < items->len; i++) {
        const struct linked_item *item = items->pdata[i];
        if (!item->name || item->is_private)
            continue;
        g_hash_table_add(linker->names, item->name);
        if (item->is_definition)
            g_hash_table_add(linker->defined, item->name);
    }
}

char *link_ptx(const GPtrArray *texts)
{
    g_autoptr(GString) version = g_string_new(NULL), target = g_string_new(NULL),
                       prototypes = g_string_new(NULL), variables = g_string_new(NULL),
                       bodies = g_string_new(NULL), tables = g_string_new(NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal),
                          defined = g_hash_table_new(g_str_hash, g_str_equal),
                          written = g_hash_table_new(g_str_hash, g_str_equal),
                          renamed = g_hash_table_new(g_str_hash, g_str_equal);
    struct module_linker linker = {version, target,  prototypes, variables, bodies, tables, names,
                                   defined, written, renamed,    0,         0,      0};
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < texts->len; i++) {
        g_ptr_array_add(files, cut_into_items(texts->pdata[i]));
        note_public_symbols(&linker, files->pdata[i]);
    }
    for (; linker.text_number < files->len; linker.text_number++)
        add_items(&linker, files->pdata[linker.text_number]);

    /* The first text lends its opening comment, which names the compiler. */
    const char *first = texts->pdata[0];
    return g_strdup_printf("%.*s%s\n%s\n.address_size 64\n%s%s%s%s",
                           (int)(skip_blanks_and_comments(first) - first), first, version->str, target->str,
                           prototypes->str, variables->str, bodies->str, tables->str);
}
