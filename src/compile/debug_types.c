/* The types of kernels' parameters, with the members of structs, which C++ itself cannot list.
 *
 * The wrapper defines a pointer to each kernel, nvcc describes its type in DWARF, and libdw reads that from
 * the cubin. Base classes and members without a name give their members to the struct that holds them. */
#include "compile/debug_types.h"

#include "base/text.h"
#include "compile/unit.h"

#include <dwarf.h>
#include <string.h>

/* A parameter's pointers lead to arrays. Those in the arrays are not followed, as they may form a cycle. */
enum reach { FOLLOW_POINTERS, STOP_AT_POINTERS };

static const struct data_type *read_type(GPtrArray *pool, Dwarf_Die *owner, enum reach reach,
                                         struct shape *shape);

/* 0 if there is no such attribute. */
static size_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static size_t offset_of(Dwarf_Die *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    bool is_placed =
        dwarf_getlocation(dwarf_attr(member, DW_AT_data_member_location, &attribute), &steps, &count) == 0;
    return is_placed && count > 0 ? steps[0].number : 0;
}

/* The type that `owner` has, without typedefs and qualifiers. False for void. */
static bool type_of(Dwarf_Die *owner, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static const struct data_type *read_number(GPtrArray *pool, Dwarf_Die *die, struct shape *shape)
{
    size_t encoding = number_of(die, DW_AT_encoding), size = number_of(die, DW_AT_byte_size);
    bool is_unsigned =
        encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char || encoding == DW_ATE_boolean;
    struct cxx_object number = {is_unsigned ? CXX_UNSIGNED : CXX_SIGNED,
                                .size = (unsigned)MIN(size, sizeof(double))};
    if (encoding == DW_ATE_float)
        number.kind = CXX_FLOAT;
    if (size > number.size && shape->rank < SHAPE_MAX_RANK)
        shape->extent[shape->rank++] = size / number.size;
    return data_number(pool, cxx_element_type(&number));
}

static bool has_floats(const struct data_type *type)
{
    for (unsigned i = 0; type->kind == DATA_STRUCT && i < type->members->len; i++)
        if (has_floats(g_array_index(type->members, struct data_member, i).type))
            return true;
    return type->kind == DATA_NUMBER && element_is_float(type->element);
}

/* A base class's member may have the name of the derived class's. */
static void add_member(struct data_type *structure, struct data_member member)
{
    while (data_find_member(structure, member.name))
        member.name = g_intern_string(text_format("%s_", member.name));
    if (member.offset >= data_next_offset(structure, 1) && data_member_size(&member) > 0)
        data_add_member(structure, member);
}

/* Bit fields are taken as the whole bytes that they lie in, less those that an earlier one took. DWARF counts
 * the bits from the top of a word. */
static struct data_member read_bit_field(GPtrArray *pool, const struct data_type *structure, Dwarf_Die *die)
{
    size_t end = 8 * (offset_of(die) + number_of(die, DW_AT_byte_size)) - number_of(die, DW_AT_bit_offset);
    size_t first_byte = MAX((end - number_of(die, DW_AT_bit_size)) / 8, data_next_offset(structure, 1));
    size_t bytes = MAX((end + 7) / 8, first_byte) - first_byte;
    return (struct data_member){.type = data_number(pool, ELEMENT_U8),
                                .shape = {bytes != 1, {bytes}},
                                .offset = first_byte,
                                .shares_bytes = true};
}

/* A union is read as one of its members: the largest that holds floats, or else the largest. Integers that
 * are measured as floats still show any difference, while floats as integers would make a bug of rounding. */
static bool is_better_reading(const struct data_member *member, const struct data_member *best)
{
    if (!best->type || has_floats(member->type) != has_floats(best->type))
        return !best->type || has_floats(member->type);
    return data_member_size(member) > data_member_size(best);
}

static void add_or_merge(struct data_type *structure, struct data_member member)
{
    bool is_base = !member.name || g_str_has_prefix(member.name, "__b_");
    if (!is_base) {
        add_member(structure, member);
        return;
    }
    for (unsigned i = 0; member.type->kind == DATA_STRUCT && i < member.type->members->len; i++) {
        struct data_member inner = g_array_index(member.type->members, struct data_member, i);
        inner.offset += member.offset;
        inner.shares_bytes |= member.shares_bytes;
        add_member(structure, inner);
    }
}

static const struct data_type *read_struct(GPtrArray *pool, Dwarf_Die *die, enum reach reach)
{
    struct data_type *structure = data_struct(pool);
    struct data_member reading = {0};
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, die) {
        if (dwarf_tag(&child) != DW_TAG_member && dwarf_tag(&child) != DW_TAG_inheritance)
            continue;
        struct data_member member = {.offset = offset_of(&child)};
        if (dwarf_hasattr(&child, DW_AT_bit_size))
            member = read_bit_field(pool, structure, &child);
        else
            member.type = read_type(pool, &child, reach, &member.shape);
        member.name = g_intern_string(dwarf_diename(&child));
        if (member.type && dwarf_tag(die) != DW_TAG_union_type)
            add_or_merge(structure, member);
        else if (member.type && is_better_reading(&member, &reading))
            reading = member;
    }
    reading.shares_bytes = true;
    if (reading.type)
        add_or_merge(structure, reading);
    structure->name = g_intern_string(dwarf_diename(die));
    structure->size = number_of(die, DW_AT_byte_size);
    return structure;
}

static const struct data_type *read_array(GPtrArray *pool, Dwarf_Die *die, enum reach reach,
                                          struct shape *shape)
{
    Dwarf_Die range;
    FOR_EACH_CHILD(&range, die) {
        if (shape->rank == SHAPE_MAX_RANK)
            return NULL;
        bool has_bound = dwarf_hasattr(&range, DW_AT_upper_bound);
        shape->extent[shape->rank++] =
            has_bound ? number_of(&range, DW_AT_upper_bound) + 1 : number_of(&range, DW_AT_count);
    }
    return read_type(pool, die, reach, shape);
}

/* The type of `owner`, or of its elements, whose axes are added to `shape`. NULL for void and the like. */
static const struct data_type *read_type(GPtrArray *pool, Dwarf_Die *owner, enum reach reach,
                                         struct shape *shape)
{
    Dwarf_Die die;
    if (!type_of(owner, &die))
        return NULL;
    const char *name = dwarf_diename(&die);
    if (g_strcmp0(name, "__half") == 0 || g_strcmp0(name, "__nv_bfloat16") == 0)
        return data_number(pool, g_str_equal(name, "__half") ? ELEMENT_F16 : ELEMENT_BF16);
    switch (dwarf_tag(&die)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type: return read_number(pool, &die, shape);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: return read_struct(pool, &die, reach);
    case DW_TAG_array_type: return read_array(pool, &die, reach, shape);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
        return data_pointer(pool, reach == FOLLOW_POINTERS
                                      ? read_type(pool, &die, STOP_AT_POINTERS, &(struct shape){0})
                                      : NULL);
    default: return NULL;
    }
}

const struct data_type *debug_type_of(GPtrArray *pool, Dwarf_Die *owner)
{
    return read_type(pool, owner, FOLLOW_POINTERS, &(struct shape){0});
}

static void read_parameters(struct build *build, Dwarf_Die *variable, GPtrArray *parameters)
{
    Dwarf_Die pointer, function, parameter;
    if (!type_of(variable, &pointer) || !type_of(&pointer, &function))
        return;
    FOR_EACH_CHILD(&parameter, &function)
        g_ptr_array_add(parameters, (void *)debug_type_of(build->type_pool, &parameter));
}

static void read_unit(struct build *build, Dwarf_Die *unit)
{
    Dwarf_Die die;
    FOR_EACH_CHILD(&die, unit) {
        const char *name = dwarf_diename(&die);
        if (dwarf_tag(&die) != DW_TAG_variable || !name || !g_str_has_prefix(name, SIGNATURE_PROBE))
            continue;
        guint64 kernel = g_ascii_strtoull(name + strlen(SIGNATURE_PROBE), NULL, 10);
        if (kernel < build->parameter_types->len)
            read_parameters(build, &die, build->parameter_types->pdata[kernel]);
    }
}

/* The sections of DWARF come last in PTX. What they say of addresses, in code or of variables, becomes zero.
 */
char *debug_types_without_code(const char *ptx)
{
    const char *last_directive = strstr(ptx, "\n.address_size"), *sections = strstr(ptx, "\n\t.section");
    if (!last_directive || !sections)
        return g_strdup(ptx);
    g_autofree char *head = g_strndup(ptx, (size_t)(strchr(last_directive + 1, '\n') - ptx));
    g_autoptr(GRegex) address = g_regex_new("\\.b64\\s+[^\\d\\s].*", G_REGEX_RAW, 0, NULL);
    g_autofree char *tail = g_regex_replace_literal(address, sections, -1, 0, ".b64 0", 0, NULL);
    return g_strconcat(head, tail, NULL);
}

void debug_types_read(struct build *build, unsigned kernel_count, GBytes *cubin)
{
    for (unsigned i = 0; i < kernel_count; i++)
        g_ptr_array_add(build->parameter_types, g_ptr_array_new());
    g_autofree char *image = g_memdup2(g_bytes_get_data(cubin, NULL), g_bytes_get_size(cubin));
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image, g_bytes_get_size(cubin));
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        read_unit(build, &unit);
    dwarf_end(dwarf);
    elf_end(elf);
}
