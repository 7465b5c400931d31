/* The fast readers against H5Dread, on seeded random layouts. */
#include "io/hdf5/dataset.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { LAYOUTS = 300, BOXES = 6 };

static struct box random_box(GRand *random, const struct box *whole)
{
    struct box box = {.rank = whole->rank};
    for (int axis = 0; axis < box.rank; axis++) {
        gint32 extent = (gint32)whole->count[axis];
        gint32 start = g_rand_boolean(random) ? 0 : g_rand_int_range(random, 0, extent);
        box.start[axis] = (hsize_t)start;
        box.count[axis] = (hsize_t)(g_rand_boolean(random) ? extent - start
                                                           : g_rand_int_range(random, 1, extent - start + 1));
    }
    return box;
}

static void transfer(hid_t dataset, hid_t type, const struct box *box, void *bytes, bool write)
{
    g_auto(h5_id) selection = H5Dget_space(dataset);
    g_auto(h5_id) memory = H5Screate_simple(box->rank, box->count, NULL);
    H5Sselect_hyperslab(selection, H5S_SELECT_SET, box->start, NULL, box->count, NULL);
    assert_true((write ? H5Dwrite(dataset, type, memory, selection, H5P_DEFAULT, bytes)
                       : H5Dread(dataset, type, memory, selection, H5P_DEFAULT, bytes)) >= 0);
}

static void add_random_filters(GRand *random, hid_t creation)
{
    int first = g_rand_int_range(random, 0, 3), step = g_rand_int_range(random, 1, 3);
    for (int i = 0; i < 3; i++) {
        int filter = (first + i * step) % 3;
        if (g_rand_boolean(random))
            filter == 0   ? H5Pset_deflate(creation, 1)
            : filter == 1 ? H5Pset_shuffle(creation)
                          : H5Pset_fletcher32(creation);
    }
}

static hid_t random_creation(GRand *random, const struct box *whole, hsize_t *limit)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    memcpy(limit, whole->count, sizeof whole->count);
    if (g_rand_int_range(random, 0, 4) == 0)
        return creation;
    hsize_t chunk[H5S_MAX_RANK];
    for (int axis = 0; axis < whole->rank; axis++) {
        chunk[axis] = (hsize_t)g_rand_int_range(random, 1, (gint32)whole->count[axis] + 1);
        limit[axis] = g_rand_int_range(random, 0, 3) ? limit[axis] : H5S_UNLIMITED;
    }
    H5Pset_chunk(creation, whole->rank, chunk);
    add_random_filters(random, creation);
    if (g_rand_int_range(random, 0, 4) == 0)
        H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    if (g_rand_int_range(random, 0, 6) == 0)
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    return creation;
}

static void write_random_dataset(GRand *random, const char *path)
{
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16};
    struct box whole = {.rank = g_rand_int_range(random, 1, 4)};
    for (int axis = 0; axis < whole.rank; axis++)
        whole.count[axis] = (hsize_t)g_rand_int_range(random, 1, whole.rank == 1 ? 900 : 14);
    g_auto(h5_id) file_creation = H5Pcreate(H5P_FILE_CREATE);
    g_auto(h5_id) access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(file_creation, g_rand_boolean(random) ? 512 : 0);
    H5Pset_libver_bounds(access, g_rand_boolean(random) ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    g_auto(h5_id) file = H5Fcreate(path, H5F_ACC_TRUNC, file_creation, access);
    g_auto(h5_id) type = H5Tcreate(H5T_OPAQUE, sizes[g_rand_int_range(random, 0, G_N_ELEMENTS(sizes))]);
    hsize_t limit[H5S_MAX_RANK];
    g_auto(h5_id) creation = random_creation(random, &whole, limit);
    g_auto(h5_id) space = H5Screate_simple(whole.rank, whole.count, limit);
    g_auto(h5_id) dataset = H5Dcreate2(file, "x", type, space, H5P_DEFAULT, creation, H5P_DEFAULT);

    struct box written = g_rand_boolean(random) ? whole : random_box(random, &whole);
    size_t size = box_volume(&written) * H5Tget_size(type);
    uint8_t *bytes = g_malloc(size);
    gint32 lowest = g_rand_boolean(random) ? 0 : 254;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)g_rand_int_range(random, lowest, 256);
    if (g_rand_int_range(random, 0, 12))
        transfer(dataset, type, &written, bytes, true);
    g_free(bytes);
}

/* Whatever lies outside the parts that are said to be written must be the fill value, zero. */
static bool check_written_parts(const struct reader *reader, hid_t dataset)
{
    g_autoptr(GArray) parts = reader_written_parts(reader);
    size_t size = box_volume(&reader->whole) * reader->type->size, everywhere = 0;
    g_autofree uint8_t *bytes = g_malloc0(size);
    transfer(dataset, h5_stored_type(reader), &reader->whole, bytes, false);
    for (size_t i = 0; i < size; i++)
        everywhere += bytes[i];
    for (guint part = 0; parts && part < parts->len; part++) {
        const struct box *box = &g_array_index(parts, struct box, part);
        transfer(dataset, h5_stored_type(reader), box, bytes, false);
        for (size_t i = 0; i < box_volume(box) * reader->type->size; i++)
            everywhere -= bytes[i];
    }
    assert_true(!parts || everywhere == 0);
    return parts;
}

static void random_layouts_read_as_the_library_reads_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autofree char *path = NULL;
    close(g_file_open_tmp("reader-XXXXXX.h5", &path, NULL));
    int contiguous = 0, filtered = 0, sparse = 0;
    for (int layout = 0; layout < LAYOUTS; layout++) {
        write_random_dataset(random, path);
        g_auto(h5_id) file = h5_open(path, NULL);
        struct object object;
        assert_true(object_adopt(&object, H5Oopen(file, "x", H5P_DEFAULT)));
        g_autoptr(Reader) reader = h5_open_dataset(&object, NULL);
        assert_non_null(reader);
        g_auto(Cursor) cursor = {0};
        struct buffer buffer = {0};
        contiguous += !reader->storage.chunked;
        filtered += reader->storage.compressed;
        sparse += check_written_parts(reader, object.id);
        for (int i = 0; i < BOXES; i++) {
            struct box box = random_box(random, &reader->whole);
            size_t size = box_volume(&box) * reader->type->size;
            g_autofree uint8_t *wanted = g_malloc0(size);
            transfer(object.id, h5_stored_type(reader), &box, wanted, false);
            const uint8_t *elements = reader_read(reader, &cursor, &box, &buffer, NULL);
            if (!elements || memcmp(elements, wanted, size) != 0)
                fail_msg("layout %d, box %d; see %s", layout, i, path);
        }
        buffer_clear(&buffer);
        object_clear(&object);
    }
    g_unlink(path);
    assert_true(contiguous > 30 && filtered > 150 && sparse > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_layouts_read_as_the_library_reads_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
