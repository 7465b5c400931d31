/* The requests that concern device code: modules, their kernels and variables, and launches. */
#include "program/fatbin.h"
#include "program/lower.h"
#include "program/server.h"

static const char *text_of(const struct call *call)
{
    return g_bytes_get_data(call->payload, NULL);
}

/* See REQUEST_MODULE. */
static struct program_module *read_module(const struct call *call, GError **error)
{
    const char *bytes = text_of(call);
    size_t size = g_bytes_get_size(call->payload), at = strlen(bytes) + 1;
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    g_autoptr(GPtrArray) fatbins = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (; at < size && bytes[at]; at += strlen(bytes + at) + 1)
        g_ptr_array_add(variables, (char *)bytes + at);
    for (at++; at < size;) {
        size_t whole = fatbin_size(bytes + at, size - at), length = whole ? whole : size - at;
        g_ptr_array_add(fatbins, g_bytes_new_from_bytes(call->payload, at, length));
        at += length;
    }
    return program_module_new(bytes, fatbins, variables, error);
}

/* Names under separate compilation have a prefix if they are private to their file. */
const char *source_name_of_symbol(const char *symbol)
{
    const char prefix[] = "__nv_static_";
    if (g_str_has_prefix(symbol, prefix)) {
        char *id;
        size_t length = g_ascii_strtoull(symbol + strlen(prefix), &id, 10);
        symbol = strlen(id) > length + 2 ? id + length + 2 : symbol;
    }
    g_autofree char *name = cxx_demangle(symbol, NULL);
    return g_intern_string(name);
}

struct trace_module *session_add_module(struct session *session, const struct build *build)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < build->kernels->len; i++)
        g_ptr_array_add(names, (char *)source_name_of_symbol(build->kernels->pdata[i]));
    return trace_add_module(session->trace, (const char *const *)names->pdata, names->len);
}

static const struct trace_module *add_to_trace(struct server *server, const struct build *build)
{
    struct trace_module *module = session_add_module(server->session, build);
    for (unsigned i = 0; i < build->variables->len; i++) {
        size_t size = ptx_find_variable(build->module, build->variables->pdata[i])->size;
        struct module_variable variable = {.name = source_name_of_symbol(build->variables->pdata[i]),
                                           .address = address_space_take(&server->addresses, size, NULL),
                                           .size = size};
        g_array_append_val(module->variables, variable);
    }
    return module;
}

bool serve_module(const struct call *call, GError **error)
{
    struct server *server = call->server;
    struct leader *leader = server->session->leader;
    struct loaded_module loaded = {.code = read_module(call, error)};
    if (!loaded.code)
        return false;
    struct variant variant = leader->variant;
    variant.arithmetic = program_module_arithmetic(loaded.code, variant.arithmetic);
    loaded.build = program_module_build(loaded.code, &leader->toolkit, &variant, error);
    if (!loaded.build) {
        program_module_free(loaded.code);
        return false;
    }
    const struct trace_module *module = add_to_trace(server, loaded.build);
    loaded.image = image_new(loaded.build, variant.kind, module);
    g_array_append_val(server->session->modules, loaded);
    g_ptr_array_add(server->images, loaded.image);
    g_array_set_size(server->cooperating, server->images->len);
    g_array_set_size(server->keeps_order, server->session->trace->kernel_count);
    if (!serve_event(call, (struct event){.kind = EVENT_MODULE, .module = module->number}, error))
        return false;
    client_reply(call->client, module->number, NULL, 0);
    return true;
}

static const struct loaded_module *module_numbered(const struct server *server, unsigned number)
{
    const GArray *modules = server->session->modules;
    return number < modules->len ? &g_array_index(modules, struct loaded_module, number) : NULL;
}

static uint64_t variable_address(const struct loaded_module *module, const char *symbol)
{
    unsigned index;
    if (!g_ptr_array_find_with_equal_func(module->build->variables, symbol, g_str_equal, &index))
        return 0;
    return g_array_index(module->image->module->variables, struct module_variable, index).address;
}

static bool has_system_scope(const struct machine_kernel *program)
{
    FOR_EACH_KERNEL_CODE(instruction, program)
    if (instruction->statement && ptx_has_modifier(instruction->statement->opcode, "sys"))
        return true;
    return false;
}

static bool only_waits(const struct machine_kernel *program)
{
    FOR_EACH_KERNEL_CODE(instruction, program)
    if (instruction->kind == INSTRUCTION_ATOMIC ||
        (instruction->kind == INSTRUCTION_STORE && instruction->space != SPACE_LOCAL))
        return false;
    return program->has_polling;
}

/* A struct kernel_facts and the places of the parameters. */
static GByteArray *kernel_facts(const struct loaded_module *module, unsigned index)
{
    const char *symbol = module->build->kernels->pdata[index];
    const struct ptx_function *function = ptx_find_function(module->build->module, symbol);
    /* That the executor cannot run the kernel is an error only once it is launched there. */
    const struct machine_kernel *program = image_decoded_kernel(module->image, index, NULL);
    GBytes *machine_code = module->code->machine_code;
    struct kernel_facts facts = {.architecture = module->build->module->target,
                                 .max_threads = function->max_threads,
                                 .registers = machine_code ? machine_code_registers(machine_code, symbol) : 0,
                                 .shared_bytes = program ? (uint32_t)program->shared_bytes : 0,
                                 .local_bytes = program ? (uint32_t)program->frame_bytes : 0,
                                 .meets_host = program && has_system_scope(program),
                                 .only_waits = program && only_waits(program),
                                 .parameter_count = function->parameters->len};
    GByteArray *bytes = g_byte_array_new();
    for (unsigned i = 0; i < function->parameters->len; i++) {
        const struct ptx_variable *parameter = function->parameters->pdata[i];
        struct parameter_place place = {place_parameter(parameter, &facts.parameter_bytes),
                                        (uint32_t)parameter->size};
        g_byte_array_append(bytes, (const uint8_t *)&place, sizeof place);
    }
    return g_byte_array_prepend(bytes, (const uint8_t *)&facts, sizeof facts);
}

bool serve_kernel(const struct call *call, GError **error)
{
    GArray *kernels = call->server->kernels;
    const struct loaded_module *module = module_numbered(call->server, call->request.object);
    struct served_kernel kernel = {.module = call->request.object};
    if (!module)
        return fail_as_garbled(error);
    if (!g_ptr_array_find_with_equal_func(module->build->kernels, text_of(call), g_str_equal,
                                          &kernel.kernel)) {
        client_reply(call->client, NO_KERNEL, NULL, 0);
        return true;
    }
    g_autoptr(GByteArray) facts = kernel_facts(module, kernel.kernel);
    kernel.parameter_bytes = ((const struct kernel_facts *)facts->data)->parameter_bytes;
    kernel.child_queue = variable_address(module, CHILD_QUEUE);
    g_array_append_val(kernels, kernel);
    client_reply(call->client, kernels->len - 1, facts->data, facts->len);
    return true;
}

bool serve_variable(const struct call *call, GError **error)
{
    const struct loaded_module *module = module_numbered(call->server, call->request.object);
    if (!module)
        return fail_as_garbled(error);
    client_reply(call->client, variable_address(module, text_of(call)), NULL, 0);
    return true;
}

/* Tells the module's grid workspace, if it has one, whether the next launch is a cooperative one. */
static bool set_cooperation(const struct call *call, unsigned module, bool is_cooperative, GError **error)
{
    bool *told = &g_array_index(call->server->cooperating, bool, module);
    if (*told == is_cooperative)
        return true;
    *told = is_cooperative;
    uint64_t workspace = variable_address(module_numbered(call->server, module), GRID_WORKSPACE);
    struct event event = {.kind = EVENT_FILL,
                          .fill = {area_of_range(workspace + GRID_COOPERATES, sizeof(uint32_t)),
                                   is_cooperative ? UINT64_MAX : 0}};
    return !workspace || serve_event(call, event, error);
}

bool serve_launch(const struct call *call, GError **error)
{
    const GArray *kernels = call->server->kernels;
    const struct launch_shape *shape = g_bytes_get_data(call->payload, NULL);
    if (call->request.object >= kernels->len)
        return fail_as_garbled(error);
    struct served_kernel kernel = g_array_index(kernels, struct served_kernel, call->request.object);
    if (g_bytes_get_size(call->payload) != sizeof *shape + kernel.parameter_bytes)
        return fail_as_garbled(error);
    g_autoptr(GBytes) parameters = g_bytes_new(shape + 1, kernel.parameter_bytes);
    struct event event = {.kind = EVENT_LAUNCH,
                          .launch = {kernel.module, kernel.kernel, .shared_bytes = shape->shared_bytes,
                                     .heap_kilobytes = shape->heap_kilobytes},
                          .bytes = parameters};
    memcpy(event.launch.grid, shape->grid, sizeof shape->grid);
    memcpy(event.launch.block, shape->block, sizeof shape->block);
    return set_cooperation(call, kernel.module, shape->is_cooperative, error) &&
           serve_event(call, event, error) &&
           (!kernel.child_queue || serve_children(call, event.launch, kernel.child_queue, error));
}

/* Libraries for communication look for a GPU, and do without. */
bool serve_driver_call(const struct call *call, GError **error)
{
    g_autofree char *caller = g_path_get_basename(text_of(call));
    if (g_regex_match_simple("^(lib(mpi|uc[mpstc]|fabric|psm|hwloc|pmix|open-pal|gomp|omp|mca)|mca_)", caller,
                             G_REGEX_RAW, 0)) {
        client_reply(call->client, 0, NULL, 0);
        return true;
    }
    if (g_str_has_prefix(caller, "libcudart"))
        return fail(error,
                    "the program uses %s, but this fpcompare was built for another version of CUDA; "
                    "build both with the same toolkit",
                    caller);
    if (g_regex_match_simple("^lib(cu(blas|fft|rand|sparse|solver|dnn|tensor|file)|npp|nccl|nv)", caller,
                             G_REGEX_RAW, 0))
        return fail(error,
                    "the program calls %s, a closed library whose kernels fpcompare cannot run; "
                    "on a GPU, 'fpcompare run --watch' takes their results as input; elsewhere replace those "
                    "calls with kernels of your own, or check the other kernels with a case file",
                    caller);
    return fail(
        error,
        "%s reaches the GPU's driver by itself, as a statically linked CUDA runtime does; link it with "
        "'fpcompare nvcc' or -cudart shared (CMake: -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), and use the "
        "runtime's calls in place of the driver's",
        caller);
}
