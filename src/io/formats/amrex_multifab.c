/* A MultiFab is a field on a list of boxes. Its header gives the boxes, and the file and offset of each one's
 * data, its FAB. A FAB holds one component after another in Fortran order, with a rim of ghost cells. In
 * version 1 it begins with a line that gives its type of float, and in later versions the header ends with
 * that.
 *
 * Runs on a GPU and a CPU mostly cut their domain into unlike boxes. So each component is read as one array
 * over the whole domain of its level, in which the cells outside all boxes are missing. */
#include "io/formats/amrex.h"

#include "base/error.h"
#include "io/encode.h"
#include "io/flat.h"
#include "io/input.h"
#include "io/missing.h"
#include "io/mosaic.h"
#include "io/view.h"

#include <string.h>

enum { MAX_FAB_LINE = 256, MAX_INTEGERS = 32, MAX_COMPONENTS = 1 << 16, MAX_GHOSTS = 1 << 10 };

struct fab {
    struct amrex_box box;
    struct source *file;
    uint64_t offset;
};

struct multifab {
    GArray *fabs;
    GHashTable *files; /* name -> struct source */
    bool has_fab_lines;
    uint64_t component_count;
    int64_t ghosts[AMREX_MAX_AXES];
    struct datatype *type;
};

struct fab_component {
    struct multifab *multifab;
    uint64_t number;
};

int amrex_integers(const char *line, int64_t *values, int most)
{
    int count = 0;
    for (char *end; count < most && *(line += strcspn(line, "-" G_CSET_DIGITS)); line = MAX(end, line + 1))
        values[count++] = g_ascii_strtoll(line, &end, 10);
    return count;
}

bool amrex_box_from(struct amrex_box *box, const int64_t *values, int count)
{
    box->rank = count / 3;
    bool is_sound = count % 3 == 0 && box->rank >= 1 && box->rank <= AMREX_MAX_AXES;
    for (int axis = 0; is_sound && axis < box->rank; axis++) {
        box->low[axis] = values[axis];
        box->high[axis] = values[box->rank + axis];
        is_sound =
            box->low[axis] >= INT32_MIN && box->low[axis] <= box->high[axis] && box->high[axis] <= INT32_MAX;
    }
    return is_sound;
}

/* "((8, (64 11 52 0 1 12 0 1023)),(8, (8 7 6 5 4 3 2 1)))" gives the fields of a float, its size, and the
 * order of its bytes. Returns NULL unless that is an IEEE float, and sets `*used` to how many of the values
 * it takes. */
static struct datatype *type_from(const int64_t *values, int count, int *used)
{
    enum { BITS = 1, SIZE = 9, FIRST_BYTE = 10 };
    if (count <= FIRST_BYTE || (values[SIZE] != 4 && values[SIZE] != 8) || values[BITS] != 8 * values[SIZE])
        return NULL;
    *used = FIRST_BYTE + (int)values[SIZE];
    if (*used > count || (values[FIRST_BYTE] != 1 && values[FIRST_BYTE] != values[SIZE]))
        return NULL;
    return datatype_named(values[SIZE] == 4 ? "f32" : "f64",
                          values[FIRST_BYTE] == 1 ? H5T_ORDER_BE : H5T_ORDER_LE);
}

/* Reads the line at the start of a FAB: its type, its box with the ghost cells, and where its data begins. */
static struct datatype *read_fab_line(const struct fab *fab, struct cursor *cursor, struct amrex_box *box,
                                      uint64_t *start, GError **error)
{
    char line[MAX_FAB_LINE + 1] = "";
    const uint64_t left = fab->file->size - MIN(fab->offset, fab->file->size);
    if (!source_read(fab->file, cursor, fab->offset, CLAMP(left, 1, MAX_FAB_LINE), line, error))
        return NULL;
    const size_t length = strcspn(line, "\n");
    const bool is_whole = line[length] == '\n' && g_str_has_prefix(line, "FAB");
    line[length] = '\0';
    *start = fab->offset + length + 1;
    int64_t values[MAX_INTEGERS];
    int count = amrex_integers(line, values, MAX_INTEGERS), used = 0;
    g_autoptr(Datatype) type = is_whole ? type_from(values, count, &used) : NULL;
    if (type && amrex_box_from(box, values + used, count - used - 1) && box->rank == fab->box.rank)
        return g_steal_pointer(&type);
    fail(error, "has a box whose data is damaged, or is not in IEEE floats");
    return NULL;
}

/* The cells of `box` within `bounds`, with the axes in C order. */
static struct box cells_of(const struct amrex_box *box, const struct amrex_box *bounds)
{
    struct box cells = {.rank = box->rank};
    for (int axis = 0; axis < box->rank; axis++) {
        cells.start[box->rank - 1 - axis] = (hsize_t)(box->low[axis] - bounds->low[axis]);
        cells.count[box->rank - 1 - axis] = (hsize_t)(box->high[axis] - box->low[axis]) + 1;
    }
    return cells;
}

static struct reader *open_fab(const void *data, size_t index, struct cursor *cursor, GError **error)
{
    const struct fab_component *component = data;
    const struct multifab *multifab = component->multifab;
    const struct fab *fab = &g_array_index(multifab->fabs, struct fab, index);
    struct amrex_box grown = fab->box, stated;
    for (int axis = 0; axis < grown.rank; axis++) {
        grown.low[axis] -= multifab->ghosts[axis];
        grown.high[axis] += multifab->ghosts[axis];
    }
    const struct box stored = cells_of(&grown, &grown), valid = cells_of(&fab->box, &grown);
    uint64_t start = fab->offset, size;
    if (multifab->has_fab_lines) {
        g_autoptr(Datatype) type = read_fab_line(fab, cursor_inner(cursor), &stated, &start, error);
        if (!type)
            return NULL;
        const struct box own = cells_of(&stated, &grown);
        if (!box_equal(&own, &stored) || !datatype_stored_alike(type, multifab->type)) {
            fail(error, "has a box whose data does not fit the header of its level");
            return NULL;
        }
    }
    if (!array_size(multifab->type, &stored, &size, error))
        return NULL;
    const uint128 offset = start + (uint128)component->number * size;
    g_autoptr(Reader) all =
        reader_of_flat(multifab->type, &stored, fab->file, (uint64_t)MIN(offset, INT64_MAX), error);
    if (!all || box_equal(&valid, &stored))
        return g_steal_pointer(&all);
    return view_sliced(all, &valid, (const uint64_t[AMREX_MAX_AXES]){1, 1, 1});
}

static void clear_multifab(void *data)
{
    struct multifab *multifab = data;
    g_array_unref(multifab->fabs);
    g_hash_table_unref(multifab->files);
    datatype_unref(multifab->type);
}

static void free_component(void *component)
{
    g_atomic_rc_box_release_full(((struct fab_component *)component)->multifab, clear_multifab);
    g_free(component);
}

static void read_boxes(struct input *input, struct multifab *multifab)
{
    int64_t values[MAX_INTEGERS] = {0};
    amrex_integers(input_line(input), values, 1);
    for (int64_t left = input_holds(input, (uint64_t)values[0], 8) ? values[0] : 0; left > 0 && !input->error;
         left--) {
        struct fab fab = {0};
        const int first_rank =
            multifab->fabs->len ? g_array_index(multifab->fabs, struct fab, 0).box.rank : 0;
        if (!amrex_box_from(&fab.box, values, amrex_integers(input_line(input), values, MAX_INTEGERS)) ||
            (first_rank && fab.box.rank != first_rank))
            input_fail(input, "has a damaged list of boxes");
        g_array_append_val(multifab->fabs, fab);
    }
    input_line(input);
}

/* The data of each box must fit its file, so that no later step trusts an absurd size. */
static void read_places(struct input *input, struct multifab *multifab, const char *header)
{
    if (input_count(input) != multifab->fabs->len)
        input_fail(input, "has unlike counts of boxes and of their data");
    for (guint i = 0; i < multifab->fabs->len && !input->error; i++) {
        struct fab *fab = &g_array_index(multifab->fabs, struct fab, i);
        input_word(input); /* FabOnDisk: */
        const char *name = input_word(input);
        if (!(fab->file = g_hash_table_lookup(multifab->files, name))) {
            g_autofree char *path = path_of_part(header, name);
            if (!(fab->file = source_of_file(path, NULL))) {
                input_fail(input, "names %s, which is missing", path);
                return;
            }
            g_hash_table_insert(multifab->files, g_strdup(name), fab->file);
        }
        fab->offset = input_count(input);
        double size = (double)multifab->component_count * sizeof(float);
        for (int axis = 0; axis < fab->box.rank; axis++)
            size *= (double)(fab->box.high[axis] - fab->box.low[axis] + 1);
        if (size + (double)fab->offset > (double)fab->file->size)
            input_fail(input, "claims more than its data files hold; one may be cut short");
    }
}

static void read_type(struct input *input, struct multifab *multifab)
{
    if (multifab->has_fab_lines && !input->error) {
        g_auto(Cursor) cursor = {0};
        multifab->type = read_fab_line(&g_array_index(multifab->fabs, struct fab, 0), &cursor,
                                       &(struct amrex_box){0}, &(uint64_t){0}, &input->error);
    }
    /* The least and greatest values of the boxes come before it, and follow from the data. */
    while (!multifab->type && !input->error && input_find(input, '(') < input->source->size) {
        int64_t values[MAX_INTEGERS];
        multifab->type =
            type_from(values, amrex_integers(input_line(input), values, MAX_INTEGERS), &(int){0});
    }
    if (!multifab->type)
        input_fail(input, "does not say that its data is IEEE floats");
}

static bool read_header(struct multifab *multifab, const char *header, GError **error)
{
    g_autoptr(Source) file = source_of_file(header, error);
    if (!file)
        return false;
    struct input input;
    input_open(&input, file);
    multifab->has_fab_lines = input_count(&input) == 1;
    input_count(&input); /* whether a rank or a box has a file of its own */
    multifab->component_count = input_count(&input);
    int64_t *ghosts = multifab->ghosts;
    const char *word = input_word(&input);
    if (amrex_integers(word, ghosts, AMREX_MAX_AXES) == 1 && *word != '(')
        ghosts[1] = ghosts[2] = ghosts[0];
    if (multifab->component_count > MAX_COMPONENTS ||
        (uint64_t)(ghosts[0] | ghosts[1] | ghosts[2]) > MAX_GHOSTS)
        input_fail(&input, "claims an absurd number of components or ghost cells");
    input_line(&input);
    read_boxes(&input, multifab);
    read_places(&input, multifab, header);
    if (multifab->fabs->len && multifab->component_count)
        read_type(&input, multifab);
    return input_close(&input, error);
}

static struct piece_placement *place_fabs(const struct multifab *multifab, const struct amrex_box *domain,
                                          GError **error)
{
    const struct fab *fabs = &g_array_index(multifab->fabs, struct fab, 0);
    struct amrex_box bounds = domain && domain->rank == fabs->box.rank ? *domain : fabs->box;
    for (guint i = 0; i < multifab->fabs->len; i++) {
        for (int axis = 0; axis < bounds.rank; axis++) {
            bounds.low[axis] = MIN(bounds.low[axis], fabs[i].box.low[axis]);
            bounds.high[axis] = MAX(bounds.high[axis], fabs[i].box.high[axis]);
        }
    }
    const struct box whole = cells_of(&bounds, &bounds);
    if (!array_size(multifab->type, &whole, &(uint64_t){0}, error))
        return NULL;
    struct piece_placement *placement = placement_new(&whole);
    for (guint i = 0; i < multifab->fabs->len; i++) {
        const struct box cells = cells_of(&fabs[i].box, &bounds);
        placement_add(placement, &cells);
    }
    return placement;
}

static bool add_components(struct catalog *catalog, struct multifab *multifab, const char *group,
                           const GPtrArray *names, const struct amrex_box *domain, GError **error)
{
    if (!multifab->type)
        return true;
    g_autoptr(Placement) placement = place_fabs(multifab, domain, error);
    const struct number marker = number_from_double(NETCDF_DEFAULT_FILL);
    uint8_t gap[sizeof(double)];
    encode_float(multifab->type, marker, gap);
    for (guint number = 0; placement && number < multifab->component_count; number++) {
        struct fab_component component = {g_atomic_rc_box_acquire(multifab), number};
        struct reader *reader = mosaic_new(multifab->type, placement, gap, open_fab,
                                           g_memdup2(&component, sizeof component), free_component);
        if (reader->meaning.gap_count)
            markers_add(&reader->meaning.missing, marker);
        g_autofree char *name = names && number < names->len
                                    ? g_strconcat(group, "/", names->pdata[number], NULL)
                                    : g_strdup_printf("%s/%u", group, number);
        catalog_add(catalog, name, NULL, reader, NULL);
    }
    return placement;
}

bool amrex_list_multifab(struct catalog *catalog, const char *header, const char *group,
                         const GPtrArray *names, const struct amrex_box *domain, GError **error)
{
    struct multifab *multifab = g_atomic_rc_box_new0(struct multifab);
    multifab->fabs = g_array_new(false, false, sizeof(struct fab));
    multifab->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)source_unref);
    bool ok = read_header(multifab, header, error) &&
              add_components(catalog, multifab, group, names, domain, error);
    g_atomic_rc_box_release_full(multifab, clear_multifab);
    if (!ok)
        g_prefix_error(error, "is described by %s, which ", header);
    return ok;
}
