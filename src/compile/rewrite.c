/* Flushing follows a CPU's DAZ and FTZ modes: arithmetic, comparisons and conversions take a subnormal input
 * as zero and give zero for a subnormal result, while moves and changes of sign leave it alone. */
#include "compile/rewrite.h"

#include "compile/types.h"

#include <string.h>

struct flushed_format {
    const char *name, *bits, *zero;
    const char *far_from_subnormal; /* adding this much absorbs a subnormal, and cannot leave one */
    const char *temporary;          /* the prefix of our registers */
};

static const struct flushed_format f32 = {"f32", "b32", "0f00000000", "0f0D800000", "%ftz_f"};
static const struct flushed_format f64 = {"f64", "b64", "0d0000000000000000", "0d03F0000000000000", "%ftz_d"};

#define OPEN_SCOPE "{ .reg .pred %ftz_p; .reg .f32 %ftz_f<5>; .reg .f64 %ftz_d<5>; "

/* One statement being replaced. */
struct replacement {
    GString *out;
    const struct ptx_statement *statement;
    const char *guard; /* "@%p1 ", or "" */
    char **operands;
};

/* Leaves `value`, flushed, in our register `slot`, whose name it returns. Free that with g_free. */
static char *flush(GString *out, const char *guard, const struct flushed_format *format, const char *value,
                   int slot)
{
    char *flushed = g_strdup_printf("%s%d", format->temporary, slot);
    g_string_append_printf(out, "%smov.%s %s, %s; ", guard, format->name, flushed, value);
    g_string_append_printf(out, "%stestp.subnormal.%s %%ftz_p, %s; ", guard, format->name, flushed);
    g_string_append_printf(out, "%scopysign.%s %s0, %s, %s; ", guard, format->name, format->temporary,
                           flushed, format->zero);
    g_string_append_printf(out, "%sselp.%s %s, %s0, %s, %%ftz_p; ", guard, format->name, flushed,
                           format->temporary, flushed);
    return flushed;
}

static void flush_arithmetic(struct replacement replacement, const struct flushed_format *source,
                             const struct flushed_format *result)
{
    const char *opcode = replacement.statement->opcode;
    int floats = ptx_is(opcode, "setp") || ptx_is(opcode, "set") ? 2 : 3;
    g_string_append(replacement.out, OPEN_SCOPE);
    for (int i = 1; source && i <= floats && replacement.operands[i]; i++) {
        char *flushed = flush(replacement.out, replacement.guard, source, replacement.operands[i], i);
        g_free(replacement.operands[i]);
        replacement.operands[i] = flushed;
    }
    g_autofree char *operands = g_strjoinv(", ", replacement.operands);
    g_string_append_printf(replacement.out, "%s%s %s; ", replacement.guard, opcode, operands);
    if (result) {
        g_autofree char *flushed =
            flush(replacement.out, replacement.guard, result, replacement.operands[0], 1);
        g_string_append_printf(replacement.out, "%smov.%s %s, %s; ", replacement.guard, result->name,
                               replacement.operands[0], flushed);
    }
    g_string_append_c(replacement.out, '}');
}

static char *swap_opcode(const char *opcode, const struct flushed_format *format)
{
    GString *swap = g_string_new("atom");
    g_string_append(swap, strchr(opcode, '.'));
    g_string_replace(swap, ".add", ".cas", 1);
    g_string_replace(swap, format->name, format->bits, 1);
    return g_string_free(swap, false);
}

/* The memory system adds, out of our reach. That is safe for all but tiny addends, which take a
 * compare-and-swap loop instead. Register 2 holds what memory is thought to hold, and 4 what it held. */
static void flush_atomic(struct replacement replacement, const struct flushed_format *format)
{
    const struct ptx_statement *statement = replacement.statement;
    bool has_result = ptx_is(statement->opcode, "atom") && !g_str_equal(replacement.operands[0], "_");
    char **operands = replacement.operands + ptx_is(statement->opcode, "atom");
    const char *type = format->name, *t = format->temporary;
    g_autofree char *swap = swap_opcode(statement->opcode, format),
                    *original = g_strjoinv(", ", replacement.operands);
    g_autofree char *label = g_strdup_printf("$ftz_%zu", statement->begin), *old = g_strconcat(t, "2", NULL);
    GString *out = replacement.out;

    g_string_append(out, OPEN_SCOPE);
    if (statement->guard)
        g_string_append_printf(out, "@%s%s bra %s_done; ", statement->guard_negated ? "" : "!",
                               replacement.guard + 1 + statement->guard_negated, label);
    g_string_append_printf(out, "abs.%s %s1, %s; setp.gt.%s %%ftz_p, %s1, %s; ", type, t, operands[1], type,
                           t, format->zero);
    g_string_append_printf(out, "setp.lt.and.%s %%ftz_p, %s1, %s, %%ftz_p; @%%ftz_p bra %s_tiny; ", type, t,
                           format->far_from_subnormal, label);
    g_string_append_printf(out, "%s %s; bra %s_done; %s_tiny: ", statement->opcode, original, label, label);
    g_autofree char *addend = flush(out, "", format, operands[1], 1);
    g_string_append_printf(out, "mov.%s %s4, %s; %s_retry: mov.%s %s, %s4; ", type, t, format->zero, label,
                           type, old, t);
    g_autofree char *sum = flush(out, "", format, old, 3);
    g_string_append_printf(out, "add.rn.%s %s, %s, %s; ", type, sum, sum, addend);
    g_free(flush(out, "", format, sum, 3));
    g_string_append_printf(out, "%s %s4, %s, %s, %s; setp.ne.%s %%ftz_p, %s4, %s; @%%ftz_p bra %s_retry; ",
                           swap, t, operands[0], old, sum, format->bits, t, old, label);
    if (has_result)
        g_string_append_printf(out, "mov.%s %s, %s; ", type, replacement.operands[0], old);
    g_string_append_printf(out, "%s_done: }", label);
}

/* The format that a type modifier names, if this rewrite has to flush it in this instruction. */
static const struct flushed_format *to_flush(const char *opcode, const char *type, struct rewrite rewrite)
{
    bool atomic = ptx_is(opcode, "atom") || ptx_is(opcode, "red");
    if (g_str_equal(type, f64.name))
        return rewrite.flush_rest ? &f64 : NULL;
    if (!g_str_equal(type, f32.name) || ptx_has_modifier(opcode, "ftz"))
        return NULL;
    return (atomic ? rewrite.flush_rest && !ptx_has_modifier(opcode, "global") : rewrite.flush_f32) ? &f32
                                                                                                    : NULL;
}

static bool may_fuse(const char *opcode, const char *type)
{
    static const char *const fusing[] = {"add", "sub", "mul", NULL};
    return ptx_is_any(opcode, fusing) && strchr(type, 'f') && !strstr(opcode, ".r");
}

/* Returns false, having written nothing, for a statement that stays as it is. */
static bool rewrite_statement(GString *out, const char *text, const struct ptx_statement *statement,
                              struct rewrite rewrite)
{
    static const char *const arithmetic[] = {"add",  "sub",   "mul",  "fma", "mad", "div", "rcp",
                                             "sqrt", "rsqrt", "min",  "max", "ex2", "lg2", "sin",
                                             "cos",  "tanh",  "setp", "set", "cvt", NULL};
    const char *opcode = statement->opcode, *whole = text + statement->begin, *end = text + statement->end;
    const char *at = g_strstr_len(whole, end - whole, opcode);
    g_auto(GStrv) parts = g_strsplit(opcode, ".", -1);
    unsigned count = g_strv_length(parts);
    if (count < 2 || !at)
        return false;
    const char *list = at + strlen(opcode);
    g_autofree char *guard = g_strndup(whole, (size_t)(at - whole));
    g_auto(GStrv) operands = cxx_split(list, (size_t)(end - list) - 1);
    struct replacement replacement = {out, statement, guard, operands};
    const struct flushed_format *source = to_flush(opcode, parts[count - 1], rewrite), *result = source;
    if (ptx_is(opcode, "cvt"))
        result = to_flush(opcode, parts[count - 2], rewrite);
    if (ptx_is(opcode, "setp") || ptx_is(opcode, "set"))
        result = NULL;

    if ((source || result) && ptx_is_any(opcode, arithmetic) && statement->operand_count >= 2)
        flush_arithmetic(replacement, source, result);
    else if (source && ptx_has_modifier(opcode, "add") &&
             statement->operand_count == 2U + ptx_is(opcode, "atom"))
        flush_atomic(replacement, source);
    else if (rewrite.pin_rounding && may_fuse(opcode, parts[count - 1]))
        g_string_append_printf(out, "%s%s.rn%.*s", guard, parts[0], (int)(end - at - (int)strlen(parts[0])),
                               at + strlen(parts[0]));
    else
        return false;
    return true;
}

static int by_place(const void *a, const void *b)
{
    const struct ptx_statement *const *first = a, *const *second = b;
    return ((*first)->begin > (*second)->begin) - ((*first)->begin < (*second)->begin);
}

char *rewrite_ptx(const char *text, const struct ptx_module *module, struct rewrite rewrite)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    for (unsigned i = 0; i < module->functions->len; i++) {
        const struct ptx_function *function = module->functions->pdata[i];
        for (unsigned j = 0; function->is_defined && j < function->statements->len; j++)
            g_ptr_array_add(statements, &g_array_index(function->statements, struct ptx_statement, j));
    }
    g_ptr_array_sort(statements, by_place);

    GString *out = g_string_new(NULL);
    size_t copied = 0;
    for (unsigned i = 0; i < statements->len; i++) {
        const struct ptx_statement *statement = statements->pdata[i];
        g_string_append_len(out, text + copied, (gssize)(statement->begin - copied));
        copied = rewrite_statement(out, text, statement, rewrite) ? statement->end : statement->begin;
    }
    return g_string_free(g_string_append(out, text + copied), false);
}
