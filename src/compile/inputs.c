/* Each line of a list is a letter for its kind, then a path or a name.
 *
 * The headers that were read are not enough, since a new file can take the place of one, or answer a
 * __has_include. The preprocessor seeks a header as FOLDER/SUBFOLDER/NAME, where FOLDER is on its search path
 * or holds the including file. So the list has all such folders, subfolders and names, and every file that
 * exists at one of their combinations is an input. That takes in more than was really tried, which can only
 * cause a miss.
 *
 * A file at a relative path is known by its contents, as it may be a copy. One at an absolute path, such as
 * the compiler or its headers, is known by its inode and times, which cost far less to read. */
#include "compile/inputs.h"

#include <glib/gstdio.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum kind { FILE_READ = 'r', FOLDER = 'f', SUBFOLDER = 's', HEADER_NAME = 'n', VARIABLE = 'v' };

/* Some file systems round times down by this much. */
enum { COARSE_CLOCK_MICROSECONDS = 2 * G_USEC_PER_SEC };

static char *path_from(const char *folder, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

/* The first group of each match. */
static GPtrArray *find_all(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    return found;
}

/* Returns whether the line is new. */
static bool add(GHashTable *lines, enum kind kind, const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    return g_hash_table_add(lines, g_strdup_printf("%c%s", kind, escaped));
}

/* An #include may have spelled any tail of the path. */
static void add_spellings(GHashTable *lines, const char *path)
{
    g_autofree char *name = g_path_get_basename(path), *folder = g_path_get_dirname(path);
    add(lines, HEADER_NAME, name);
    add(lines, g_path_is_absolute(folder) ? FOLDER : SUBFOLDER, folder);
    for (const char *slash = folder; (slash = strchr(slash, '/')); slash++)
        add(lines, SUBFOLDER, slash + 1);
}

static bool is_installed(const char *path)
{
    return g_path_is_absolute(path) && strstr(path, "/include/");
}

/* Fails for a user's file that depends on the clock, or on a file whose name is not in its text. */
static bool add_header(GHashTable *lines, const char *folder, const char *path)
{
    if (!add(lines, FILE_READ, path))
        return true;
    g_autofree char *parent = g_path_get_dirname(path), *full = path_from(folder, path), *text = NULL;
    add(lines, FOLDER, parent);
    add_spellings(lines, path);
    if (!g_file_get_contents(full, &text, NULL, NULL))
        return false;
    if (strstr(text, "has_include") || strstr(text, "HAS_INCLUDE")) {
        g_autoptr(GPtrArray) sought = find_all("(?i)has_include\\w*\\s*\\(\\s*[<\"]([^>\"\\n]+)", text);
        for (unsigned i = 0; i < sought->len; i++)
            add_spellings(lines, sought->pdata[i]);
    }
    return is_installed(path) ||
           !g_regex_match_simple("__(DATE|TIME|TIMESTAMP)__|#\\s*embed|__has_include\\w*\\s*\\(\\s*[^<\"\\s]",
                                 text, G_REGEX_RAW, 0);
}

/* The preprocessor marks each file that it enters with the flag 1. */
static bool add_headers(GHashTable *lines, const char *folder, const char *preprocessed)
{
    g_autoptr(GPtrArray) entered = find_all("^# 1 \"([^<].*)\" 1\\b", preprocessed);
    for (unsigned i = 0; i < entered->len; i++) {
        g_autofree char *path = g_strcompress(entered->pdata[i]);
        if (!add_header(lines, folder, path))
            return false;
    }
    return entered->len > 0;
}

static bool add_search_path(GHashTable *lines, const char *log)
{
    g_autoptr(GPtrArray) searched = find_all("(?:search starts here:|\\G)\\n (.+)$", log);
    g_autoptr(GPtrArray) ignored = find_all("^ignoring \\w+ directory \"(.*)\"$", log);
    for (unsigned i = 0; i < searched->len; i++)
        add(lines, FOLDER, searched->pdata[i]);
    for (unsigned i = 0; i < ignored->len; i++)
        add(lines, FOLDER, ignored->pdata[i]);
    return searched->len > 0;
}

/* A script that stands in for a compiler may pass on any variable that it names. */
static void add_program(GHashTable *lines, const char *path)
{
    if (!g_path_is_absolute(path) || !add(lines, FILE_READ, path))
        return;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size < 2 || memcmp(g_mapped_file_get_contents(file), "#!", 2) != 0)
        return;
    g_autofree char *script = g_strndup(g_mapped_file_get_contents(file), size);
    g_autoptr(GPtrArray) variables = find_all("\\$\\{?([A-Za-z_]\\w*)", script);
    for (unsigned i = 0; i < variables->len; i++)
        add(lines, VARIABLE, variables->pdata[i]);
}

/* Adds `name` in each folder that one of nvcc's variables lists, whether it is there or not. */
static void add_program_in(GHashTable *lines, const char *log, const char *variable, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("^#\\$ %s=(.+)$", variable);
    g_autoptr(GPtrArray) values = find_all(pattern, log);
    for (unsigned i = 0; i < values->len; i++) {
        g_auto(GStrv) folders = g_strsplit(values->pdata[i], ":", -1);
        for (char **folder = folders; *folder; folder++) {
            g_autofree char *path = path_from(*folder, name);
            add_program(lines, path);
        }
    }
}

/* The log names the host compiler's parts by their full paths, and the toolkit's by their folders. */
static bool add_programs(GHashTable *lines, const char *log)
{
    add_program_in(lines, log, "_HERE_", "nvcc");
    add_program_in(lines, log, "_HERE_", "nvcc.profile");
    add_program_in(lines, log, "CICC_PATH", "cicc");
    add_program_in(lines, log, "PATH", "cicc");
    add_program_in(lines, log, "NVVMIR_LIBRARY_DIR", "libdevice.10.bc");
    g_autoptr(GPtrArray) commands = find_all("^#\\$ (.+?) .* -E ", log);
    for (unsigned i = 0; i < commands->len; i++) {
        g_autofree char *host_compiler = g_shell_unquote(commands->pdata[i], NULL);
        if (!host_compiler)
            return false;
        add_program_in(lines, log, "PATH", host_compiler);
    }
    g_autoptr(GPtrArray) paths = find_all("(?:^|[\\s\"'=,@])(/[^\\s\"':,]+)", log);
    for (unsigned i = 0; i < paths->len; i++)
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
            add_program(lines, paths->pdata[i]);
    return commands->len > 0;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void digest_sort(char **texts)
{
    qsort(texts, g_strv_length(texts), sizeof *texts, by_text);
}

/* The strings still belong to the set. */
static char **sorted(GHashTable *set)
{
    char **strings = (char **)g_hash_table_get_keys_as_array(set, NULL);
    digest_sort(strings);
    return strings;
}

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

char *inputs_list(const char *folder, const char *preprocessed, const char *log)
{
    g_autoptr(GHashTable) lines = set_new();
    if (!add_headers(lines, folder, preprocessed) || !add_search_path(lines, log) ||
        !add_programs(lines, log))
        return NULL;
    g_autofree char **in_order = sorted(lines);
    return g_strjoinv("\n", in_order);
}

void digest_text(GChecksum *digest, const char *text)
{
    g_checksum_update(digest, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void digest_status(GChecksum *digest, const GStatBuf *status)
{
    const gint64 stamp[] = {(gint64)status->st_ino,  status->st_size,        status->st_mtim.tv_sec,
                            status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    g_checksum_update(digest, (const guchar *)stamp, sizeof stamp);
}

void digest_stamp(GChecksum *digest, const char *path)
{
    GStatBuf status;
    digest_text(digest, path);
    if (g_stat(path, &status) == 0)
        digest_status(digest, &status);
}

/* Returns when the file last changed, or 0 if there is none. That is read after the contents, so that it
 * shows a change made meanwhile. */
static gint64 digest_file(GChecksum *digest, const char *folder, const char *path)
{
    g_autofree char *full = path_from(folder, path), *contents = NULL;
    size_t size = 0;
    GStatBuf status;
    if (!g_path_is_absolute(path) && g_file_test(full, G_FILE_TEST_IS_REGULAR))
        g_file_get_contents(full, &contents, &size, NULL);
    if (g_stat(full, &status) != 0 || S_ISDIR(status.st_mode))
        return 0;
    digest_text(digest, path);
    if (contents) {
        g_checksum_update(digest, (const guchar *)&size, sizeof size);
        g_checksum_update(digest, (const guchar *)contents, (gssize)size);
    } else {
        digest_status(digest, &status);
    }
    struct timespec changed = status.st_ctim;
    return changed.tv_sec * G_USEC_PER_SEC +
           (changed.tv_nsec ? changed.tv_nsec / 1000 : COARSE_CLOCK_MICROSECONDS);
}

/* Where headers may be sought. Some file systems ignore case, so the keys of the first two tables are in
 * lower case.
 */
struct search {
    const char *folder; /* where nvcc runs */
    GHashTable *names;
    /* Lists of subfolders by their first part. Those that no listing shows, such as "..", are under "". */
    GHashTable *subfolders;
    GHashTable *listings; /* by device and inode, since many paths lead to one folder */
    GHashTable *files;    /* those found */
};

static GHashTable *lists_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

static void add_subfolder(GHashTable *subfolders, char *subfolder)
{
    g_autofree char *first =
        g_ascii_strdown(subfolder, *subfolder == '.' ? 0 : (gssize)strcspn(subfolder, "/"));
    GPtrArray *list = g_hash_table_lookup(subfolders, first);
    if (!list) {
        list = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(subfolders, g_steal_pointer(&first), list);
    }
    g_ptr_array_add(list, subfolder);
}

/* The entries that may be a header or lead to one; NULL if it is no folder. */
static const GPtrArray *listing_of(const struct search *search, const char *place)
{
    g_autofree char *full = path_from(search->folder, place);
    GStatBuf status;
    if (g_stat(full, &status) != 0 || !S_ISDIR(status.st_mode))
        return NULL;
    g_autofree char *identity =
        g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    GPtrArray *listing = g_hash_table_lookup(search->listings, identity);
    if (listing)
        return listing;
    listing = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_insert(search->listings, g_steal_pointer(&identity), listing);
    g_autoptr(GDir) entries = g_dir_open(full, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (g_hash_table_contains(search->names, lower) || g_hash_table_contains(search->subfolders, lower))
            g_ptr_array_add(listing, g_strdup(name));
    }
    return listing;
}

static void search_place(const struct search *search, const char *place, bool descends);

static void search_subfolders(const struct search *search, const char *folder, const char *first_part)
{
    const GPtrArray *list = g_hash_table_lookup(search->subfolders, first_part);
    for (unsigned i = 0; list && i < list->len; i++) {
        g_autofree char *place = g_build_filename(folder, list->pdata[i], NULL);
        if (!g_str_equal(list->pdata[i], "."))
            search_place(search, place, false);
    }
}

/* Most subfolders are not there, which the folder's own listing tells without a call to the system. */
static void search_place(const struct search *search, const char *place, bool descends)
{
    const GPtrArray *listing = listing_of(search, place);
    for (unsigned i = 0; listing && i < listing->len; i++) {
        const char *name = listing->pdata[i];
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (g_hash_table_contains(search->names, lower))
            g_hash_table_add(search->files, g_build_filename(place, name, NULL));
        if (descends)
            search_subfolders(search, place, lower);
    }
    if (descends)
        search_subfolders(search, place, "");
}

/* The files that were read, and those that exist where a header may be sought. */
static GHashTable *files_of(const char *folder, char **lines)
{
    GHashTable *files = set_new();
    g_autoptr(GHashTable) names = set_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) subfolders = lists_new();
    g_autoptr(GHashTable) listings = lists_new();
    for (char **line = lines; *line; line++) {
        g_autofree char *text = g_strcompress(*line + 1);
        switch (**line) {
        case FILE_READ: g_hash_table_add(files, g_steal_pointer(&text)); break;
        case FOLDER: g_ptr_array_add(folders, g_steal_pointer(&text)); break;
        case SUBFOLDER: add_subfolder(subfolders, g_steal_pointer(&text)); break;
        case HEADER_NAME: g_hash_table_add(names, g_ascii_strdown(text, -1)); break;
        default: break;
        }
    }
    const struct search search = {folder, names, subfolders, listings, files};
    for (unsigned i = 0; i < folders->len; i++)
        search_place(&search, folders->pdata[i], true);
    return files;
}

char *inputs_digest(const char *folder, const char *key, const char *list, gint64 *last_change)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    digest_text(digest, key);
    digest_text(digest, list);
    g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line == VARIABLE && g_getenv(*line + 1)) {
            digest_text(digest, *line);
            digest_text(digest, g_getenv(*line + 1));
        }
    g_autoptr(GHashTable) files = files_of(folder, lines);
    g_autofree char **paths = sorted(files);
    *last_change = 0;
    for (char **path = paths; *path; path++) {
        gint64 changed = digest_file(digest, folder, *path);
        *last_change = MAX(*last_change, changed);
    }
    return g_strdup(g_checksum_get_string(digest));
}
