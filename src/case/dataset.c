/* Values from a file: dataset(FILE, PATH). */
#include "base/text.h"
#include "case/files.h"
#include "case/script.h"
#include "io/array.h"

#include <math.h>
#include <string.h>

/* Values that have been read. The script owns them until the next are, so that an error leaks nothing. */
struct script_dataset {
    const char *file, *path;
    struct shape shape;
    const uint8_t *values;
    bool has_members; /* it is a compound, and `values` are of one member */
};

static int call_dataset(lua_State *lua)
{
    const char *file = script_string(lua, 1, "FILE of dataset(FILE, PATH)");
    script_string(lua, 2, "PATH of dataset(FILE, PATH)");
    script_new_object(lua, DATASET, 0, 2);
    sandbox_take(lua, path_beside(script_of(lua)->plan->case_path, file));
    lua_setiuservalue(lua, -2, 1);
    lua_pushvalue(lua, 2);
    lua_setiuservalue(lua, -2, 2);
    return 1;
}

/* `member` is empty, or as in ".pos.x"; then a compound gives that member, and any other dataset all it has.
 */
static struct script_dataset read_dataset(lua_State *lua, int index, enum element_type type,
                                          const char *member)
{
    struct script *script = script_of(lua);
    lua_getiuservalue(lua, index, 1);
    lua_getiuservalue(lua, index, 2);
    struct script_dataset dataset = {.file = lua_tostring(lua, -2), .path = lua_tostring(lua, -1)};
    lua_pop(lua, 2);
    GError *error = NULL;
    /* What the reading may take is known only afterwards. */
    double deadline = script->sandbox.deadline;
    script->sandbox.deadline = INFINITY;
    g_free(script->dataset_values);
    void *values = array_read(dataset.file, dataset.path, type, &dataset.shape, &error);
    if (!values && *member) {
        values =
            array_read(dataset.file, text_format("%s%s", dataset.path, member), type, &dataset.shape, NULL);
        dataset.has_members = true;
    }
    dataset.values = script->dataset_values = values;
    script->sandbox.deadline =
        deadline + (values ? SECONDS_PER_ELEMENT * (double)shape_count(&dataset.shape) : 0);
    if (!values && *member)
        g_prefix_error(&error, "cannot read the member '%s': ", member + 1);
    if (!values)
        sandbox_raise_error(lua, error);
    g_clear_error(&error);
    if (shape_count(&dataset.shape) == 0)
        sandbox_raise(lua, "%s in %s has no elements", dataset.path, dataset.file);
    return dataset;
}

/* Another rank is a reshaping. Other extents at the same rank are most likely a transpose. */
static void check_shape(lua_State *lua, const struct script_dataset *dataset, const char *name,
                        const struct shape *wanted, const char *advice)
{
    const struct shape *found = &dataset->shape;
    bool same_count = shape_count(found) == shape_count(wanted);
    if (same_count &&
        (found->rank != wanted->rank ||
         memcmp(found->extent, wanted->extent, (size_t)found->rank * sizeof *found->extent) == 0))
        return;
    sandbox_raise(lua, "'%s' is %s, but %s in %s is %s; %s", name, text_shape(wanted->rank, wanted->extent),
                  dataset->path, dataset->file, text_shape(found->rank, found->extent),
                  same_count ? "shapes are in C order, so is one of them transposed?" : advice);
}

/* Of a view within a part, as in ".pos.x"; empty if the part is that view. */
static const char *member_path(const struct array_part *part, const struct view *view)
{
    return view->name + strlen(part->whole.name);
}

/* A dataset of numbers serves structs if it has one more axis, with a place for each member. */
static void *take_column(lua_State *lua, const struct script_dataset *dataset, const struct array_part *part,
                         const struct view *view, const char *advice)
{
    struct view table = {.type = view->type, .shape = part->whole.shape};
    if (view->count != part->whole.count || table.shape.rank == SHAPE_MAX_RANK)
        sandbox_raise(lua, "'%s' is itself an array, so give it a dataset of its own, by its name",
                      view->name);
    table.shape.extent[table.shape.rank++] = part->view_count;
    check_shape(lua, dataset, part->whole.name, &table.shape, advice);
    struct view column = {.type = view->type, .shape = part->whole.shape};
    size_t size = element_size(view->type);
    view_lay_out(&column, size * part->view_count);
    return view_gather(&column, dataset->values + size * (size_t)(view - part->views));
}

void *script_dataset_values(lua_State *lua, int index, const struct array_part *part, const struct view *view,
                            const char *advice)
{
    const char *member = member_path(part, view);
    struct script_dataset dataset = read_dataset(lua, index, view->type, member);
    if (*member && !dataset.has_members)
        return take_column(lua, &dataset, part, view, advice);
    check_shape(lua, &dataset, view->name, &view->shape, advice);
    return g_steal_pointer(&script_of(lua)->dataset_values);
}

void *script_dataset_shape(lua_State *lua, int index, const struct data_type *type, struct shape *shape)
{
    const char *member = "";
    int member_rank = 0;
    while (type->kind == DATA_STRUCT) {
        const struct data_member *first = &g_array_index(type->members, struct data_member, 0);
        member = text_format("%s.%s", member, first->name);
        member_rank += first->shape.rank;
        type = first->type;
    }
    struct script_dataset dataset = read_dataset(lua, index, type->element, member);
    *shape = dataset.shape;
    if (!*member)
        return g_steal_pointer(&script_of(lua)->dataset_values);
    shape->rank = MAX(1, shape->rank - (dataset.has_members ? member_rank : 1));
    return NULL;
}

const luaL_Reg dataset_functions[] = {{"dataset", call_dataset}, {NULL, NULL}};
