/* Branches and calls. A call passes its result and arguments in windows of the callee's frame; calls to
 * the math library and to CUDA's runtime pass them in registers, and become one instruction. */
#include "decode/address.h"
#include "decode/decoder.h"
#include "number/mathlib.h"

#include <string.h>

struct decoded_call {
    const struct ptx_operand *results, *callee, *arguments;
};

static struct decoded_call read_call(const struct ptx_statement *statement)
{
    static const struct ptx_operand none = {.kind = OPERAND_LIST};
    const struct ptx_operand *parts[3] = {&none, &none, &none};
    size_t first = statement->operand_count > 0 && statement->operands[0].kind == OPERAND_LIST ? 0 : 1;
    for (size_t i = first; i < 3 && i - first < statement->operand_count; i++)
        parts[i] = &statement->operands[i - first];
    return (struct decoded_call){parts[0], parts[1], parts[2]->kind == OPERAND_LIST ? parts[2] : &none};
}

static const struct runtime_function {
    const char *name;
    enum opcode code;
    unsigned arity, result_bits;
} RUNTIME[] = {{"vprintf", OP_PRINTF, 2, 32},
               {"__assertfail", OP_TRAP, 1, 0},
               {"malloc", OP_MALLOC, 1, 64},
               {"free", OP_FREE, 1, 0}};

static const struct runtime_function *runtime_function_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(RUNTIME); i++)
        if (strcmp(name, RUNTIME[i].name) == 0)
            return &RUNTIME[i];
    return NULL;
}

static bool is_built_in(const struct ptx_operand *callee)
{
    return callee->kind == OPERAND_NAME &&
           (math_function_find(callee->name) || runtime_function_find(callee->name));
}

/* Position 0 is the result. */
static uint32_t passing_window(struct decoder *decoder, size_t position, size_t size)
{
    if (position >= MAX_CALL_ARGUMENTS || size > MAX_WINDOW_BYTES) {
        refuse(decoder, "a function with so many arguments");
        return 0;
    }
    if (!decoder->passing[position])
        decoder->passing[position] = add_window(decoder, SPACE_LOCAL, "an argument", size);
    struct window *window =
        &g_array_index(decoder->program->local_windows, struct window, decoder->passing[position]);
    window->size = MAX(window->size, size);
    return decoder->passing[position];
}

static void bind(struct decoder *decoder, const struct ptx_variable *variable, struct binding binding)
{
    if (!variable || variable->space != SPACE_PARAM)
        refuse(decoder, "arguments that are not .param variables");
    else
        g_hash_table_insert(decoder->bindings, (void *)variable, g_memdup2(&binding, sizeof binding));
}

static void bind_passed(struct decoder *decoder, const struct ptx_operand *list, size_t first_position,
                        bool built_in)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct ptx_variable *variable = list->elements[i].variable;
        size_t size = variable ? variable->size : 0;
        bind(decoder, variable,
             built_in ? (struct binding){IN_REGISTER, new_register(decoder)}
                      : (struct binding){IN_CALLEE_FRAME, passing_window(decoder, first_position + i, size)});
    }
}

static void bind_own(struct decoder *decoder, const GPtrArray *variables, size_t first_position)
{
    struct program *program = decoder->program;
    for (guint i = 0; i < variables->len; i++) {
        const struct ptx_variable *variable = variables->pdata[i];
        if (decoder->routine->function->is_kernel) {
            size_t offset =
                (program->parameter_bytes + variable->align - 1) / variable->align * variable->align;
            program->parameter_bytes = offset + variable->size;
            bind(decoder, variable, (struct binding){IN_KERNEL_PARAMETERS, offset});
        } else {
            bind(decoder, variable,
                 (struct binding){IN_OWN_FRAME, passing_window(decoder, first_position + i, variable->size)});
        }
    }
}

void bind_parameters(struct decoder *decoder)
{
    const struct ptx_function *function = decoder->routine->function;
    bind_own(decoder, function->results, 0);
    bind_own(decoder, function->parameters, 1);
    for (guint i = 0; i < function->statements->len; i++) {
        const struct ptx_statement *statement = &g_array_index(function->statements, struct ptx_statement, i);
        if (ptx_is(statement->opcode, "call")) {
            struct decoded_call call = read_call(statement);
            bind_passed(decoder, call.results, 0, is_built_in(call.callee));
            bind_passed(decoder, call.arguments, 1, is_built_in(call.callee));
        }
    }
}

static slot_index passed_register(struct decoder *decoder, const struct ptx_operand *list, size_t index)
{
    const struct binding *binding =
        index < list->count ? g_hash_table_lookup(decoder->bindings, list->elements[index].variable) : NULL;
    if (binding && binding->place == IN_REGISTER)
        return (slot_index)binding->at;
    refuse(decoder, "a call with these arguments");
    return new_register(decoder);
}

static void call_built_in(struct decoder *decoder, struct decoded_call call)
{
    const struct math_function *function = math_function_find(call.callee->name);
    const struct runtime_function *runtime = runtime_function_find(call.callee->name);
    size_t count = runtime ? runtime->arity : math_function_arity(function);
    slot_index operands[MAX_FLOAT_OPERANDS + 1];
    for (size_t i = 0; i <= count; i++)
        operands[i] = i < count ? passed_register(decoder, call.arguments, i) : NO_SLOT;

    if (!runtime) {
        struct float_op op = {
            .code = FLOAT_MATH, .result = math_function_result(function), .function = function};
        op.source = math_function_operand(function, 0);
        emit_move(decoder, passed_register(decoder, call.results, 0), emit_float(decoder, op, operands));
    } else if (runtime->result_bits) {
        slot_index result =
            give_result(decoder, emit(decoder, runtime->code, operands), bit_type(runtime->result_bits));
        emit_move(decoder, passed_register(decoder, call.results, 0), result);
    } else {
        emit(decoder, runtime->code, operands)->target = runtime->code == OP_TRAP ? TRAP_ASSERTION : 0;
    }
}

static void call_function(struct decoder *decoder, const struct ptx_function *function)
{
    guint number = 0;
    g_ptr_array_find(decoder->routines, routine_for(decoder, function), &number);
    emit(decoder, OP_CALL, NULL)->target = number;
}

static bool names_function(const struct ptx_function *user, const char *name)
{
    for (guint i = 0; i < user->statements->len; i++) {
        const struct ptx_statement *statement = &g_array_index(user->statements, struct ptx_statement, i);
        if (ptx_is(statement->opcode, "mov") && statement->operand_count == 2 &&
            g_strcmp0(statement->operands[1].name, name) == 0)
            return true;
    }
    return false;
}

static bool has_address_taken(const struct ptx_module *module, const char *name)
{
    for (guint i = 0; i < module->variables->len; i++) {
        const GArray *relocations = ((const struct ptx_variable *)module->variables->pdata[i])->relocations;
        for (guint k = 0; relocations && k < relocations->len; k++)
            if (strcmp(g_array_index(relocations, struct ptx_relocation, k).symbol, name) == 0)
                return true;
    }
    for (guint i = 0; i < module->functions->len; i++)
        if (names_function(module->functions->pdata[i], name))
            return true;
    return false;
}

static slot_index emit_equals(struct decoder *decoder, slot_index value, uint64_t bits)
{
    return emit_convert(decoder, INTEGER_EQUAL, U64, PREDICATE, SLOTS(value, literal(decoder, bits)));
}

/* Tries each function that the pointer could be. */
static void call_pointer(struct decoder *decoder, struct decoded_call call)
{
    slot_index pointer = read_value(decoder, call.callee, U64);
    uint32_t next_statement = (uint32_t)(decoder->statement - &g_array_index(decoder->routine->statements,
                                                                             struct ptx_statement, 0)) +
                              1;
    for (guint i = 0; i < decoder->module->functions->len; i++) {
        const struct ptx_function *function = decoder->module->functions->pdata[i];
        if (function->is_kernel || !function->is_defined ||
            function->parameters->len != call.arguments->count ||
            function->results->len != call.results->count ||
            !has_address_taken(decoder->module, function->name))
            continue;
        uint32_t skip = emit_skip(
            decoder,
            emit_equals(decoder, pointer,
                        symbol_address(decoder->module, decoder->options.variable_addresses, function->name)),
            true);
        call_function(decoder, function);
        emit(decoder, OP_BRANCH, NULL)->target = next_statement | STATEMENT_BIT;
        land(decoder, skip);
    }
    emit(decoder, OP_TRAP, NULL)->target = TRAP_WILD_CALL;
}

static void decode_call(struct decoder *decoder)
{
    take(decoder, "uni");
    struct decoded_call call = read_call(decoder->statement);
    if (is_built_in(call.callee)) {
        call_built_in(decoder, call);
        return;
    }
    if (call.callee->kind != OPERAND_NAME) {
        call_pointer(decoder, call);
        return;
    }
    const char *name = call.callee->name;
    const struct ptx_function *function = ptx_find_function(decoder->module, name);
    if (function && function->is_defined && !function->is_kernel)
        call_function(decoder, function);
    else if (strstr(name, "cudaLaunch") || strstr(name, "cudaCDP") || strstr(name, "cudaGetParameterBuffer"))
        refuse(decoder, "dynamic parallelism");
    else if (g_str_has_prefix(name, "cudaCG"))
        refuse(decoder, "grid-wide synchronisation");
    else
        refuse(decoder, "a call to %s, which has no body in this file", name);
}

static void branch_to(struct decoder *decoder, const struct ptx_operand *label, slot_index predicate,
                      bool negated)
{
    if (label->kind != OPERAND_LABEL) {
        refuse(decoder, "a branch to an unknown label");
        return;
    }
    struct instruction *branch = emit(decoder, OP_BRANCH, SLOTS(predicate));
    branch->target = (uint32_t)label->value | STATEMENT_BIT;
    branch->negated = negated;
}

static void decode_branch(struct decoder *decoder)
{
    take(decoder, "uni");
    struct ptx_operand guard = {.kind = OPERAND_VARIABLE, .variable = decoder->statement->guard};
    branch_to(decoder, operand_at(decoder, 0),
              guard.variable ? read_value(decoder, &guard, PREDICATE) : NO_SLOT,
              decoder->statement->guard_negated);
}

static void decode_indexed_branch(struct decoder *decoder)
{
    take(decoder, "idx");
    take(decoder, "uni");
    slot_index index = read_operand(decoder, 0, U32);
    const struct ptx_operand *labels = operand_at(decoder, 1);
    for (size_t i = 0; i < labels->count; i++)
        branch_to(decoder, &labels->elements[i], emit_equals(decoder, index, i), false);
    emit(decoder, OP_TRAP, NULL);
}

void emit_return(struct decoder *decoder)
{
    emit(decoder, decoder->routine->function->is_kernel ? OP_EXIT : OP_RETURN, NULL);
}

static void decode_return(struct decoder *decoder)
{
    take(decoder, "uni");
    emit_return(decoder);
}

static void decode_stop(struct decoder *decoder)
{
    emit(decoder, is_mnemonic(decoder, "exit") ? OP_EXIT : OP_TRAP, NULL);
}

bool decode_control(struct decoder *decoder)
{
    static const struct statement_decoder table[] = {
        {"bra", decode_branch}, {"brx", decode_indexed_branch},
        {"call", decode_call},  {"ret", decode_return},
        {"exit", decode_stop},  {"trap", decode_stop},
        {"brkpt", decode_stop}, {0},
    };
    return decode_from(decoder, table);
}
