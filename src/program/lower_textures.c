/* Turns each texture or surface instruction into a call of texture_unit.cu. */
#include "program/lower.h"
#include "runtime/texture.h"

/* The groups of a texture or surface instruction. A store has its values last. */
#define TEXTURE_INSTRUCTION \
    "\\b(?<mnemonic>tex|tld4|suld|sust)(?<modifiers>(?:\\.\\w+)+)\\s+(?:\\{(?<results>[^}]*)\\}\\s*,\\s*)?" \
    "\\[(?<object>[^,\\]]+),\\s*\\{(?<coordinates>[^}]*)\\}\\s*\\](?<rest>[^;]*);"

enum { CALL_ARGUMENTS = 6 };

/* A call of the texture unit. */
struct unit_call {
    const char *function, *object;
    const char *coordinates[3], *layer;
    int constants[2];
};

static void append_call(GString *code, const struct unit_call *call)
{
    g_autofree char *first = g_strdup_printf("%d", call->constants[0]),
                    *second = g_strdup_printf("%d", call->constants[1]);
    const char *arguments[CALL_ARGUMENTS] = {
        call->coordinates[0], call->coordinates[1], call->coordinates[2], call->layer, first, second};
    g_string_append_printf(code,
                           "{ .param .align 4 .b8 texel[16]; .param .b64 object; st.param.b64 [object], %s; ",
                           call->object);
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        g_string_append_printf(code, ".param .b32 a%d; st.param.b32 [a%d], %s; ", i, i,
                               arguments[i] ? arguments[i] : "0");
    g_string_append_printf(code, "call (texel), %s, (object, a0, a1, a2, a3, a4, a5); ", call->function);
}

/* A layered instruction has the layer first, and so has a surface that is a cube. Returns the shape, or 0. */
static int read_coordinates(struct unit_call *call, const char *modifiers, char **coordinates)
{
    static const struct {
        const char *name;
        int shape;
    } geometries[] = {
        {"1d", 1}, {"2d", 2}, {"3d", 3}, {"cube", SHAPE_CUBE}, {"a1d", 1}, {"a2d", 2}, {"acube", SHAPE_CUBE}};
    for (size_t i = 0; i < G_N_ELEMENTS(geometries); i++) {
        unsigned layers = geometries[i].name[0] == 'a', count = (unsigned)MIN(geometries[i].shape, 3);
        if (!ptx_has_modifier(modifiers, geometries[i].name) || g_strv_length(coordinates) < layers + count)
            continue;
        call->layer = layers ? coordinates[0] : NULL;
        memcpy(call->coordinates, coordinates + layers, count * sizeof *coordinates);
        return geometries[i].shape;
    }
    return 0;
}

/* There are no mipmaps, so a level of detail or a gradient plays no part. */
static bool lower_texture(GString *code, struct unit_call *call, const char *modifiers, bool gathers,
                          char **results)
{
    static const char *const channels[] = {"r", "g", "b", "a"};
    if (g_strv_length(results) != 4 || ptx_has_modifier(modifiers, "f16") ||
        (gathers && call->constants[0] != 2))
        return false;
    call->function =
        g_str_has_suffix(modifiers, ".f32") ? "fpcompare_texture_sample" : "fpcompare_texture_fetch";
    for (int i = 0; gathers && i < 4; i++) {
        call->function = "fpcompare_texture_gather";
        call->constants[1] += ptx_has_modifier(modifiers, channels[i]) ? i : 0;
    }
    append_call(code, call);
    for (int i = 0; i < 4; i++)
        g_string_append_printf(code, "ld.param.b32 %s, [texel+%d]; ", results[i], 4 * i);
    g_string_append_c(code, '}');
    return true;
}

/* The access itself stays in the user's function, so a finding has the user's line. */
static bool lower_surface(GString *code, struct unit_call *call, const char *modifiers, bool stores,
                          char **values)
{
    static const char *const types[] = {"b8", "b16", "b32", "b64"};
    int bits = 0, count = (int)g_strv_length(values);
    for (int i = 0; i < 4; i++)
        bits += ptx_has_modifier(modifiers, types[i]) ? 8 << i : 0;
    if (!ptx_has_modifier(modifiers, "b") || count == 0)
        return false;
    call->function = "fpcompare_surface_address";
    call->constants[0] = ptx_has_modifier(modifiers, "clamp") * SURFACE_CLAMP +
                         ptx_has_modifier(modifiers, "zero") * SURFACE_ZERO;
    call->constants[1] = count * bits / 8;
    append_call(code, call);
    g_string_append(code,
                    ".reg .b32 low, high; .reg .b64 at; .reg .pred counts; ld.param.b32 low, [texel]; "
                    "ld.param.b32 high, [texel+4]; mov.b64 at, {low, high}; setp.ne.u64 counts, at, 0; ");
    for (int i = 0; i < count; i++) {
        if (stores)
            g_string_append_printf(code, "@counts st.global.b%d [at+%d], %s; ", bits, i * bits / 8,
                                   values[i]);
        else
            g_string_append_printf(code, "mov.b%d %s, 0; @counts ld.global.b%d %s, [at+%d]; ", MAX(bits, 16),
                                   values[i], bits, values[i], i * bits / 8);
    }
    g_string_append_c(code, '}');
    return true;
}

static char **operand_list(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    return text ? g_strsplit(g_strstrip(g_strdelimit(text + strspn(text, ", \t"), "{}", ' ')), ",", -1)
                : g_new0(char *, 1);
}

/* What is not understood stays as it is, and the executor then names it. */
static gboolean lower_instruction(const GMatchInfo *match, GString *code, void *context G_GNUC_UNUSED)
{
    g_autofree char *mnemonic = g_match_info_fetch_named(match, "mnemonic"),
                    *modifiers = g_match_info_fetch_named(match, "modifiers"),
                    *object = g_match_info_fetch_named(match, "object"),
                    *whole = g_match_info_fetch(match, 0);
    bool stores = g_str_equal(mnemonic, "sust");
    g_auto(GStrv) coordinates = operand_list(match, "coordinates"),
                  values = operand_list(match, stores ? "rest" : "results");
    struct unit_call call = {.object = object};
    call.constants[0] = read_coordinates(&call, modifiers, coordinates);
    bool is_lowered = call.constants[0] != 0;
    if (is_lowered && mnemonic[0] == 's')
        is_lowered = lower_surface(code, &call, modifiers, stores, values);
    else if (is_lowered)
        is_lowered = lower_texture(code, &call, modifiers, g_str_equal(mnemonic, "tld4"), values);
    if (!is_lowered)
        g_string_append(code, whole);
    return false;
}

char *lower_textures(const char *ptx)
{
    g_autoptr(GRegex) instruction = g_regex_new(TEXTURE_INSTRUCTION, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    if (!g_regex_match(instruction, ptx, 0, NULL))
        return NULL;
    return g_regex_replace_eval(instruction, ptx, -1, 0, 0, lower_instruction, NULL, NULL);
}
