#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static const char *keep(const char *text)
{
    static GMutex lock;
    static GStringChunk *kept;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!kept)
        kept = g_string_chunk_new(1 << 16);
    return g_string_chunk_insert(kept, text);
}

const char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(text);
}

int text_width(const char *text)
{
    int width = 0;
    for (const char *at = text; *at;) {
        if (*at == '\033') {
            at += strcspn(at, "m");
            at += *at != '\0';
            continue;
        }
        gunichar character = g_utf8_get_char_validated(at, -1);
        bool valid = g_unichar_validate(character);
        width += !valid ? 1 : g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
        at = valid ? g_utf8_next_char(at) : at + 1;
    }
    return width;
}

const char *text_clipped(const char *text, int width)
{
    if (text_width(text) <= width)
        return text;
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MAX(width, 0)));
    while (*start && text_width(start) > width - 3)
        *g_utf8_prev_char(start + strlen(start)) = '\0';
    return text_format("%s...", start);
}

static bool is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

const char *text_escape(const char *raw, bool utf8)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = raw; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        bool valid = g_unichar_validate(character);
        if (valid && is_printable(character) && (utf8 || character < 0x80))
            g_string_append_unichar(text, character);
        else if (*at == '\n' || *at == '\t' || *at == '\r')
            g_string_append(text, *at == '\n' ? "\\n" : *at == '\t' ? "\\t" : "\\r");
        else if (!valid || character < 0x80)
            g_string_append_printf(text, "\\x%02x", (unsigned char)*at);
        else
            g_string_append_printf(text, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
        at = valid ? g_utf8_next_char(at) : at + 1;
    }
    return keep(text->str);
}

const char *text_joined(const char *first, const char *second)
{
    return *first ? text_format("%s; %s", first, second) : second;
}

static const char *with_commas(const GPtrArray *words, guint count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)words->pdata[i]);
    return keep(text->str);
}

const char *text_listed(const GPtrArray *words)
{
    if (words->len < 2)
        return with_commas(words, words->len);
    return text_format("%s and %s", with_commas(words, words->len - 1),
                       (const char *)words->pdata[words->len - 1]);
}

const char *text_first_few(const GPtrArray *words, uint64_t total, guint most)
{
    guint shown = MIN(words->len, most);
    const char *text = with_commas(words, shown);
    return total > shown ? text_format("%s and %s more", text, text_count(total - shown)) : text;
}

const char *text_count(uint64_t count)
{
    if (count < 1000)
        return text_format("%" PRIu64, count);
    return text_format("%s,%03" PRIu64, text_count(count / 1000), count % 1000);
}

const char *text_counted(uint64_t count, const char *singular, const char *plural)
{
    return text_format("%s %s", text_count(count), count == 1 ? singular : plural);
}

const char *text_ulp(double ulp, bool whole)
{
    double size = fabs(ulp);
    if (size < 0.005 || !(size < 999999.5))
        return text_error(ulp);
    if (whole || size >= 99.95)
        return text_format("%s%s", ulp < 0 ? "-" : "", text_count((uint64_t)round(size)));
    return text_format(size < 9.995 ? "%.2f" : "%.1f", ulp);
}

const char *text_error(double error)
{
    double size = fabs(error);
    if (isnan(error))
        return "-";
    if (size == 0)
        return "0";
    if (size < 0.00995 || size >= 999.5)
        return text_format("%.1e", error);
    return text_format(size < 9.95 ? "%#.2g" : "%.0f", error);
}

const char *text_percent(uint64_t part, uint64_t whole)
{
    if (part == 0 || part == whole)
        return part ? "100%" : "0%";
    double percent = 100 * (double)part / (double)whole;
    if (percent < 0.1 || percent > 99.9)
        return percent < 0.1 ? "<0.1%" : ">99.9%";
    return text_format(percent < 1 || percent > 99 ? "%.1f%%" : "%.0f%%", percent);
}

const char *text_seconds(double seconds)
{
    if (isnan(seconds))
        return "-";
    if (seconds < 0.9995e-3)
        return text_format("%.3g us", seconds * 1e6);
    if (seconds < 0.9995)
        return text_format("%.3g ms", seconds * 1e3);
    return text_format(seconds < 100 ? "%.3g s" : "%.0f s", seconds);
}

const char *text_double(double value)
{
    if (isnan(value))
        return "nan";
    /* A normal number survives DBL_DIG digits, and %g drops the zeros at the end. */
    char text[32];
    for (int digits = fabs(value) < DBL_MIN ? 1 : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        g_snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return keep(text);
}

const char *text_shape(int rank, const uint64_t *extent)
{
    g_autoptr(GString) text = g_string_new(rank ? "" : "scalar");
    for (int axis = 0; axis < rank; axis++)
        g_string_append_printf(text, "%s%" PRIu64, axis ? "x" : "", extent[axis]);
    return keep(text->str);
}

const char *text_index(int rank, const uint64_t *extent, uint64_t index)
{
    const char *text = "";
    for (int axis = rank - 1; axis >= 0; axis--) {
        uint64_t size = MAX(extent[axis], 1);
        text = text_format("%s%" PRIu64 "%s", axis ? "," : "[", index % size, *text ? text : "]");
        index /= size;
    }
    return text;
}

const char *text_shell_word(const char *word)
{
    if (*word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,/:@%")])
        return word;
    g_autofree char *quoted = g_shell_quote(word);
    return keep(quoted);
}

bool text_matches(const char *pattern, const char *text)
{
    g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1),
                    *valid_text = g_utf8_make_valid(text, -1);
    return g_pattern_match_simple(valid_pattern, valid_text);
}
