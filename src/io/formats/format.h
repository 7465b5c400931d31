/* The formats of arrays. Each has a file in this folder, whose one job is to fill a catalog. */
#pragma once

#include "io/catalog.h"

struct file_format {
    const char *name;
    /* The message of an error continues a sentence that begins with the path: "is cut short". */
    bool (*list)(struct catalog *catalog, const char *path, GError **error);
    bool has_user_attributes; /* any array can have any, so one that is absent is a difference */
    bool has_own_groups;      /* it puts arrays into groups that the user did not name */
};

extern const struct file_format adios_format, amrex_format, hdf5_format, json_index_format, netcdf_format,
    npy_format, npz_format, safetensors_format, table_format, vtk_legacy_format, vtk_xml_format, xdmf_format,
    zarr_format;

/* By its contents, or else by its name, so that a file whose start is damaged is not taken for text. NULL for
 * text, for unknown binary, and for an ordinary folder. */
const struct file_format *format_of(const char *path);
/* Whether it is a regular file that is neither text nor of a format that is known by name. */
bool is_unknown_binary(const char *path);

/* Lists a file of any format. Text is read as a table. The message of an error begins with the path. */
struct catalog *catalog_open(const char *path, GError **error);
/* Adds the arrays of a file that `naming_path` calls `name` to the catalog, below `group`. */
bool catalog_nest(struct catalog *catalog, const char *group, const char *naming_path, const char *name,
                  GError **error);
