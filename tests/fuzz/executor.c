/* The decoder and the executor, on any PTX. A kernel runs or fails, and touches no memory but its own.
 * Start from PTX files of one small kernel each. */
#include "base/splitmix.h"
#include "machine.h"

#include <string.h>

enum { ARRAY_BYTES = 4096, MOST_BYTES = 1 << 14, MOST_ROUNDS = 40 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

struct piece {
    size_t begin, end;
};

static bool is_among(uint8_t byte, const char *set)
{
    return byte && strchr(set, byte);
}

static struct piece piece_around(const uint8_t *data, size_t size, size_t at, const char *separators)
{
    struct piece piece = {at, at};
    while (piece.begin > 0 && !is_among(data[piece.begin - 1], separators))
        piece.begin--;
    while (piece.end < size && !is_among(data[piece.end], separators))
        piece.end++;
    return piece;
}

/* Changed bytes seldom parse, so most changes put one modifier, word or line in the place of another. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    static const char *const separators[] = {". \t\n,;[]{}()+", " \t\n,;[]{}()", "\n"};
    if (size == 0 || seed % 4 == 3)
        return LLVMFuzzerMutate(data, size, capacity);
    struct piece to = piece_around(data, size, scramble(seed) % size, separators[seed % 4]);
    struct piece from = piece_around(data, size, scramble(scramble(seed)) % size, separators[seed % 4]);
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)to.begin);
    g_string_append_len(text, (const char *)data + from.begin, (gssize)(from.end - from.begin));
    g_string_append_len(text, (const char *)data + to.end, (gssize)(size - to.end));
    memcpy(data, text->str, MIN(text->len, capacity));
    return MIN(text->len, capacity);
}

enum mode { DOUBLE_DOUBLE, MPFR, LOCKSTEP, CHECKED, CHECKED_UNWRITTEN, MODE_COUNT };

static void launch(const struct machine_module *module, const struct machine_kernel *decoded, enum mode mode)
{
    const uint64_t address = UINT64_C(1) << 45;
    struct machine_options options = {.numbers = mode == DOUBLE_DOUBLE
                                                     ? number_double_double(decoded->is_narrow)
                                                 : mode == MPFR ? number_mpfr(256, decoded->is_narrow)
                                                                : number_native(),
                                      .seed = mode == LOCKSTEP,
                                      .finds_races = mode >= CHECKED,
                                      .finds_unwritten = mode >= CHECKED,
                                      .loop_limit = MOST_ROUNDS};
    struct machine *machine = machine_new(&options);
    struct machine_allocation array = {address, ARRAY_BYTES, "a", 0, mode != CHECKED_UNWRITTEN};
    g_assert(machine_load(machine, module, NULL) && machine_allocate(machine, array, NULL));
    uint64_t parameters[MOST_BYTES / 8];
    for (size_t i = 0; i * 8 < decoded->parameter_bytes; i++)
        parameters[i] = address + i % 2 * ARRAY_BYTES / 2;
    struct machine_launch request = {.kernel = decoded,
                                     .grid = {2, 1, 1},
                                     .block = {34, 1, 1},
                                     .shared_bytes = 256,
                                     .parameters = parameters};
    g_autoptr(GError) error = NULL;
    enum launch_result result = machine_launch(machine, &request, &error);
    g_assert((result == LAUNCH_FAILED) == (error != NULL));
    g_array_unref(machine_findings(machine));
    machine_free(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    struct ptx_module *ptx = text ? ptx_parse(text, "fuzz.ptx", NULL, NULL, NULL) : NULL;
    if (!ptx)
        return 0;
    size_t bytes = 0;
    for (guint i = 0; i < ptx->all_variables->len; i++)
        bytes += ((const struct ptx_variable *)ptx->all_variables->pdata[i])->size;
    struct decode_options options = {.fuse = size % 3 == 0, .is_lenient = size % 7 > 0};
    struct machine_module *module = machine_module_new(ptx, 0, NULL, 0, options);
    for (guint i = 0; bytes < MOST_BYTES && i < ptx->functions->len; i++) {
        const struct ptx_function *function = ptx->functions->pdata[i];
        const struct machine_kernel *decoded = machine_module_kernel(module, function->name, NULL);
        if (decoded && decoded->parameter_bytes <= MOST_BYTES)
            launch(module, decoded, size % MODE_COUNT);
    }
    machine_module_free(module);
    ptx_module_free(ptx);
    return 0;
}
