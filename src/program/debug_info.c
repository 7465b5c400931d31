/* A return address leads to a chain of scopes: blocks, inlined functions and a function. Each inlined
 * function knows the line that called it, so one frame can stand for several lines.
 *
 * The pointer that cudaMalloc fills has had its address taken, so it lies in memory even in optimised code.
 * It is looked for among the variables of each scope on the stack, and then among the global ones. */
#include "program/debug_info.h"

#include "compile/debug_types.h"
#include "compile/types.h"
#include "program/source_names.h"
#include "program/user_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

struct debug_info {
    int process_id;
    Dwfl *files;        /* NULL until needed */
    GHashTable *places; /* a return address -> struct return_place */
};

/* What is known of one return address. */
struct return_place {
    struct location line; /* the innermost that is the user's */
    int column;
    Dwarf_Die *scopes; /* from the innermost outwards */
    int scope_count;
    Dwarf_Addr bias, address; /* the address is that of the call, within its file */
};

static void free_place(void *pointer)
{
    free(((struct return_place *)pointer)->scopes);
    g_free(pointer);
}

struct debug_info *debug_info_new(int process_id)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){process_id, NULL, g_hash_table_new_full(NULL, NULL, NULL, free_place)};
    return info;
}

void debug_info_free(struct debug_info *info)
{
    g_hash_table_unref(info->places);
    dwfl_end(info->files);
    g_free(info);
}

/* Only what lies in the file itself counts. libdw's own search would also ask servers on the network. */
static int find_no_separate_file(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                                 G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                                 G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                                 G_GNUC_UNUSED GElf_Word checksum, G_GNUC_UNUSED char **found)
{
    return -1;
}

/* The process may have loaded a library since its files were last listed. */
static Dwfl_Module *file_holding(struct debug_info *info, uint64_t address)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = find_no_separate_file};
    Dwfl_Module *file = info->files ? dwfl_addrmodule(info->files, address) : NULL;
    if (file)
        return file;
    if (!info->files)
        info->files = dwfl_begin(&callbacks);
    dwfl_report_begin_add(info->files);
    dwfl_linux_proc_report(info->files, info->process_id);
    dwfl_report_end(info->files, NULL, NULL);
    return dwfl_addrmodule(info->files, address);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){0}), &value);
    return value;
}

static struct location users_location(Dwarf_Die *unit, const char *file, int line)
{
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &(Dwarf_Attribute){0}));
    g_autofree char *path =
        file ? g_canonicalize_filename(file, folder && g_path_is_absolute(folder) ? folder : NULL) : NULL;
    const char *name = path ? user_file_name(path, NULL) : NULL;
    return (struct location){name, name ? line : 0};
}

/* The line that called an inlined function, if it is the user's. */
static struct location caller_of(Dwarf_Die *inlined, int *column)
{
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (!dwarf_diecu(inlined, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct location){0};
    *column = (int)number_of(inlined, DW_AT_call_column);
    return users_location(&unit, dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL),
                          (int)number_of(inlined, DW_AT_call_line));
}

static void find_line(Dwarf_Die *unit, struct return_place *place)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, place->address);
    int line = 0;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &place->column);
    place->line = users_location(unit, dwarf_linesrc(row, NULL, NULL), line);
    for (int i = 0; !place->line.file && i < place->scope_count; i++)
        if (dwarf_tag(&place->scopes[i]) == DW_TAG_inlined_subroutine)
            place->line = caller_of(&place->scopes[i], &place->column);
}

/* dwarf_getscopes leaves an inlined function for its definition, so only its innermost scope is taken. */
static void find_scopes(Dwarf_Die *unit, struct return_place *place)
{
    Dwarf_Die *lexical = NULL;
    if (dwarf_getscopes(unit, place->address, &lexical) > 0)
        place->scope_count = dwarf_getscopes_die(lexical, &place->scopes);
    free(lexical);
}

static const struct return_place *place_of(struct debug_info *info, uint64_t return_address)
{
    struct return_place *place = g_hash_table_lookup(info->places, GSIZE_TO_POINTER(return_address));
    if (place)
        return place;
    place = g_new0(struct return_place, 1);
    g_hash_table_insert(info->places, GSIZE_TO_POINTER(return_address), place);
    uint64_t call = return_address - 1;
    Dwfl_Module *file = return_address ? file_holding(info, call) : NULL;
    Dwarf_Die *unit = file ? dwfl_module_addrdie(file, call, &place->bias) : NULL;
    if (unit) {
        place->address = call - place->bias;
        find_scopes(unit, place);
        find_line(unit, place);
    }
    return place;
}

/* In a debug build the stand-in has lines too. Its frames come first. */
static size_t first_frame_of_program(struct debug_info *info, const struct stack_frame *frames, size_t count)
{
    size_t first = 0;
    const Dwfl_Module *stand_in = count ? file_holding(info, frames[0].return_address) : NULL;
    while (first < count && file_holding(info, frames[first].return_address) == stand_in)
        first++;
    return first;
}

/* The innermost of the frames from `first` on that has a line of the user's. */
static struct return_place users_place(struct debug_info *info, const struct stack_frame *frames,
                                       size_t first, size_t count)
{
    struct return_place place = {0};
    for (size_t i = first; !place.line.file && i < count; i++)
        place = *place_of(info, frames[i].return_address);
    return place;
}

struct location debug_info_line(struct debug_info *info, const struct stack_frame *frames, size_t count)
{
    return users_place(info, frames, first_frame_of_program(info, frames, count), count).line;
}

struct location debug_info_launch_line(struct debug_info *info, const struct stack_frame *frames,
                                       size_t count, const char *kernel)
{
    g_autofree char *wanted = cxx_plain_name(kernel);
    size_t first = first_frame_of_program(info, frames, count);
    for (size_t i = first; i < count; i++) {
        const struct return_place *place = place_of(info, frames[i].return_address);
        for (int k = 0; k < place->scope_count; k++) {
            Dwarf_Die *scope = &place->scopes[k];
            g_autofree char *name = dwarf_diename(scope) ? cxx_plain_name(dwarf_diename(scope)) : NULL;
            if (g_strcmp0(name, wanted) != 0)
                continue;
            struct location caller = dwarf_tag(scope) == DW_TAG_inlined_subroutine
                                         ? caller_of(scope, &(int){0})
                                         : (struct location){0};
            return caller.file ? caller : users_place(info, frames, i + 1, count).line;
        }
        if (place->line.file)
            break;
    }
    return users_place(info, frames, first, count).line;
}

/* Returns false for an entry without a type. Typedefs and qualifiers are peeled off. */
static bool type_of(Dwarf_Die *entry, Dwarf_Die *type, Dwarf_Word *size)
{
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &(Dwarf_Attribute){0}), type) &&
           dwarf_peel_type(type, type) == 0 && dwarf_aggregate_size(type, size) == 0;
}

static bool is_users(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) && users_location(&unit, dwarf_decl_file(entry), 1).file;
}

/* Appends the way from a value of this type to the pointer `offset` bytes into it. The members of a library's
 * class are left out, since the user knows the object only. An array of several dimensions counts as flat. */
static void append_path(GString *name, Dwarf_Die *type, Dwarf_Word offset)
{
    Dwarf_Die inner, member;
    Dwarf_Word size;
    if (dwarf_tag(type) == DW_TAG_array_type && type_of(type, &inner, &size) && size > 0) {
        g_string_append_printf(name, "[%" G_GUINT64_FORMAT "]", offset / size);
        append_path(name, &inner, offset % size);
        return;
    }
    FOR_EACH_CHILD(&member, type) {
        Dwarf_Word start = number_of(&member, DW_AT_data_member_location);
        bool is_part = dwarf_tag(&member) == DW_TAG_inheritance ||
                       (dwarf_tag(&member) == DW_TAG_member && is_users(&member));
        bool is_static = dwarf_hasattr(&member, DW_AT_declaration);
        if (!is_part || is_static || !type_of(&member, &inner, &size) || size < sizeof(void *) ||
            offset - start >= size)
            continue;
        if (dwarf_diename(&member))
            g_string_append_printf(name, ".%s", dwarf_diename(&member));
        append_path(name, &inner, offset - start);
        return;
    }
}

/* Where a variable lies, or 0 unless that is a fixed place in the frame or the file. GCC counts from the
 * canonical frame address. */
static uint64_t address_of(Dwarf_Die *variable, const struct return_place *place, uint64_t frame_address)
{
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Attribute *location = dwarf_attr(variable, DW_AT_location, &(Dwarf_Attribute){0});
    if (dwarf_getlocation_addr(location, place->address, &operations, &count, 1) != 1 || count != 1)
        return 0;
    if (operations->atom == DW_OP_addr)
        return operations->number + place->bias;
    return operations->atom == DW_OP_fbreg ? frame_address + operations->number : 0;
}

static bool counts_from_frame_address(const struct return_place *place)
{
    for (int i = 0; i < place->scope_count; i++) {
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_getlocation(dwarf_attr(&place->scopes[i], DW_AT_frame_base, &(Dwarf_Attribute){0}),
                              &operations, &count) == 0)
            return count == 1 && operations->atom == DW_OP_call_frame_cfa;
    }
    return false;
}

/* Pointers in the type are left out. A pointer to bytes says nothing of what it points to. */
static const struct element_layout *layout_of(const struct data_type *type)
{
    bool says_nothing = !type || type->size <= 1;
    g_autoptr(GArray) views = says_nothing ? NULL : data_views(type, "", &(struct shape){0});
    if (!views || views->len == 0)
        return NULL;
    g_autofree struct layout_member *members = g_new(struct layout_member, views->len);
    for (unsigned i = 0; i < views->len; i++) {
        const struct view *view = &g_array_index(views, struct view, i);
        /* A layout has no way to tell of an array of structs within a struct. */
        if (view_extent(view) != view->count * element_size(view->type))
            return NULL;
        members[i] = (struct layout_member){g_intern_string(view->name + (view->name[0] == '.')),
                                            view->address, view->type, view->count};
    }
    return element_layout_intern(&(struct element_layout){type->size, views->len, members});
}

static struct host_pointer describe(Dwarf_Die *variable, Dwarf_Die *type, Dwarf_Word offset)
{
    g_autoptr(GString) name = g_string_new(dwarf_diename(variable));
    append_path(name, type, offset);
    g_autoptr(GPtrArray) pool = data_pool_new();
    const struct data_type *holder = debug_type_of(pool, variable);
    const struct data_type *target =
        holder && holder->size ? data_target_at(holder, offset % holder->size) : NULL;
    return (struct host_pointer){g_intern_string(name->str), layout_of(target)};
}

static struct host_pointer find_in_scope(Dwarf_Die *scope, const struct return_place *place,
                                         uint64_t frame_address, uint64_t wanted)
{
    Dwarf_Die variable, type;
    FOR_EACH_CHILD(&variable, scope) {
        bool is_variable =
            dwarf_tag(&variable) == DW_TAG_variable || dwarf_tag(&variable) == DW_TAG_formal_parameter;
        uint64_t address = is_variable ? address_of(&variable, place, frame_address) : 0;
        Dwarf_Word size;
        bool holds_it =
            address && address <= wanted && type_of(&variable, &type, &size) && wanted - address < size;
        if (holds_it && dwarf_diename(&variable) && is_users(&variable))
            return describe(&variable, &type, wanted - address);
    }
    return (struct host_pointer){0};
}

/* A local variable of a function that returns a pointer is only the array's first home. Its better name is
 * the one that the function's caller gives it. */
static const char *name_from_caller(struct debug_info *info, const struct stack_frame *frames, size_t count,
                                    int scope)
{
    const struct return_place *place = place_of(info, frames[0].return_address);
    while (scope < place->scope_count && dwarf_tag(&place->scopes[scope]) == DW_TAG_lexical_block)
        scope++;
    Dwarf_Die result;
    if (scope == place->scope_count || !type_of(&place->scopes[scope], &result, &(Dwarf_Word){0}) ||
        dwarf_tag(&result) != DW_TAG_pointer_type)
        return NULL;
    struct return_place caller = users_place(info, frames, 1, count);
    if (dwarf_tag(&place->scopes[scope]) == DW_TAG_inlined_subroutine)
        caller.line = caller_of(&place->scopes[scope], &caller.column);
    return name_assigned_at(caller.line, caller.column);
}

/* The last variable that the line declares before the call's column. */
static bool find_declared(const struct return_place *place, Dwarf_Die *found)
{
    Dwarf_Word nearest = 0;
    Dwarf_Die variable;
    for (int scope = 0; scope < place->scope_count; scope++) {
        FOR_EACH_CHILD(&variable, &place->scopes[scope]) {
            Dwarf_Word column = number_of(&variable, DW_AT_decl_column);
            bool is_on_line = dwarf_tag(&variable) == DW_TAG_variable &&
                              number_of(&variable, DW_AT_decl_line) == (Dwarf_Word)place->line.line;
            if (is_on_line && column > nearest && column <= (Dwarf_Word)place->column &&
                is_users(&variable)) {
                nearest = column;
                *found = variable;
            }
        }
    }
    return nearest > 0;
}

/* A Thrust vector gets its pointer from deep inside the library, so it is known by its declaration. Its first
 * template argument is the type of its elements. */
static struct host_pointer find_vector(const struct return_place *place)
{
    Dwarf_Die variable, type, argument;
    if (!find_declared(place, &variable) || !type_of(&variable, &type, &(Dwarf_Word){0}) ||
        !dwarf_diename(&type) || !strstr(dwarf_diename(&type), "_vector<"))
        return (struct host_pointer){0};
    g_autoptr(GPtrArray) pool = data_pool_new();
    const struct data_type *element = NULL;
    FOR_EACH_CHILD(&argument, &type)
        if (!element && dwarf_tag(&argument) == DW_TAG_template_type_parameter)
            element = debug_type_of(pool, &argument);
    return (struct host_pointer){g_intern_string(dwarf_diename(&variable)), layout_of(element)};
}

struct host_pointer debug_info_pointer(struct debug_info *info, const struct stack_frame *frames,
                                       size_t count, uint64_t address)
{
    size_t first = first_frame_of_program(info, frames, count);
    for (size_t i = first; i + 1 < count; i++) {
        const struct return_place *place = place_of(info, frames[i].return_address);
        uint64_t frame_address = counts_from_frame_address(place) ? frames[i + 1].stack_pointer : 0;
        /* The outermost scope is the whole file, which has no part of the stack. */
        bool is_on_stack = address >= frames[0].stack_pointer && address < frames[count - 1].stack_pointer;
        for (int scope = 0; scope < place->scope_count - is_on_stack; scope++) {
            struct host_pointer pointer = find_in_scope(&place->scopes[scope], place, frame_address, address);
            if (!pointer.name)
                continue;
            const char *better = name_from_caller(info, frames + i, count - i, scope);
            pointer.name = better ? better : pointer.name;
            return pointer;
        }
    }
    struct return_place place = users_place(info, frames, first, count);
    struct host_pointer vector = find_vector(&place);
    return vector.name ? vector : (struct host_pointer){name_allocated_at(place.line, place.column), NULL};
}
