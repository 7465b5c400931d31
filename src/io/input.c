#include "io/input.h"

#include "base/error.h"

#include <string.h>

enum { LONGEST_TEXT = 1 << 20 };

void input_open(struct input *input, const struct source *source)
{
    memset(input, 0, offsetof(struct input, window));
    input->source = source;
    input->text = g_string_new(NULL);
}

bool input_close(struct input *input, GError **error)
{
    cursor_clear(&input->cursor);
    if (input->text)
        g_string_free(g_steal_pointer(&input->text), true);
    if (!input->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&input->error));
    return false;
}

bool input_fail(struct input *input, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    input->at = input->size;
    return !input->error && fail(&input->error, "%s", message);
}

uint64_t input_offset(const struct input *input)
{
    return input->start + input->at;
}

uint64_t input_left(const struct input *input)
{
    return input->source->size - input_offset(input);
}

void input_seek(struct input *input, uint64_t offset)
{
    if (offset > input->source->size) {
        input_fail(input, "is cut short");
    } else if (!input->error && offset >= input->start && offset - input->start <= input->size) {
        input->at = offset - input->start;
    } else {
        input->start = offset;
        input->at = input->size = 0;
    }
}

bool input_holds(struct input *input, uint64_t count, uint64_t size)
{
    guint64 total;
    if (!g_uint64_checked_mul(&total, count, size) || total > input_left(input))
        input_fail(input, "is cut short, or its header claims more than the file holds");
    return !input->error;
}

void input_skip(struct input *input, uint64_t size)
{
    if (input_holds(input, size, 1))
        input_seek(input, input_offset(input) + size);
}

/* Returns whether the window has a byte to take. */
static inline bool fill(struct input *input)
{
    if (input->at < input->size)
        return true;
    input->start += input->size;
    input->at = input->size = 0;
    size_t size = MIN(INPUT_WINDOW, input_left(input));
    if (!input->error &&
        source_read(input->source, &input->cursor, input->start, size, input->window, &input->error))
        input->size = size;
    return input->size > 0;
}

int input_peek(struct input *input)
{
    return fill(input) ? (uint8_t)input->window[input->at] : -1;
}

uint64_t input_find(struct input *input, char byte)
{
    for (const char *found = NULL; !found && fill(input);) {
        found = memchr(input->window + input->at, byte, input->size - input->at);
        input->at = found ? (size_t)(found - input->window) : input->size;
    }
    return input_offset(input);
}

bool input_bytes(struct input *input, void *out, size_t size)
{
    memset(out, 0, size);
    for (size_t done = 0; done < size;) {
        if (!fill(input))
            return input_fail(input, "is cut short");
        size_t part = MIN(size - done, input->size - input->at);
        memcpy((char *)out + done, input->window + input->at, part);
        input->at += part;
        done += part;
    }
    return !input->error;
}

uint64_t input_unsigned(struct input *input, size_t size, bool big_endian)
{
    uint8_t bytes[8];
    g_assert(size <= sizeof bytes);
    return input_bytes(input, bytes, size) ? load_unsigned(bytes, size, big_endian) : 0;
}

static inline bool is_space(char c)
{
    return (uint8_t)c <= ' ';
}

/* Appends the window's bytes up to `end` to the text. */
static void take_text(struct input *input, size_t end)
{
    g_string_append_len(input->text, input->window + input->at, (gssize)(end - input->at));
    input->at = end;
    if (input->text->len > LONGEST_TEXT) {
        input_fail(input, "is damaged: a word or line in it is longer than 1 MiB");
        g_string_truncate(input->text, 0);
    }
}

const char *input_word(struct input *input)
{
    g_string_truncate(input->text, 0);
    while (fill(input) && is_space(input->window[input->at]))
        input->at++;
    while (fill(input) && !is_space(input->window[input->at])) {
        size_t end = input->at;
        while (end < input->size && !is_space(input->window[end]))
            end++;
        take_text(input, end);
    }
    return input->text->str;
}

const char *input_line(struct input *input)
{
    g_string_truncate(input->text, 0);
    for (const char *end = NULL; !end && fill(input);) {
        end = memchr(input->window + input->at, '\n', input->size - input->at);
        take_text(input, end ? (size_t)(end + 1 - input->window) : input->size);
    }
    return g_strstrip(input->text->str);
}

/* How many words end within the bytes, given whether a word leads into them. */
static size_t count_word_ends(const char *bytes, size_t size, bool in_word)
{
    uint32_t count = in_word && is_space(bytes[0]);
    for (size_t i = 1; i < size; i++)
        count += is_space(bytes[i]) > is_space(bytes[i - 1]);
    return count;
}

uint64_t input_skip_words(struct input *input, uint64_t most)
{
    uint64_t count = 0;
    bool in_word = false;
    while (count < most && fill(input)) {
        /* While the last word cannot lie in this window, the window is counted as a whole. */
        size_t left = input->size - input->at, step = most - count > left ? left : 1;
        count += count_word_ends(input->window + input->at, step, in_word);
        in_word = !is_space(input->window[input->at + step - 1]);
        input->at += count < most ? step : 0;
    }
    return count + in_word;
}

uint64_t input_count(struct input *input)
{
    guint64 count = 0;
    const char *word = input_word(input);
    if (!*word)
        input_fail(input, "is cut short");
    else if (!g_ascii_string_to_unsigned(word, 10, 0, INT64_MAX, &count, NULL))
        input_fail(input, "has '%.40s' where a count belongs", word);
    return count;
}
