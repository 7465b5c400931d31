/* Modules: where their variables lie, the programs decoded from them, and their loading into a machine. */
#include "decode/address.h"
#include "exec/launch.h"

#include <string.h>

/* Each module has 2^46 bytes for the variables that the caller does not place, and they lie 2^31 apart. */
enum { MODULE_SHIFT = 46, VARIABLE_GAP_SHIFT = 31 };

struct machine_module {
    const struct ptx_module *ptx;
    uint64_t *addresses; /* for each of the PTX's variables */
    struct decode_options options;
    GMutex lock;
    GHashTable *programs; /* the kernel's symbol -> struct program */
};

static void free_program(void *program)
{
    program_free(program);
}

static uint64_t *place_variables(const struct ptx_module *ptx, unsigned number,
                                 const struct machine_symbol *symbols, size_t symbol_count)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < symbol_count; i++)
        g_hash_table_insert(placed, (void *)symbols[i].name, (void *)&symbols[i]);
    uint64_t *addresses = g_new(uint64_t, ptx->variables->len + 1);
    uint64_t next = VARIABLES_START + ((uint64_t)number << MODULE_SHIFT);
    for (guint i = 0; i < ptx->variables->len; i++) {
        const struct ptx_variable *variable = ptx->variables->pdata[i];
        const struct machine_symbol *symbol = g_hash_table_lookup(placed, variable->name);
        addresses[i] = symbol ? symbol->address : next;
        next += ((variable->size >> VARIABLE_GAP_SHIFT) + 2) << VARIABLE_GAP_SHIFT;
    }
    return addresses;
}

struct machine_module *machine_module_new(const struct ptx_module *ptx, unsigned number,
                                          const struct machine_symbol *symbols, size_t symbol_count,
                                          struct decode_options options)
{
    struct machine_module *module = g_new(struct machine_module, 1);
    *module = (struct machine_module){
        .ptx = ptx,
        .addresses = place_variables(ptx, number, symbols, symbol_count),
        .options = options,
        .programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_program)};
    module->options.variable_addresses = module->addresses;
    g_mutex_init(&module->lock);
    return module;
}

void machine_module_free(struct machine_module *module)
{
    if (!module)
        return;
    g_mutex_clear(&module->lock);
    g_hash_table_unref(module->programs);
    g_free(module->addresses);
    g_free(module);
}

const struct machine_kernel *machine_module_kernel(struct machine_module *module, const char *symbol,
                                                   GError **error)
{
    g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(&module->lock);
    struct program *program = g_hash_table_lookup(module->programs, symbol);
    if (program)
        return &program->description;
    program = program_decode(module->ptx, symbol, module->options, error);
    if (program)
        g_hash_table_insert(module->programs, g_strdup(symbol), program);
    return program ? &program->description : NULL;
}

static void initialise(struct region *region, const struct machine_module *module,
                       const struct ptx_variable *variable)
{
    if (variable->initial && variable->initial->len)
        memcpy(region->bytes, variable->initial->data, variable->initial->len);
    for (guint i = 0; variable->relocations && i < variable->relocations->len; i++) {
        const struct ptx_relocation *relocation =
            &g_array_index(variable->relocations, struct ptx_relocation, i);
        uint64_t address =
            symbol_address(module->ptx, module->addresses, relocation->symbol) + (uint64_t)relocation->addend;
        memcpy(region->bytes + relocation->offset, &address, MIN(8, region->size - relocation->offset));
    }
}

/* A GPU packs the variables of one space in an order of its own. */
static unsigned assured_alignment(const struct ptx_module *ptx, const struct ptx_variable *variable)
{
    size_t sizes = WIDEST_ACCESS;
    for (guint i = 0; i < ptx->variables->len; i++) {
        const struct ptx_variable *other = ptx->variables->pdata[i];
        sizes |= other != variable && other->space == variable->space ? other->size : 0;
    }
    size_t assured = MAX(variable->align, sizes & -sizes);
    return assured < WIDEST_ACCESS ? (unsigned)assured : 0;
}

bool machine_load(struct machine *machine, const struct machine_module *module, GError **error)
{
    for (guint i = 0; i < module->ptx->variables->len; i++) {
        const struct ptx_variable *variable = module->ptx->variables->pdata[i];
        if (variable->space != SPACE_GLOBAL && variable->space != SPACE_CONST)
            continue;
        struct region form = {.name = variable->name,
                              .space = variable->space,
                              .array = -1,
                              .address = module->addresses[i],
                              .declared_alignment = (unsigned)variable->align,
                              .assured_alignment = assured_alignment(module->ptx, variable),
                              .size = variable->size};
        struct region *region = global_memory_add(&machine->memory, form, false, error);
        if (!region)
            return false;
        initialise(region, module, variable);
    }
    return true;
}
