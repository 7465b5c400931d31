/* The order of a rewritten module: what the operations call, the variables, and then each function. */
#include "pairs/rewriter.h"

#include <inttypes.h>

static void report_events(struct rewriter *rewriter)
{
    if (rewriter->recipe.words == 0)
        return;
    const char *any = new_temporary(rewriter, 1);
    EMIT(rewriter, "setp.eq.b32 %s, %%range, %d;", any, MARK_OUT_OF_RANGE);
    EMIT(rewriter, "@%s or.b32 %%events, %%events, %d;", any, PAIR_OUT_OF_RANGE);
    EMIT(rewriter, "setp.eq.b32 %s, %%range, %d;", any, MARK_UNDERFLOW);
    EMIT(rewriter, "@%s or.b32 %%events, %%events, %d;", any, PAIR_UNDERFLOW);
    const char *address = resized(rewriter, "%events", 32, 64);
    EMIT(rewriter, "setp.ne.b32 %s, %%events, 0;", any);
    EMIT(rewriter, "add.s64 %s, %s, 0x%" PRIx64 ";", address, address,
         PAIR_STATUS_ADDRESS + offsetof(struct pair_status, has_happened));
    EMIT(rewriter, "@%s st.global.u8 [%s], 1;", any, address);
}

static void print_plain(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    if (rewriter->recipe.rounds_at_random)
        print_with_random_rounding(rewriter, step);
    else
        print_instruction(&rewriter->printer, statement->opcode, statement, NULL);
    if (statement->operand_count)
        clear_tails(rewriter, statement->operands);
}

static void rewrite_unguarded(struct rewriter *rewriter, const struct step *step)
{
    if (step->role != ROLE_FLOAT)
        forget_products(rewriter, step);
    switch (step->role) {
    case ROLE_PLAIN: print_plain(rewriter, step); break;
    case ROLE_FLOAT: rewrite_float(rewriter, step); break;
    case ROLE_COMPARE: rewrite_compare(rewriter, step); break;
    case ROLE_MOVE: rewrite_move(rewriter, step); break;
    case ROLE_LOGIC: rewrite_logic(rewriter, step); break;
    case ROLE_LOAD: rewrite_load(rewriter, step); break;
    case ROLE_STORE: rewrite_store(rewriter, step); break;
    case ROLE_ATOMIC: rewrite_atomic(rewriter, step); break;
    case ROLE_COPY: rewrite_copy(rewriter, step); break;
    case ROLE_CALL: rewrite_call(rewriter, step); break;
    case ROLE_RETURN:
        report_events(rewriter);
        print_plain(rewriter, step);
        break;
    }
}

static void rewrite_step(struct rewriter *rewriter, const struct step *step)
{
    const struct ptx_statement *statement = &step->statement;
    if (statement->location.file && !location_equal(statement->location, rewriter->location)) {
        rewriter->location = statement->location;
        print_location(&rewriter->printer, statement->location);
    }
    if (statement->operand_count == 2 && g_strcmp0(statement->operands[1].name, "%dynamic_smem_size") == 0)
        refuse_rewrite(rewriter, "%dynamic_smem_size");
    static const char *const on_matrices[] = {"mma", "wmma", "ldmatrix", "stmatrix", "movmatrix", NULL};
    if (ptx_is_any(statement->opcode, on_matrices))
        refuse_rewrite(rewriter, "tensor cores");
    if (ptx_is(statement->opcode, "bra")) {
        print_statement(&rewriter->printer, statement);
    } else if (statement->guard) {
        unsigned number = rewriter->printer.name_count++;
        EMIT(rewriter, "@%s%s bra $skip%u;", statement->guard_negated ? "" : "!",
             variable_text(&rewriter->printer, statement->guard), number);
        rewrite_unguarded(rewriter, step);
        EMIT(rewriter, "$skip%u:", number);
    } else {
        rewrite_unguarded(rewriter, step);
    }
}

static void leave_unless_chosen(struct rewriter *rewriter)
{
    const char *block = resized(rewriter, "0", 0, 64);
    for (const char *axis = "zyx"; *axis; axis++) {
        const char *extent = resized(rewriter, PART(rewriter, "%%nctaid.%c", *axis), 0, 32);
        const char *place = resized(rewriter, PART(rewriter, "%%ctaid.%c", *axis), 0, 32);
        EMIT(rewriter, "mad.lo.u64 %s, %s, %s, %s;", block, block, resized(rewriter, extent, 32, 64),
             resized(rewriter, place, 32, 64));
    }
    const char *window = resized(
        rewriter, PART(rewriter, "0x%" PRIx64, PAIR_STATUS_ADDRESS + offsetof(struct pair_status, window)), 0,
        64);
    const char *first = new_temporary(rewriter, 64), *count = new_temporary(rewriter, 64);
    const char *runs_inside = new_temporary(rewriter, 32), *leaves = new_temporary(rewriter, 1);
    EMIT(rewriter, "ld.global.nc.u64 %s, [%s+%zu];", first, window, offsetof(struct block_window, first));
    EMIT(rewriter, "ld.global.nc.u64 %s, [%s+%zu];", count, window, offsetof(struct block_window, count));
    EMIT(rewriter, "ld.global.nc.u32 %s, [%s+%zu];", runs_inside, window,
         offsetof(struct block_window, runs_inside));
    EMIT(rewriter, "sub.u64 %s, %s, %s;", block, block, first);
    EMIT(rewriter, "setp.ne.u32 %s, %s, 0;", leaves, runs_inside);
    EMIT(rewriter, "setp.lt.xor.u64 %s, %s, %s, %s;", leaves, block, count, leaves);
    EMIT(rewriter, "@%s exit;", leaves);
}

static void rewrite_body(struct rewriter *rewriter, const struct pair_kernel *kernel)
{
    g_autofree bool *has_label = find_labels(rewriter->function);
    declare_register(&rewriter->printer, "%events", 32);
    declare_register(&rewriter->printer, "%range", 32);
    EMIT(rewriter, "mov.b32 %%events, 0;");
    EMIT(rewriter, "mov.b32 %%range, -1;");
    if (kernel)
        leave_unless_chosen(rewriter);
    place_variables(rewriter, kernel);
    make_steps(rewriter);
    follow_tails(rewriter);
    declare_tails(rewriter);
    if (rewriter->recipe.rounds_at_random)
        seed_random_rounding(rewriter);
    for (guint at = 0; at <= rewriter->steps->len; at++) {
        if (has_label[at]) {
            EMIT(rewriter, "%s:", label_text(&rewriter->printer, at));
            g_hash_table_remove_all(rewriter->products);
            rewriter->random_bits_left = 0;
        }
        if (at < rewriter->steps->len)
            rewrite_step(rewriter, &g_array_index(rewriter->steps, struct step, at));
    }
    report_events(rewriter);
    EMIT(rewriter, "ret;");
}

/* NULL for a device function. */
static const struct pair_kernel *kernel_of(const struct pair_source *source,
                                           const struct ptx_function *function)
{
    for (size_t i = 0; i < source->kernel_count; i++)
        if (source->kernels[i].program && g_str_equal(source->kernels[i].program->name, function->name))
            return &source->kernels[i];
    return NULL;
}

static void rewrite_function(struct rewriter *rewriter, const struct ptx_function *function)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    g_autoptr(GHashTable) contents = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) parameters = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) products = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    const struct pair_kernel *kernel = kernel_of(rewriter->source, function);
    rewriter->function = function;
    rewriter->printer = printer_new(&rewriter->text, rewriter->source->module, "u", "");
    rewriter->steps = steps;
    rewriter->contents = contents;
    rewriter->parameters = parameters;
    rewriter->products = products;
    rewriter->owned = owned;
    rewriter->location = (struct location){0};

    print_signature(&rewriter->printer, function, function->is_kernel ? NULL : parameter_size_with_tails,
                    rewriter);
    if (kernel)
        print_launch_bounds(rewriter, kernel);
    printer_open(&rewriter->printer);
    rewrite_body(rewriter, kernel);
    printer_close(&rewriter->printer);
}

static void print_unchanged(struct ptx_text *text, const struct ptx_module *library,
                            const struct ptx_function *function)
{
    struct printer printer = printer_new(text, library, "k", "fpc_");
    g_autofree bool *has_label = find_labels(function);
    print_signature(&printer, function, NULL, NULL);
    if (function->is_defined)
        printer_open(&printer);
    else
        print(&printer, ";");
    for (guint at = 0; function->is_defined && at <= function->statements->len; at++) {
        if (has_label[at])
            print(&printer, "%s:", label_text(&printer, at));
        if (at < function->statements->len)
            print_statement(&printer, &g_array_index(function->statements, struct ptx_statement, at));
    }
    printer_close(&printer);
}

static void print_prototype(struct printer *printer, const struct ptx_function *function,
                            parameter_size *size_of, void *context)
{
    if (function->is_kernel || !function->is_defined)
        return;
    print_signature(printer, function, size_of, context);
    print(printer, ";");
}

static void print_library(struct rewriter *rewriter)
{
    const struct ptx_module *library = rewriter->source->operations;
    struct printer printer = printer_new(&rewriter->text, library, "k", "fpc_");
    for (guint i = 0; i < library->functions->len; i++)
        print_prototype(&printer, library->functions->pdata[i], NULL, NULL);
    for (guint i = 0; i < library->variables->len; i++)
        if (((const struct ptx_variable *)library->variables->pdata[i])->initial)
            print_variable(&printer, library->variables->pdata[i]);
    printer_close(&printer);
    for (guint i = 0; i < library->functions->len; i++) {
        const struct ptx_function *function = library->functions->pdata[i];
        if (function->is_defined && !function->is_kernel)
            print_unchanged(&rewriter->text, library, function);
    }
}

static bool is_moved(const struct pair_source *source, const struct ptx_variable *variable)
{
    for (guint i = 0; i < source->moved->len; i++)
        if (g_array_index(source->moved, struct moved_variable, i).variable == variable)
            return true;
    return false;
}

static void print_declarations(struct rewriter *rewriter)
{
    const struct ptx_module *module = rewriter->source->module;
    const struct ptx_function *assertion = ptx_find_function(module, "__assertfail");
    if (assertion)
        print_unchanged(&rewriter->text, module, assertion);
    struct printer printer = printer_new(&rewriter->text, module, "u", "");
    print(&printer, ".extern .shared .align 128 .b8 " SHARED_ARENA "[];");
    for (guint i = 0; i < rewriter->layout.functions->len; i++)
        print_prototype(&printer, rewriter->layout.functions->pdata[i], parameter_size_with_tails, rewriter);
    for (guint i = 0; i < module->variables->len; i++) {
        const struct ptx_variable *variable = module->variables->pdata[i];
        if (variable->space != SPACE_SHARED && !variable->is_extern && !is_moved(rewriter->source, variable))
            print_variable(&printer, variable);
    }
    printer_close(&printer);
}

static GHashTable *find_instructions(const struct pair_source *source)
{
    GHashTable *instructions = g_hash_table_new(NULL, NULL);
    for (const struct pair_kernel *kernel = source->kernels; kernel < source->kernels + source->kernel_count;
         kernel++) {
        if (!kernel->program)
            continue;
        FOR_EACH_KERNEL_CODE(instruction, kernel->program)
        if (machine_computes_floats(instruction) &&
            !g_hash_table_contains(instructions, instruction->statement))
            g_hash_table_insert(instructions, (void *)instruction->statement, (void *)instruction);
    }
    return instructions;
}

char *pair_rewrite(const struct pair_source *source, struct pair_recipe recipe, GPtrArray *switched,
                   GError **error)
{
    g_autoptr(GHashTable) instructions = find_instructions(source);
    struct rewriter rewriter = {.source = source,
                                .recipe = recipe,
                                .text = ptx_text_new(),
                                .instructions = instructions,
                                .switched = switched};
    layout_make(&rewriter);
    g_string_append(rewriter.text.code, source->header);
    print_library(&rewriter);
    print_declarations(&rewriter);
    for (guint i = 0; i < rewriter.layout.functions->len; i++)
        rewrite_function(&rewriter, rewriter.layout.functions->pdata[i]);
    layout_clear(&rewriter.layout);
    char *text = ptx_text_finish(&rewriter.text);
    if (rewriter.refusal) {
        g_propagate_error(error, rewriter.refusal);
        g_clear_pointer(&text, g_free);
    }
    return text;
}
