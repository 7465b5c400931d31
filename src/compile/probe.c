/* The wrapper defines two device variables for each kernel and variable of the plan. The first holds its
 * address, so the PTX names its symbol, and a template is instantiated. The second holds struct cxx_type
 * records, worked out by the compiler itself, which sees through typedefs, macros and extern "C". */
#include "compile/unit.h"

#include <string.h>

#define AS_TEXT(id) "CXX_" #id ", "

/* The names end oddly, or a macro from nvcc's command line, such as -DN=64, would replace them. */
// clang-format off
const char probe_definitions[] =
    "#include <type_traits>\n"
    "struct __half; struct __half2; struct __nv_bfloat16; struct __nv_bfloat162;\n"
    "namespace fpcompare_probe {\n"
    "using namespace std;\n"
    "enum : unsigned { " CXX_KINDS(AS_TEXT) "};\n"
    "struct object { unsigned kind, size, align, leading_float; };\n"
    "struct type { object self, target; unsigned is_const, total_size; };\n"
    "template <size_t N_> struct types { type each[N_ + 1]; };\n"
    "template <class T_, bool = is_enum<T_>::value> struct signs : is_signed<T_> {};\n"
    "template <class T_> struct signs<T_, true> : is_signed<underlying_type_t<T_>> {};\n"
    "template <class F_> struct only { template <class T_, class = enable_if_t<is_same<T_, F_>::value>>\n"
    "  operator T_() const; };\n"
    "template <class T_, class F_> constexpr unsigned leads(long) { return 0; }\n"
    "template <class T_, class F_, class = enable_if_t<__is_aggregate(T_)>, class = decltype(T_{only<F_>{}})>\n"
    "constexpr unsigned leads(int) { return sizeof(F_); }\n"
    "template <class T_> constexpr object describe(long) { return {CXX_OPAQUE, 0, 0, 0}; }\n"
    "template <class T_, size_t size = sizeof(T_)> constexpr object describe(int) {\n"
    "  return {is_floating_point<T_>::value || is_same<T_, __half>::value ? CXX_FLOAT\n"
    "          : is_same<T_, __nv_bfloat16>::value ? CXX_BFLOAT : is_same<T_, bool>::value ? CXX_BOOL\n"
    "          : is_pointer<T_>::value ? CXX_POINTER : !is_scalar<T_>::value ? CXX_STRUCT\n"
    "          : signs<T_>::value ? CXX_SIGNED : CXX_UNSIGNED, size, alignof(T_),\n"
    "          leads<T_, float>(0) + leads<T_, double>(0)}; }\n"
    "template <class T_, class V2_, class V3_, class V4_> using among = integral_constant<bool,\n"
    "  is_same<T_, V2_>::value || is_same<T_, V3_>::value || is_same<T_, V4_>::value>;\n"
    "template <class T_> using scalar = conditional_t<among<T_, float2, float3, float4>::value, float,\n"
    "  conditional_t<among<T_, double2, double3, double4>::value, double,\n"
    "  conditional_t<is_same<T_, __half2>::value, __half,\n"
    "  conditional_t<is_same<T_, __nv_bfloat162>::value, __nv_bfloat16, T_>>>>;\n"
    "template <class T_> using element = scalar<remove_cv_t<remove_all_extents_t<T_>>>;\n"
    "template <class T_, class Target_ = remove_pointer_t<T_>> constexpr type parameter() {\n"
    "  return {describe<T_>(0), describe<element<Target_>>(0), is_const<Target_>::value,\n"
    "          describe<Target_>(0).size}; }\n"
    "template <class... P_> constexpr types<sizeof...(P_)> fpcompare_kernel(void (*)(P_...)) {\n"
    "  return {{parameter<P_>()...}}; }\n"
    "template <class T_> constexpr types<1> fpcompare_variable(T_ *) {\n"
    "  type found = parameter<element<T_>>();\n"
    "  found.total_size = sizeof(T_);\n"
    "  found.is_const = is_const<T_>::value;\n"
    "  return {{found}}; }\n"
    "}\n";
// clang-format on

/* #line makes an error here name the probe, and so the case's line. */
static void ask(GString *text, const GArray *uses, const char *prefix, const char *question,
                const char *address)
{
    for (unsigned i = 0; i < uses->len; i++) {
        const char *name = g_array_index(uses, struct use, i).name;
        g_string_append_printf(text,
                               "#line 1 \"%s%u\"\n"
                               "extern \"C\" { __device__ void *%s%u_symbol = (void *)%s%s;\n"
                               "__device__ auto %s%u_types = fpcompare_probe::%s(%s%s); }\n",
                               prefix, i, prefix, i, address, name, prefix, i, question, address, name);
    }
}

char *probe_questions(const struct unit *unit)
{
    GString *text = g_string_new(NULL);
    ask(text, unit->kernels, KERNEL_PROBE, "fpcompare_kernel", "");
    ask(text, unit->variables, VARIABLE_PROBE, "fpcompare_variable", "&");
    return g_string_free(text, false);
}

char *probe_signatures(const struct unit *unit)
{
    g_autofree char *questions = probe_questions(unit);
    GString *text = g_string_new(questions);
    for (unsigned i = 0; i < unit->kernels->len; i++)
        g_string_append_printf(text, "extern \"C\" { __device__ auto " SIGNATURE_PROBE "%u_pointer = %s; }\n",
                               i, g_array_index(unit->kernels, struct use, i).name);
    return g_string_free(text, false);
}

/* Blanks the line that declares a probe's variable, and returns what follows the name on it. */
static char *take_declaration(char *ptx, const char *prefix, unsigned index, const char *part)
{
    g_autofree char *name = g_strdup_printf(" %s%u_%s", prefix, index, part);
    for (char *found = ptx; (found = strstr(found, name)); found++) {
        char *line = found, *rest = found + strlen(name);
        while (line > ptx && line[-1] != '\n')
            line--;
        size_t length = strcspn(rest, "\n");
        if (!g_strstr_len(line, found - line, ".global"))
            continue;
        char *declaration = g_strndup(rest, length);
        memset(line, ' ', (size_t)(rest - line) + length);
        return declaration;
    }
    return g_strdup("");
}

/* " = SYMBOL;" or " = generic(SYMBOL);" */
static char *read_symbol(const char *declaration)
{
    g_autoptr(GRegex) form = g_regex_new("^ = (?:generic\\()?([A-Za-z_$][\\w$]*)\\)?;", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(form, declaration, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* "[SIZE] = {BYTE, ...};" without the zeros at its end. The last record only keeps the array from being
 * empty. */
static void read_types(const char *declaration, GArray *types)
{
    size_t size = *declaration == '[' ? g_ascii_strtoull(declaration + 1, NULL, 10) : 0;
    guint8 *bytes = g_malloc0(size);
    char *next = strchr(declaration, '{');
    for (size_t i = 0; next && i < size && (*next == '{' || *next == ','); i++)
        bytes[i] = (guint8)g_ascii_strtoull(next + 1, &next, 10);
    if (size > sizeof(struct cxx_type))
        g_array_append_vals(types, bytes, (unsigned)(size / sizeof(struct cxx_type) - 1));
    g_free(bytes);
}

static char *take_answer(char *ptx, const char *prefix, unsigned index, GArray *types)
{
    g_autofree char *symbol = take_declaration(ptx, prefix, index, "symbol");
    g_autofree char *records = take_declaration(ptx, prefix, index, "types");
    read_types(records, types);
    return read_symbol(symbol);
}

static bool refuse(const struct unit *unit, const GArray *uses, unsigned index, const char *wanted,
                   GError **error)
{
    const struct use *use = &g_array_index(uses, struct use, index);
    return fail(error, "%s:%d: '%s' in %s is not a %s", unit->case_path, use->line, use->name,
                unit->source_path, wanted);
}

bool probe_take_answers(const struct unit *unit, struct build *build, GError **error)
{
    for (unsigned i = 0; i < unit->kernels->len; i++) {
        GArray *types = g_array_new(false, false, sizeof(struct cxx_type));
        g_ptr_array_add(build->kernel_types, types);
        g_ptr_array_add(build->kernels, take_answer(build->ptx, KERNEL_PROBE, i, types));
        g_free(take_declaration(build->ptx, SIGNATURE_PROBE, i, "pointer"));
        if (!build->kernels->pdata[i])
            return refuse(unit, unit->kernels, i, "__global__ function", error);
    }
    for (unsigned i = 0; i < unit->variables->len; i++) {
        g_ptr_array_add(build->variables, take_answer(build->ptx, VARIABLE_PROBE, i, build->variable_types));
        if (!build->variables->pdata[i] || build->variable_types->len != i + 1)
            return refuse(unit, unit->variables, i, "__constant__ or __device__ variable", error);
    }
    return true;
}
