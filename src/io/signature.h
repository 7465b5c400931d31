/* Tells from its first bytes what a file is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SIGNATURE_BYTES = 1024 };

enum signature_id {
    SIGNATURE_HDF5,
    SIGNATURE_NETCDF,
    SIGNATURE_NPY,
    SIGNATURE_VTK_LEGACY,
    SIGNATURE_ZIP, /* from here on, they hold something that may not be read */
    SIGNATURE_GZIP,
    SIGNATURE_NOT_READ,
};

struct signature {
    enum signature_id id;
    size_t offset;
    const char *bytes;
    const char *name;   /* "a GRIB file" */
    const char *advice; /* for one that is not read; may be NULL */
};

/* NULL if the bytes show nothing known. */
const struct signature *signature_of(const char *start, size_t size);
/* The name, and the advice if there is any. */
const char *signature_text(const struct signature *signature);
/* Whether the first bytes of a file cannot be text in any superset of ASCII. */
bool looks_binary(const char *start, size_t size);
