#include "pairs/printer.h"

#include <inttypes.h>
#include <string.h>

struct ptx_text ptx_text_new(void)
{
    return (struct ptx_text){g_string_new(NULL), g_string_chunk_new(1 << 16), g_ptr_array_new()};
}

char *ptx_text_finish(struct ptx_text *text)
{
    for (guint i = 0; i < text->files->len; i++) {
        g_autofree char *name = g_strescape(text->files->pdata[i], NULL);
        g_string_append_printf(text->code, ".file %u \"%s\"\n", i + 1, name);
    }
    g_ptr_array_unref(text->files);
    g_string_chunk_free(text->strings);
    return g_string_free(text->code, false);
}

const char *text_part(struct ptx_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *part = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(text->strings, part);
}

struct printer printer_new(struct ptx_text *text, const struct ptx_module *module, const char *prefix,
                           const char *symbol_prefix)
{
    struct printer printer = {
        text, prefix, symbol_prefix, module, g_hash_table_new(NULL, NULL), g_string_new(NULL), 0, 0};
    for (guint i = 0; i < module->variables->len; i++) {
        const struct ptx_variable *variable = module->variables->pdata[i];
        g_hash_table_insert(printer.names, (void *)variable,
                            (void *)text_part(text, "%s%s", symbol_prefix, variable->name));
    }
    return printer;
}

void printer_open(struct printer *printer)
{
    print(printer, "{");
    printer->start = printer->text->code->len;
}

void printer_close(struct printer *printer)
{
    if (printer->start) {
        g_string_insert(printer->text->code, (gssize)printer->start, printer->declarations->str);
        print(printer, "}");
    }
    g_hash_table_unref(printer->names);
    g_string_free(printer->declarations, true);
}

void print(struct printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(printer->text->code, format, arguments);
    va_end(arguments);
    g_string_append_c(printer->text->code, '\n');
}

void print_location(struct printer *printer, struct location location)
{
    GPtrArray *files = printer->text->files;
    guint index = files->len;
    if (!g_ptr_array_find(files, location.file, &index))
        g_ptr_array_add(files, (void *)location.file);
    print(printer, ".loc %u %d 0", index + 1, location.line);
}

void declare_register(struct printer *printer, const char *name, unsigned bits)
{
    if (bits == 1)
        g_string_append_printf(printer->declarations, ".reg .pred %s;\n", name);
    else
        g_string_append_printf(printer->declarations, ".reg .b%u %s;\n", bits, name);
}

const char *printer_name_anew(struct printer *printer, const struct ptx_variable *variable, bool is_register)
{
    const char *name = text_part(printer->text, "%s%s%u", is_register ? "%" : "fpc_", printer->prefix,
                                 printer->name_count++);
    g_hash_table_insert(printer->names, (void *)variable, (void *)name);
    return name;
}

const char *declaration_text(struct printer *printer, const struct ptx_variable *variable, const char *name,
                             size_t size)
{
    static const char *const spaces[] = {[SPACE_GLOBAL] = "global",
                                         [SPACE_CONST] = "const",
                                         [SPACE_SHARED] = "shared",
                                         [SPACE_LOCAL] = "local",
                                         [SPACE_PARAM] = "param"};
    const char *space = spaces[variable->space];
    if (size == variable->size && !variable->is_array && size <= sizeof(uint64_t) && !variable->initial)
        return text_part(printer->text, ".%s .b%zu %s", space, 8 * size, name);
    return text_part(printer->text, ".%s .align %zu .b8 %s[%zu]", space, variable->align, name, MAX(size, 1));
}

const char *variable_text(struct printer *printer, const struct ptx_variable *variable)
{
    const char *name = g_hash_table_lookup(printer->names, variable);
    if (name)
        return name;
    name = printer_name_anew(printer, variable, variable->space == SPACE_REG);
    if (variable->space == SPACE_REG)
        declare_register(printer, name, variable->type.bits);
    else
        g_string_append_printf(printer->declarations, "%s;\n",
                               declaration_text(printer, variable, name, variable->size));
    return name;
}

const char *label_text(struct printer *printer, size_t statement)
{
    return text_part(printer->text, "$%s%zu", printer->prefix, statement);
}

static const char *elements_text(struct printer *printer, const struct ptx_operand *list, const char *between)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < list->count; i++)
        g_string_append_printf(all, "%s%s", i ? between : "", operand_text(printer, &list->elements[i]));
    return text_part(printer->text, "%s", all->str);
}

static const char *symbol_text(struct printer *printer, const char *name)
{
    const struct ptx_function *function = ptx_find_function(printer->module, name);
    bool is_own = function ? function->is_defined : ptx_find_variable(printer->module, name) != NULL;
    return is_own ? text_part(printer->text, "%s%s", printer->symbol_prefix, name) : name;
}

static const char *register_or_variable_text(struct printer *printer, const struct ptx_operand *operand)
{
    const char *negation = operand->variable->type.bits == 1 ? "!" : "-";
    const char *offset = operand->value ? text_part(printer->text, "+%" PRId64, (int64_t)operand->value) : "";
    return text_part(printer->text, "%s%s%s%s%s", operand->negated ? negation : "",
                     variable_text(printer, operand->variable), operand->selector ? "." : "",
                     operand->selector ? operand->selector : "", offset);
}

static const char *bare_text(struct printer *printer, const struct ptx_operand *operand)
{
    struct ptx_text *text = printer->text;
    switch (operand->kind) {
    case OPERAND_VARIABLE: return register_or_variable_text(printer, operand);
    case OPERAND_NAME: return symbol_text(printer, operand->name);
    case OPERAND_LABEL: return label_text(printer, operand->value);
    case OPERAND_INTEGER: return text_part(text, "%" PRId64, (int64_t)operand->value);
    case OPERAND_F32: return text_part(text, "0f%08" PRIX64, operand->value);
    case OPERAND_F64: return text_part(text, "0d%016" PRIX64, operand->value);
    case OPERAND_LIST: break;
    }
    return text_part(text, "{%s}", elements_text(printer, operand, ", "));
}

const char *operand_text(struct printer *printer, const struct ptx_operand *operand)
{
    const char *bare = bare_text(printer, operand);
    return operand->is_address ? text_part(printer->text, "[%s]", bare) : bare;
}

static void mark_labels(const struct ptx_operand *operands, size_t count, bool *is_target)
{
    for (size_t i = 0; i < count; i++) {
        if (operands[i].kind == OPERAND_LABEL)
            is_target[operands[i].value] = true;
        if (operands[i].kind == OPERAND_LIST)
            mark_labels(operands[i].elements, operands[i].count, is_target);
    }
}

bool *find_labels(const struct ptx_function *function)
{
    bool *is_target = g_new0(bool, function->statements->len + 1);
    FOR_EACH_STATEMENT(statement, function->statements)
        if (!ptx_is(statement->opcode, "call"))
            mark_labels(statement->operands, statement->operand_count, is_target);
    return is_target;
}

/* The tree does not tell the kinds of list apart, but the instruction does. */
static const char *list_text(struct printer *printer, const char *opcode, const struct ptx_operand *list)
{
    static const char *const with_two_results[] = {"setp", "shfl", "match", "elect", "lop3", NULL};
    if (ptx_is(opcode, "call"))
        return text_part(printer->text, "(%s)", elements_text(printer, list, ", "));
    if (ptx_is_any(opcode, with_two_results))
        return elements_text(printer, list, "|");
    if (!ptx_is(opcode, "brx"))
        return operand_text(printer, list);
    const char *table = text_part(printer->text, "$%stable%u", printer->prefix, printer->name_count++);
    print(printer, "%s: .branchtargets %s;", table, elements_text(printer, list, ", "));
    return table;
}

static const char *operands_text(struct printer *printer, const struct ptx_statement *statement,
                                 const char *const *replacements)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < statement->operand_count; i++) {
        const struct ptx_operand *operand = &statement->operands[i];
        const char *text = replacements ? replacements[i] : NULL;
        if (!text)
            text = operand->kind == OPERAND_LIST ? list_text(printer, statement->opcode, operand)
                                                 : operand_text(printer, operand);
        g_string_append_printf(all, "%s%s", i ? ", " : " ", text);
    }
    return text_part(printer->text, "%s", all->str);
}

void print_instruction(struct printer *printer, const char *opcode, const struct ptx_statement *statement,
                       const char *const *replacements)
{
    print(printer, "%s%s;", opcode, operands_text(printer, statement, replacements));
}

void print_statement(struct printer *printer, const struct ptx_statement *statement)
{
    const char *opcode = statement->opcode;
    if (statement->guard)
        opcode = text_part(printer->text, "@%s%s %s", statement->guard_negated ? "!" : "",
                           variable_text(printer, statement->guard), opcode);
    print_instruction(printer, opcode, statement, NULL);
}

static const char *parameters_text(struct printer *printer, const GPtrArray *parameters,
                                   parameter_size *size_of, void *context)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < parameters->len; i++) {
        const struct ptx_variable *parameter = parameters->pdata[i];
        const char *name = printer_name_anew(printer, parameter, false);
        size_t size = size_of ? size_of(parameter, context) : parameter->size;
        g_string_append_printf(all, "%s%s", i ? ", " : "", declaration_text(printer, parameter, name, size));
    }
    return text_part(printer->text, "(%s)", all->str);
}

void print_signature(struct printer *printer, const struct ptx_function *function, parameter_size *size_of,
                     void *context)
{
    const char *kind = function->is_kernel ? ".visible .entry" : ".func";
    const char *results = parameters_text(printer, function->results, size_of, context);
    print(printer, "%s%s %s %s%s", function->is_defined ? "" : ".extern ", kind,
          function->results->len ? results : "", symbol_text(printer, function->name),
          parameters_text(printer, function->parameters, size_of, context));
}

/* An address can only be an element of its own width, so a variable with addresses is printed in such words.
 */
static const char *initial_word(struct printer *printer, const struct ptx_variable *variable, size_t offset,
                                size_t size)
{
    for (guint i = 0; variable->relocations && i < variable->relocations->len; i++) {
        const struct ptx_relocation *relocation =
            &g_array_index(variable->relocations, struct ptx_relocation, i);
        if (relocation->offset != offset)
            continue;
        const char *symbol = symbol_text(printer, relocation->symbol);
        if (ptx_find_function(printer->module, relocation->symbol))
            return symbol;
        return text_part(printer->text, "generic(%s)+%" PRId64, symbol, relocation->addend);
    }
    uint64_t word = 0;
    memcpy(&word, variable->initial->data + offset, MIN(size, variable->initial->len - offset));
    return text_part(printer->text, "0x%" PRIx64, word);
}

void print_variable(struct printer *printer, const struct ptx_variable *variable)
{
    size_t word = variable->relocations ? sizeof(uint64_t) : 1;
    GString *code = printer->text->code;
    g_string_append_printf(code, ".visible .%s .align %zu .u%zu %s[%zu]",
                           variable->space == SPACE_CONST ? "const" : "global", MAX(variable->align, word),
                           8 * word, variable_text(printer, variable),
                           MAX((variable->size + word - 1) / word, 1));
    size_t filled = variable->initial ? variable->initial->len : 0;
    for (size_t offset = 0; offset < filled; offset += word)
        g_string_append_printf(code, "%s%s", offset ? ", " : " = {",
                               initial_word(printer, variable, offset, word));
    print(printer, "%s;", filled ? "}" : "");
}

const char *opcode_retyped(struct ptx_text *text, const char *opcode, const char *type, const char *dropped)
{
    g_autoptr(GString) changed = g_string_new_len(opcode, strrchr(opcode, '.') - opcode);
    if (dropped)
        g_string_replace(changed, dropped, "", 0);
    return text_part(text, "%s.%s", changed->str, type);
}

struct scalar_type opcode_type(const char *opcode)
{
    struct scalar_type type = {SCALAR_UNSIGNED, g_str_has_suffix(opcode, "16x2") ? 32 : 0};
    const char *dot = strrchr(opcode, '.');
    if (dot)
        ptx_type_named(dot + 1, &type);
    return type;
}
