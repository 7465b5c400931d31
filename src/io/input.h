/* Reads a source from front to back, for the parsers of headers.
 *
 * The first failure is kept in `error`. After it every function returns zeros or empty text, so a parser
 * checks once, where it is about to act on what it has read. Loops must check too. */
#pragma once

#include "io/source.h"

enum { INPUT_WINDOW = 1 << 14 };

struct input {
    const struct source *source;
    struct cursor cursor;
    GError *error;
    uint64_t start;  /* of the window within the source */
    size_t at, size; /* within the window */
    GString *text;
    char window[INPUT_WINDOW];
};

/* The source must outlast the input. */
void input_open(struct input *input, const struct source *source);
/* Hands the first failure over. Returns whether there was none. */
bool input_close(struct input *input, GError **error);
/* Returns false. */
bool input_fail(struct input *input, const char *format, ...) G_GNUC_PRINTF(2, 3);

uint64_t input_offset(const struct input *input);
uint64_t input_left(const struct input *input);
void input_seek(struct input *input, uint64_t offset);
/* Fails if fewer than `count` items of `size` bytes are left. */
bool input_holds(struct input *input, uint64_t count, uint64_t size);
void input_skip(struct input *input, uint64_t size);
/* The next byte without taking it, or -1 at the end. */
int input_peek(struct input *input);
/* Moves to the next `byte`, or to the end. Returns the offset there. */
uint64_t input_find(struct input *input, char byte);
bool input_bytes(struct input *input, void *out, size_t size);
uint64_t input_unsigned(struct input *input, size_t size, bool big_endian);

/* These two return text that lasts until the next call, and is empty at the end of the source. */
/* Skips white space, and takes what comes before the next. */
const char *input_word(struct input *input);
/* Takes the rest of the line with its end, and returns it trimmed. */
const char *input_line(struct input *input);
/* Passes over up to `most` words, and returns how many there were. */
uint64_t input_skip_words(struct input *input, uint64_t most);
/* The next word as a whole number that is not negative. */
uint64_t input_count(struct input *input);
