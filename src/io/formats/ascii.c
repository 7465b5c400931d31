#include "io/formats/ascii.h"

#include "base/error.h"
#include "io/flat.h"
#include "io/input.h"
#include "io/stream.h"
#include "io/text/numerals.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum parsed_type { AS_F64, AS_F32, AS_I64, AS_U64 };

struct numbers {
    struct source *text;
    enum parsed_type type;
};

uint64_t ascii_count(const struct source *text)
{
    struct input input;
    input_open(&input, text);
    uint64_t count = input_skip_words(&input, UINT64_MAX);
    input_close(&input, NULL);
    return count;
}

static bool parse_integer(const char *word, bool is_signed, uint64_t *value)
{
    enum { EXACT_DIGITS = 15 };
    double real;
    if (strlen(word) > EXACT_DIGITS && !strpbrk(word, ".eE")) {
        char *end;
        errno = 0;
        *value = is_signed ? (uint64_t)g_ascii_strtoll(word, &end, 10) : g_ascii_strtoull(word, &end, 10);
        return !errno && !*end && (is_signed || *word != '-');
    }
    if (!read_plain_number(word, &real) || real != trunc(real) || fabs(real) > 0x1p53)
        return false;
    *value = (uint64_t)(int64_t)real;
    return is_signed || real >= 0;
}

static bool parse(const char *word, enum parsed_type type, uint8_t *out)
{
    double real = 0;
    uint64_t integer = 0;
    bool ok = type >= AS_I64 ? parse_integer(word, type == AS_I64, &integer) : read_plain_number(word, &real);
    if (type == AS_F32)
        memcpy(out, &(float){(float)real}, sizeof(float));
    else
        memcpy(out, type == AS_F64 ? (void *)&real : &integer, sizeof real);
    return ok;
}

static gssize pull_numbers(const void *data, void *state, uint8_t *out, GError **error)
{
    const struct numbers *numbers = data;
    struct input *input = state;
    if (!input->source)
        input_open(input, numbers->text);
    const size_t size = numbers->type == AS_F32 ? sizeof(float) : sizeof(double);
    size_t made = 0;
    for (const char *word; made < STREAM_PIECE && *(word = input_word(input)); made += size)
        if (!parse(word, numbers->type, out + made))
            input_fail(input, "has '%.40s' where %s belongs", word,
                       numbers->type >= AS_I64 ? "an integer" : "a number");
    if (!input->error)
        return (gssize)made;
    g_propagate_error(error, g_error_copy(input->error));
    return -1;
}

static void clear_input(void *input)
{
    input_close(input, NULL);
}

static void free_numbers(void *numbers)
{
    source_unref(((struct numbers *)numbers)->text);
    g_free(numbers);
}

static enum parsed_type parsed_type_of(const struct datatype *declared)
{
    if (declared->kind == DATATYPE_FLOAT)
        return declared->size == sizeof(float) ? AS_F32 : AS_F64;
    return declared->size == sizeof(uint64_t) && !declared->is_signed ? AS_U64 : AS_I64;
}

struct reader *ascii_reader(struct source *text, const struct datatype *declared, const struct box *whole,
                            GError **error)
{
    static const struct stream_methods methods = {sizeof(struct input), pull_numbers, clear_input,
                                                  free_numbers};
    static const char *const names[] = {
        [AS_F64] = "f64", [AS_F32] = "f32", [AS_I64] = "i64", [AS_U64] = "u64"};
    struct numbers numbers = {text, parsed_type_of(declared)};
    g_autoptr(Datatype) type = datatype_named(names[numbers.type], NATIVE_ORDER);
    uint64_t size;
    if (!array_size(type, whole, &size, error))
        return NULL;
    if (box_volume(whole) > text->size) {
        fail(error, "is cut short, or its header claims more than the file holds");
        return NULL;
    }
    source_ref(text);
    g_autoptr(Source) source = source_of_stream(&methods, g_memdup2(&numbers, sizeof numbers), size, true);
    return reader_of_flat(type, whole, source, 0, error);
}
