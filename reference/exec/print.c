/* printf and assert in device code. */
#include "decode/address.h"
#include "exec/batch.h"

enum { OUTPUT_LIMIT = 1 << 16, WIDEST_FIELD = 999 };

static char *read_string(struct batch *batch, size_t lane, uint64_t address)
{
    size_t available = 0;
    const char *text = (const char *)find_bytes(batch, lane, address, &available);
    return text ? g_strndup(text, MIN(strnlen(text, available), OUTPUT_LIMIT)) : g_strdup("(null)");
}

/* The arguments lie one after another, each aligned to its size. */
static uint64_t next_argument(struct batch *batch, size_t lane, uint64_t *address, size_t size)
{
    *address = (*address + size - 1) / size * size;
    size_t available = 0;
    uint64_t value = 0;
    const uint8_t *bytes = find_bytes(batch, lane, *address, &available);
    if (bytes && available >= size)
        memcpy(&value, bytes, size);
    *address += size;
    return value;
}

/* Copies a width or precision, which may be `*`, into the host's format. */
static const char *copy_count(struct batch *batch, size_t lane, const char *at, uint64_t *arguments,
                              GString *host)
{
    char *end = (char *)at + 1;
    if (*at != '*' && !g_ascii_isdigit(*at))
        return at;
    gint64 count =
        *at == '*' ? (int32_t)next_argument(batch, lane, arguments, 4) : g_ascii_strtoll(at, &end, 10);
    /* A negative width pads on the right, and a negative precision is none. */
    if (count < 0 && g_str_has_suffix(host->str, "."))
        g_string_truncate(host, host->len - 1);
    else
        g_string_append_printf(host, "%d", (int)CLAMP(count, -WIDEST_FIELD, WIDEST_FIELD));
    return end;
}

/* The width of an integer argument, by the length modifier that `at` may point to. */
static unsigned integer_bits(const char *at)
{
    if (*at && strchr("lzjt", *at))
        return 64;
    if (*at != 'h')
        return 32;
    return at[1] == 'h' ? 8 : 16;
}

/* The host's printf gets only a conversion that is rebuilt here from known characters. */
static const char *print_conversion(struct batch *batch, size_t lane, const char *at, uint64_t *arguments,
                                    GString *out)
{
    g_autoptr(GString) host = g_string_new("%");
    size_t flags = strspn(at, "#0- +");
    g_string_append_len(host, at, (gssize)flags);
    at = copy_count(batch, lane, at + flags, arguments, host);
    if (*at == '.')
        at = copy_count(batch, lane, at + 1, arguments, g_string_append_c(host, '.'));
    unsigned bits = integer_bits(at);
    at += strspn(at, "hlzjt");
    if (!*at)
        return at;

    if (strchr("diouxX", *at)) {
        uint64_t value = next_argument(batch, lane, arguments, bits == 64 ? 8 : 4) << (64 - bits);
        g_string_append_printf(host, "ll%c", *at);
        g_string_append_printf(out, host->str,
                               strchr("di", *at) ? (long long)value >> (64 - bits)
                                                 : (long long)(value >> (64 - bits)));
    } else if (strchr("eEfFgGaA", *at)) {
        uint64_t pattern = next_argument(batch, lane, arguments, 8);
        double value = 0;
        memcpy(&value, &pattern, sizeof value);
        g_string_append_printf(out, g_string_append_c(host, *at)->str, value);
    } else if (*at == 's') {
        g_autofree char *text = read_string(batch, lane, next_argument(batch, lane, arguments, 8));
        g_string_append_printf(out, g_string_append_c(host, 's')->str, text);
    } else if (*at == 'p') {
        g_string_append_printf(out, "0x%" G_GINT64_MODIFIER "x", next_argument(batch, lane, arguments, 8));
    } else if (*at == 'c') {
        g_string_append_printf(out, g_string_append_c(host, 'c')->str,
                               (int)next_argument(batch, lane, arguments, 4));
    } else {
        g_string_append_c(out, *at);
    }
    return at + 1;
}

void execute_printf(struct batch *batch, const struct instruction *instruction)
{
    enum { EFFORT_OF_PRINTING = 4096 };
    batch->watchdog.effort += EFFORT_OF_PRINTING * batch->active_count;
    GString *out = batch->launch->machine->output;
    FOR_EACH_LANE(lane, batch->active) {
        g_autofree char *format = read_string(batch, lane, bits_of(batch, instruction->operands[0])[lane]);
        uint64_t arguments = bits_of(batch, instruction->operands[1])[lane], converted = 0;
        g_autoptr(GString) line = g_string_new(NULL);
        for (const char *at = format; *at && line->len < OUTPUT_LIMIT;) {
            converted += at[0] == '%' && at[1] != '%';
            if (*at == '%')
                at = print_conversion(batch, lane, at + 1, &arguments, line);
            else
                g_string_append_c(line, *at++);
        }
        if (out->len < MAX(batch->options->output_bytes, OUTPUT_LIMIT))
            g_string_append(out, line->str);
        bits_of(batch, instruction->result)[lane] = converted;
    }
    drop_tail(batch, instruction->result);
    set_taints(batch, instruction->result, NULL);
}

void execute_trap(struct batch *batch, const struct instruction *instruction)
{
    size_t lane = batch->active.runs[0].begin;
    if (instruction->target == TRAP_ASSERTION) {
        g_autofree char *condition = read_string(batch, lane, bits_of(batch, instruction->operands[0])[lane]);
        fail_at(batch, instruction, lane, "failed the assertion `%s`", condition);
    } else if (instruction->target == TRAP_TOO_DEEP) {
        fail_at(batch, instruction, lane,
                "is more than %d calls deep, which is the limit; does the recursion end?",
                MAX_CALL_DEPTH - 2);
    } else if (instruction->target == TRAP_UNSUPPORTED) {
        fail_at(batch, instruction, lane, "reached %s, which the CPU executor does not support",
                instruction->opcode);
    } else {
        fail_at(batch, instruction, lane,
                instruction->target == TRAP_WILD_CALL ? "called a pointer that is no function of this type"
                                                      : "stopped at a trap");
    }
}
