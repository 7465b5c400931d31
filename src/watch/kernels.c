/* Decides whether a launched kernel can be replayed, and brings its module into the session if so. */
#include "base/progress.h"
#include "trace/query.h"
#include "watch/watcher.h"

#define NO_PTX "it has no PTX"

static struct launch opaque(struct watch *watch, const char *symbol, const char *reason)
{
    struct opaque_kernel kernel = {*symbol ? source_name_of_symbol(symbol)
                                           : g_intern_static_string("CUDA graph"),
                                   g_intern_string(reason), 0};
    guint at = 0;
    while (at < watch->opaque_kernels->len &&
           g_array_index(watch->opaque_kernels, struct opaque_kernel, at).name != kernel.name)
        at++;
    if (at == watch->opaque_kernels->len)
        g_array_append_val(watch->opaque_kernels, kernel);
    return (struct launch){.module = OPAQUE_MODULE, .kernel = at};
}

const char *kernels_launched_name(const struct watch *watch)
{
    const struct launch *launch = &watch->launch.launch;
    if (launch->module == OPAQUE_MODULE)
        return g_array_index(watch->opaque_kernels, struct opaque_kernel, launch->kernel).name;
    return trace_module(watch->session->trace, launch->module)->kernels->pdata[launch->kernel];
}

/* Fails with the reason why the kernel is opaque. */
static bool find_kernel(const struct build *build, const char *symbol, unsigned *kernel, GError **why)
{
    if (!g_ptr_array_find_with_equal_func(build->kernels, symbol, g_str_equal, kernel))
        return fail(why, NO_PTX);
    if (strstr(build->ptx, "fpcompare_texture") || strstr(build->ptx, "fpcompare_surface"))
        return fail(why, "its module uses textures, whose contents cannot be watched");
    struct machine_module *trial = machine_module_new(build->module, 0, NULL, 0, (struct decode_options){0});
    bool can_run = machine_module_kernel(trial, symbol, why) != NULL;
    machine_module_free(trial);
    return can_run;
}

static bool ask_address(struct watch *watch, const struct device_code *code, const char *symbol,
                        uint64_t *address, GError **error)
{
    g_autoptr(GString) command =
        g_string_new_len((const char *)&(struct variable_command){code->handle, code->is_library},
                         sizeof(struct variable_command));
    g_string_append(command, symbol);
    g_autoptr(GBytes) answer =
        watch_command(watch, COMMAND_VARIABLE, command->str, command->len, address, error);
    return answer != NULL;
}

/* Lists the variables that the driver has an address for. Those that start out with addresses in them keep
 * their first values, since the real ones would mean nothing elsewhere. */
static bool list_variables(struct watch *watch, const struct device_code *code, struct loaded_module *loaded,
                           GArray *variables, GError **error)
{
    const GPtrArray *declared = loaded->build->module->variables;
    g_ptr_array_set_size(loaded->code->variables, 0);
    g_ptr_array_set_size(loaded->build->variables, 0);
    for (guint i = 0; i < declared->len; i++) {
        const struct ptx_variable *variable = declared->pdata[i];
        bool is_plain_data = (variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST) &&
                             variable->size > 0 && !variable->relocations && *variable->name != '$';
        uint64_t address = 0;
        if (is_plain_data && !ask_address(watch, code, variable->name, &address, error))
            return false;
        if (!address || interval_overlapping(&watch->regions, address, variable->size))
            continue;
        struct module_variable placed = {source_name_of_symbol(variable->name), address, variable->size,
                                         NULL};
        g_array_append_val(variables, placed);
        g_ptr_array_add(loaded->code->variables, g_strdup(variable->name));
        g_ptr_array_add(loaded->build->variables, g_strdup(variable->name));
    }
    return true;
}

/* The host may have set the variables already, so they are read from the device. */
static bool join_session(struct watch *watch, struct device_code *code, struct loaded_module joining,
                         uint64_t context, GError **error)
{
    struct session *session = watch->session;
    struct trace_module *module = session_add_module(session, joining.build);
    struct loaded_module *loaded =
        &g_array_index(g_array_append_val(session->modules, joining), struct loaded_module, module->number);
    code->session_module = (int)module->number;
    if (!list_variables(watch, code, loaded, module->variables, error) ||
        !watch_tell(watch, &(struct event){.kind = EVENT_MODULE, .module = module->number}, error))
        return false;
    for (guint i = 0; i < module->variables->len; i++) {
        struct watched_region region = {.allocation = allocation_of_variable(
                                            &g_array_index(module->variables, struct module_variable, i)),
                                        .context = context,
                                        .owner = code->handle};
        if (!regions_allocate(watch, region, error) ||
            !regions_adopt(watch, region_holding(watch, region.allocation.address), error))
            return false;
    }
    return true;
}

/* Nothing can be done about a closed library, but the user's own code can be built to keep its PTX. */
static void advise_on_ptx(struct watch *watch, const struct device_code *code, const char *symbol)
{
    const char *advice = NULL;
    if (strstr(source_name_of_symbol(symbol), "[abi:v"))
        advice = "give Numba @cuda.jit(lineinfo=True)";
    else if (*code->path && !strstr(code->path, ".so"))
        advice = "build the program with nvcc -lineinfo, or with -arch=sm_XX in place of -gencode";
    if (advice && !watch->has_advised)
        progress_note("%s has no PTX, so it cannot be checked; %s.", source_name_of_symbol(symbol), advice);
    watch->has_advised |= advice != NULL;
}

/* Libraries carry megabytes of PTX for cards to come, which is not worth parsing. */
static bool is_for_later_card(const GPtrArray *texts, unsigned architecture)
{
    for (guint i = 0; i < texts->len; i++) {
        const char *target = strstr(texts->pdata[i], ".target sm_");
        if (target && g_ascii_strtoull(target + strlen(".target sm_"), NULL, 10) > architecture)
            return true;
    }
    return false;
}

static struct loaded_module build_module(struct watch *watch, const struct device_code *code,
                                         unsigned architecture, const char *symbol, GError **why)
{
    g_autoptr(GPtrArray) texts = device_code_texts(code);
    if (texts->len == 0)
        advise_on_ptx(watch, code, symbol);
    if (texts->len == 0 || is_for_later_card(texts, architecture)) {
        fail(why, "%s", texts->len ? "its PTX is for a later card" : NO_PTX);
        return (struct loaded_module){0};
    }
    struct loaded_module loaded = {.code = device_code_module(code, texts, symbol)};
    struct variant as_built = {.kind = BUILD_DEVICE, .arithmetic = loaded.code->arithmetic};
    loaded.build = program_module_build(loaded.code, &watch->session->leader->toolkit, &as_built, why);
    return loaded;
}

static bool identify_anew(struct watch *watch, struct device_code *code, const struct launch_notice *notice,
                          const char *symbol, struct launch *launch, GError **error)
{
    static const char *const reasons[] = {[LAUNCH_PLAIN] = NO_PTX,
                                          [LAUNCH_COOPERATIVE] = "it is a cooperative launch",
                                          [LAUNCH_OF_CLUSTERS] = "it runs in clusters of blocks",
                                          [LAUNCH_OF_GRAPH] = "its nodes cannot be run one at a time"};
    if (!code || notice->kind != LAUNCH_PLAIN) {
        *launch = opaque(watch, symbol, reasons[notice->kind]);
        return true;
    }
    if (code->why_opaque) {
        *launch = opaque(watch, symbol, code->why_opaque);
        return true;
    }
    g_autoptr(GError) why = NULL;
    bool has_joined = code->session_module >= 0;
    struct loaded_module loaded =
        has_joined ? g_array_index(watch->session->modules, struct loaded_module, code->session_module)
                   : build_module(watch, code, notice->architecture, symbol, &why);
    if (loaded.build && find_kernel(loaded.build, symbol, &launch->kernel, &why)) {
        bool good = has_joined || join_session(watch, code, loaded, notice->context, error);
        launch->module = (unsigned)code->session_module;
        return good;
    }
    g_assert(why);
    if (!loaded.build)
        code->why_opaque = g_strdup(why->message);
    if (!has_joined) {
        build_free(loaded.build);
        program_module_free(loaded.code);
    }
    *launch = opaque(watch, symbol, why->message);
    return true;
}

bool kernels_identify(struct watch *watch, const struct launch_notice *notice, const char *symbol,
                      GError **error)
{
    struct device_code *code = code_library_find(watch->code, notice->owner);
    code = code ? code : code_library_find(watch->code, notice->function);
    g_autofree char *key = g_strdup_printf("%d %u %s", code ? (int)code->serial : -1, notice->kind, symbol);
    struct launch *known = g_hash_table_lookup(watch->kernels, key);
    if (!known) {
        known = g_new0(struct launch, 1);
        g_hash_table_insert(watch->kernels, g_steal_pointer(&key), known);
        if (!identify_anew(watch, code, notice, symbol, known, error))
            return false;
    }
    watch->launch.launch.module = known->module;
    watch->launch.launch.kernel = known->kernel;
    return true;
}
