/* The header of a species gives the names of its real and integer components, and for each grid of each level
 * the file, the count and the offset of its particles. There the integers of all particles come first,
 * beginning with each one's id and rank, and then their reals, beginning with the position. */
#include "io/formats/amrex.h"

#include "io/flat.h"
#include "io/input.h"
#include "io/mosaic.h"

#include <string.h>

enum { INTEGERS, REALS, KINDS };
enum { MAX_LEVELS = 64 };

struct grid_particles {
    struct source *file;
    uint64_t count, offset;
};

struct species {
    GArray *batches;
    GHashTable *files; /* path -> struct source */
    GPtrArray *names[KINDS];
    struct datatype *type[KINDS];
    uint64_t count;
};

struct particle_component {
    struct species *species;
    int kind;
    guint number;
};

static void clear_species(void *data)
{
    struct species *species = data;
    g_array_unref(species->batches);
    g_hash_table_unref(species->files);
    for (int kind = 0; kind < KINDS; kind++) {
        g_ptr_array_unref(species->names[kind]);
        datatype_unref(species->type[kind]);
    }
}

static void free_component(void *component)
{
    g_atomic_rc_box_release_full(((struct particle_component *)component)->species, clear_species);
    g_free(component);
}

static uint64_t record_size(const struct species *species, int kind)
{
    return species->names[kind]->len * species->type[kind]->size;
}

static struct reader *open_batch(const void *data, size_t index, struct cursor *cursor G_GNUC_UNUSED,
                                 GError **error)
{
    const struct particle_component *component = data;
    const struct species *species = component->species;
    const struct grid_particles *batch = &g_array_index(species->batches, struct grid_particles, index);
    struct datatype *type = species->type[component->kind];
    const uint64_t start =
        batch->offset + (component->kind == REALS ? batch->count * record_size(species, INTEGERS) : 0);
    return reader_of_records(type, &(struct box){.rank = 1, .count = {batch->count}}, batch->file,
                             start + component->number * type->size, record_size(species, component->kind),
                             error);
}

static void read_names(struct input *input, GPtrArray *names)
{
    uint64_t count = input_count(input);
    input_line(input);
    for (uint64_t i = 0; i < count && input_holds(input, count - i, 1); i++)
        g_ptr_array_add(names, g_strdup(input_line(input)));
}

/* The number in a file's name has five digits, or four from older versions. */
static struct source *data_file(struct species *species, const char *folder, guint level, uint64_t number)
{
    for (int digits = 5; digits >= 4; digits--) {
        g_autofree char *path =
            g_strdup_printf("%s/Level_%u/DATA_%0*" G_GINT64_MODIFIER "u", folder, level, digits, number);
        struct source *file = g_hash_table_lookup(species->files, path);
        if (!file && (file = source_of_file(path, NULL)))
            g_hash_table_insert(species->files, g_steal_pointer(&path), file);
        if (file)
            return file;
    }
    return NULL;
}

static void read_batches(struct input *input, struct species *species, const char *folder)
{
    uint64_t finest = input_count(input), grid_counts[MAX_LEVELS] = {0};
    if (finest >= MAX_LEVELS)
        input_fail(input, "claims more than %d levels", MAX_LEVELS);
    for (guint level = 0; level <= finest && !input->error; level++)
        grid_counts[level] = input_count(input);
    const uint64_t size = record_size(species, INTEGERS) + record_size(species, REALS);
    for (guint level = 0; level <= finest && !input->error; level++) {
        for (uint64_t grid = 0; grid < grid_counts[level] && !input->error; grid++) {
            const uint64_t number = input_count(input), count = input_count(input),
                           offset = input_count(input);
            if (count == 0)
                continue;
            struct grid_particles batch = {data_file(species, folder, level, number), count, offset};
            if (!batch.file || offset + (uint128)count * size > batch.file->size)
                input_fail(input, "claims more than its data files hold; one is missing or cut short");
            g_array_append_val(species->batches, batch);
            species->count += count;
        }
    }
}

static void read_header(struct input *input, struct species *species, const char *folder)
{
    species->type[INTEGERS] = datatype_named("i32", H5T_ORDER_LE);
    species->type[REALS] = datatype_named(strstr(input_word(input), "_single") ? "f32" : "f64", H5T_ORDER_LE);
    const uint64_t rank = input_count(input);
    if (rank < 1 || rank > AMREX_MAX_AXES)
        input_fail(input, "has a damaged number of dimensions");
    for (guint axis = 0; axis < MIN(rank, AMREX_MAX_AXES); axis++)
        g_ptr_array_add(species->names[REALS], g_strdup_printf("position_%c", "xyz"[axis]));
    read_names(input, species->names[REALS]);
    g_ptr_array_add(species->names[INTEGERS], g_strdup("id"));
    g_ptr_array_add(species->names[INTEGERS], g_strdup("cpu"));
    read_names(input, species->names[INTEGERS]);
    const bool has_integers = input_count(input);
    if (!has_integers)
        g_ptr_array_set_size(species->names[INTEGERS], 0);
    input_count(input); /* all particles */
    input_count(input); /* the next id */
    read_batches(input, species, folder);
}

static void add_components(struct catalog *catalog, struct species *species, const char *group)
{
    g_autoptr(Placement) placement = placement_new(&(struct box){.rank = 1, .count = {species->count}});
    struct box place = {.rank = 1};
    for (guint i = 0; i < species->batches->len; i++, place.start[0] += place.count[0]) {
        place.count[0] = g_array_index(species->batches, struct grid_particles, i).count;
        placement_add(placement, &place);
    }
    for (int kind = 0; kind < KINDS; kind++) {
        for (guint number = 0; number < species->names[kind]->len; number++) {
            struct particle_component component = {g_atomic_rc_box_acquire(species), kind, number};
            g_autofree char *name = g_strconcat(group, "/", species->names[kind]->pdata[number], NULL);
            catalog_add(catalog, name, NULL,
                        mosaic_new(species->type[kind], placement, NULL, open_batch,
                                   g_memdup2(&component, sizeof component), free_component),
                        NULL);
        }
    }
}

bool amrex_list_particles(struct catalog *catalog, const char *folder, const char *group, GError **error)
{
    g_autofree char *header = g_build_filename(folder, "Header", NULL);
    g_autoptr(Source) file = source_of_file(header, error);
    bool ok = file;
    if (ok) {
        struct species *species = g_atomic_rc_box_new0(struct species);
        species->batches = g_array_new(false, false, sizeof(struct grid_particles));
        species->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)source_unref);
        for (int kind = 0; kind < KINDS; kind++)
            species->names[kind] = g_ptr_array_new_with_free_func(g_free);
        struct input input;
        input_open(&input, file);
        read_header(&input, species, folder);
        ok = input_close(&input, error);
        if (ok)
            add_components(catalog, species, group);
        g_atomic_rc_box_release_full(species, clear_species);
    }
    if (!ok)
        g_prefix_error(error, "is described by %s, which ", header);
    return ok;
}
