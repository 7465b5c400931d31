/* Calls and their parameters.
 *
 * A parameter of a device function is made longer, and has its tails after its bytes. A call of a math
 * function becomes one step with registers for operands, like an instruction. A call of printf is dropped,
 * since the device has printed those lines already. */
#include "pairs/rewriter.h"

#include <string.h>

struct call_operands call_operands_of(const struct ptx_statement *statement)
{
    static const struct ptx_operand none = {.kind = OPERAND_LIST};
    size_t callee = statement->operands[0].kind == OPERAND_LIST;
    bool has_arguments =
        callee + 1 < statement->operand_count && statement->operands[callee + 1].kind == OPERAND_LIST;
    return (struct call_operands){callee ? statement->operands : &none, &statement->operands[callee],
                                  has_arguments ? &statement->operands[callee + 1] : &none};
}

static const char *callee_name(const struct ptx_statement *call)
{
    const struct ptx_operand *callee = call_operands_of(call).callee;
    return callee->kind == OPERAND_NAME ? callee->name : "";
}

bool calls_runtime(const struct ptx_statement *call)
{
    return g_str_equal(callee_name(call), "__assertfail");
}

static bool takes_registers(const struct ptx_statement *call)
{
    return math_function_find(callee_name(call)) || g_str_equal(callee_name(call), "vprintf");
}

static void *keep(struct rewriter *rewriter, const void *data, size_t size)
{
    g_ptr_array_add(rewriter->owned, g_memdup2(data, size));
    return rewriter->owned->pdata[rewriter->owned->len - 1];
}

static void add_stand_in(struct rewriter *rewriter, GHashTable *stand_ins,
                         const struct ptx_variable *parameter, enum ptx_space space)
{
    struct ptx_variable variable = *parameter;
    variable.space = space;
    if (!g_hash_table_contains(stand_ins, parameter))
        g_hash_table_insert(stand_ins, (void *)parameter, keep(rewriter, &variable, sizeof variable));
}

static void sort_parameters(struct rewriter *rewriter, GHashTable *stand_ins,
                            const struct ptx_statement *call, const struct ptx_operand *list)
{
    for (size_t i = 0; i < list->count && !calls_runtime(call); i++) {
        const struct ptx_variable *parameter = list->elements[i].variable;
        if (takes_registers(call)) {
            add_stand_in(rewriter, stand_ins, parameter, SPACE_REG);
        } else if (g_hash_table_add(rewriter->parameters, (void *)parameter)) {
            const char *name = printer_name_anew(&rewriter->printer, parameter, false);
            size_t size = parameter_size_with_tails(parameter, rewriter);
            g_string_append_printf(rewriter->printer.declarations, "%s;\n",
                                   declaration_text(&rewriter->printer, parameter, name, size));
        }
    }
}

/* A parameter whose address is taken is copied to a local variable, which has its tails where a pointer finds
 * them. */
static void copy_to_local(struct rewriter *rewriter, const struct ptx_variable *parameter,
                          const struct ptx_variable *local)
{
    const char *from = variable_text(&rewriter->printer, parameter), *to = place_local(rewriter, local);
    size_t piece = parameter->align >= 4 && parameter->size % 4 == 0 ? 4 : 1;
    for (size_t part = 0; part <= rewriter->recipe.words; part++) {
        for (size_t offset = 0; offset < parameter->size; offset += piece) {
            const char *bytes = new_temporary(rewriter, 32);
            EMIT(rewriter, "ld.param.b%zu %s, [%s+%zu];", 8 * piece, bytes, from,
                 part * parameter_stride(parameter) + offset);
            EMIT(rewriter, "st.local.b%zu [%s+%zu], %s;", 8 * piece, to,
                 part * rewriter->layout.local_stride + offset, bytes);
        }
    }
}

/* Returns a table from parameters to the registers and local variables that take their places. */
static GHashTable *find_stand_ins(struct rewriter *rewriter)
{
    const struct ptx_function *function = rewriter->function;
    GHashTable *stand_ins = g_hash_table_new(NULL, NULL);
    for (guint i = 0; !function->is_kernel && i < function->parameters->len; i++)
        g_hash_table_add(rewriter->parameters, function->parameters->pdata[i]);
    for (guint i = 0; i < function->results->len; i++)
        g_hash_table_add(rewriter->parameters, function->results->pdata[i]);
    FOR_EACH_STATEMENT(statement, function->statements) {
        const struct ptx_variable *source =
            statement->operand_count == 2 ? statement->operands[1].variable : NULL;
        if (ptx_is(statement->opcode, "call")) {
            sort_parameters(rewriter, stand_ins, statement, call_operands_of(statement).results);
            sort_parameters(rewriter, stand_ins, statement, call_operands_of(statement).arguments);
        } else if (source && !statement->operands[1].is_address &&
                   g_hash_table_contains(rewriter->parameters, source) &&
                   !g_hash_table_contains(stand_ins, source)) {
            add_stand_in(rewriter, stand_ins, source, SPACE_LOCAL);
            copy_to_local(rewriter, source, g_hash_table_lookup(stand_ins, source));
        }
    }
    return stand_ins;
}

static struct ptx_operand register_for(GHashTable *stand_ins, const struct ptx_operand *parameter)
{
    return (struct ptx_operand){.kind = OPERAND_VARIABLE,
                                .variable = g_hash_table_lookup(stand_ins, parameter->variable)};
}

/* The call's operands become its result and then its arguments. */
static void flatten_call(struct rewriter *rewriter, GHashTable *stand_ins, struct step *step)
{
    struct call_operands call = call_operands_of(&step->statement);
    struct ptx_operand operands[1 + MAX_FLOAT_OPERANDS] = {{.kind = OPERAND_INTEGER},
                                                           {.kind = OPERAND_INTEGER}};
    if (call.results->count)
        operands[0] = register_for(stand_ins, call.results->elements);
    if (step->instruction) {
        step->statement.operand_count = 1 + call.arguments->count;
        for (size_t i = 0; i < call.arguments->count; i++)
            operands[1 + i] = register_for(stand_ins, &call.arguments->elements[i]);
    } else {
        /* It is printf, or a function whose value nothing reads. */
        step->statement.opcode = PART(rewriter, "mov.b%u", width_of(operands, 32));
        step->statement.operand_count = 2;
    }
    step->statement.operands = keep(rewriter, operands, sizeof operands);
}

/* A load or a store of a parameter that is now a register is a move. */
static void make_move(struct rewriter *rewriter, struct ptx_statement *statement, size_t address)
{
    struct scalar_type type = opcode_type(statement->opcode);
    statement->operands[address].is_address = false;
    unsigned to = width_of(&statement->operands[0], type.bits),
             from = width_of(&statement->operands[1], type.bits);
    char kind = type.kind == SCALAR_SIGNED ? 's' : 'u';
    statement->opcode = to == from ? PART(rewriter, "mov%s", strrchr(statement->opcode, '.'))
                                   : PART(rewriter, "cvt.%c%u.%c%u", kind, to, kind, MIN(from, type.bits));
}

static void use_stand_ins(struct rewriter *rewriter, GHashTable *stand_ins, struct ptx_statement *statement)
{
    for (size_t i = 0; i < MIN(statement->operand_count, 2); i++) {
        const struct ptx_operand *operand = &statement->operands[i];
        const struct ptx_variable *stand_in = g_hash_table_lookup(stand_ins, operand->variable);
        bool points_to_copy = operand->is_address && operand->variable &&
                              operand->variable->space == SPACE_REG && !rewriter->function->is_kernel;
        if (stand_in) {
            statement->operands =
                keep(rewriter, statement->operands, statement->operand_count * sizeof *operand);
            statement->operands[i].variable = stand_in;
        }
        if (stand_in && stand_in->space == SPACE_REG) {
            make_move(rewriter, statement, i);
        } else if (stand_in || points_to_copy) {
            g_autoptr(GString) opcode = g_string_new(statement->opcode);
            g_string_replace(opcode, ".param::func", ".local", 1);
            g_string_replace(opcode, ".param", ".local", 1);
            statement->opcode = PART(rewriter, "%s", opcode->str);
        }
    }
}

void make_steps(struct rewriter *rewriter)
{
    g_autoptr(GHashTable) stand_ins = find_stand_ins(rewriter);
    FOR_EACH_STATEMENT(statement, rewriter->function->statements) {
        struct step step = {.statement = *statement,
                            .instruction = g_hash_table_lookup(rewriter->instructions, statement)};
        if (!ptx_is(statement->opcode, "call"))
            use_stand_ins(rewriter, stand_ins, &step.statement);
        else if (takes_registers(statement))
            flatten_call(rewriter, stand_ins, &step);
        g_array_append_val(rewriter->steps, step);
    }
}

static const char *prototype_list(struct rewriter *rewriter, const struct ptx_operand *list)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < list->count; i++) {
        const struct ptx_variable *parameter = list->elements[i].variable;
        size_t size = parameter_size_with_tails(parameter, rewriter);
        g_string_append_printf(all, "%s%s", i ? ", " : "",
                               declaration_text(&rewriter->printer, parameter, "_", size));
    }
    return PART(rewriter, "(%s)", all->str);
}

void rewrite_call(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    struct call_operands call = call_operands_of(statement);
    const char *replacements[4] = {NULL}, *name = callee_name(statement);
    g_assert(statement->operand_count <= G_N_ELEMENTS(replacements));
    const struct ptx_function *callee = ptx_find_function(rewriter->source->module, name);
    if (*name && !calls_runtime(statement) && !(callee && callee->is_defined))
        refuse_rewrite(rewriter, PART(rewriter, "%s in device code", name));
    if (!*name) {
        const char *prototype = PART(rewriter, "$prototype%u", rewriter->printer.name_count++);
        EMIT(rewriter, "%s: .callprototype %s _ %s;", prototype,
             call.results->count ? prototype_list(rewriter, call.results) : "",
             prototype_list(rewriter, call.arguments));
        replacements[statement->operand_count - 1] = prototype;
    }
    print_instruction(&rewriter->printer, statement->opcode, statement, replacements);
}
