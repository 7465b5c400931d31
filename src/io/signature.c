#include "io/signature.h"

#include "base/text.h"

#include <string.h>

#define UNPACK "unpack it first"

static const struct signature signatures[] = {
    {SIGNATURE_HDF5, 0, "\211HDF\r\n", "an HDF5 file", NULL},
    {SIGNATURE_NETCDF, 0, "CDF\001", "a classic NetCDF file", NULL},
    {SIGNATURE_NETCDF, 0, "CDF\002", "a classic NetCDF file", NULL},
    {SIGNATURE_NETCDF, 0, "CDF\005", "a classic NetCDF file", NULL},
    {SIGNATURE_NPY, 0, "\223NUMPY", "a NumPy file", NULL},
    {SIGNATURE_VTK_LEGACY, 0, "# vtk DataFile", "a legacy VTK file", NULL},
    {SIGNATURE_GZIP, 0, "\037\213", "compressed with gzip", UNPACK},
    {SIGNATURE_ZIP, 0, "PK\003\004", "a zip archive, a spreadsheet or a PyTorch file",
     "unpack it, or save it as CSV or safetensors"},
    {SIGNATURE_NOT_READ, 0, "ADIOS-BP", "ADIOS2 data", "write it with ADIOS2's HDF5 engine"},
    {SIGNATURE_NOT_READ, 0, "\016\003\023\001", "an HDF4 file", "convert it with `h4toh5`"},
    {SIGNATURE_NOT_READ, 0, "MATLAB 5.0 MAT-file", "a MAT-file older than v7.3",
     "write it with `save -v7.3`"},
    {SIGNATURE_NOT_READ, 0, "GRIB", "a GRIB file", "convert it with `cdo -f nc copy`"},
    {SIGNATURE_NOT_READ, 0, "SIMPLE  =  ", "a FITS file", NULL},
    {SIGNATURE_NOT_READ, 0, "PAR1", "a Parquet file", "save it as CSV"},
    {SIGNATURE_NOT_READ, 0, "ARROW1", "an Arrow file", "save it as CSV"},
    {SIGNATURE_NOT_READ, 0, "root", "a ROOT file", NULL},
    {SIGNATURE_NOT_READ, 0, "GGUF", "a GGUF file", NULL},
    {SIGNATURE_NOT_READ, 0, "!<<PDB:", "a Silo file in PDB form", "write it with Silo's HDF5 driver"},
    {SIGNATURE_NOT_READ, 0, "#!TDV", "a binary Tecplot file", NULL},
    {SIGNATURE_NOT_READ, 4, "ADF Database", "a CGNS file in ADF form", "convert it with `adf2hdf`"},
    {SIGNATURE_NOT_READ, 4, "CORD", "a DCD trajectory", NULL},
    {SIGNATURE_NOT_READ, 0, "SQLite format 3", "an SQLite database", NULL},
    {SIGNATURE_NOT_READ, 0, "\200\004\225", "a Python pickle", "save its arrays with NumPy"},
    {SIGNATURE_NOT_READ, 0, "\200\005\225", "a Python pickle", "save its arrays with NumPy"},
    {SIGNATURE_NOT_READ, 0, "\211PNG\r\n", "a PNG picture", NULL},
    {SIGNATURE_NOT_READ, 0, "\377\330\377", "a JPEG picture", NULL},
    {SIGNATURE_NOT_READ, 0, "II*", "a TIFF picture", NULL},
    {SIGNATURE_NOT_READ, 0, "%PDF-", "a PDF document", NULL},
    {SIGNATURE_NOT_READ, 257, "ustar", "a tar archive", UNPACK},
    {SIGNATURE_NOT_READ, 0, "BZh", "compressed with bzip2", UNPACK},
    {SIGNATURE_NOT_READ, 0, "\3757zXZ", "compressed with xz", UNPACK},
    {SIGNATURE_NOT_READ, 0, "\050\265\057\375", "compressed with zstd", UNPACK},
};

const struct signature *signature_of(const char *start, size_t size)
{
    /* A log may well begin with "root", so a short signature counts only in a file that is not text. */
    enum { TELLING_LENGTH = 11 };
    for (const struct signature *known = signatures; known < signatures + G_N_ELEMENTS(signatures); known++) {
        size_t length = strlen(known->bytes);
        if (known->offset + length > size || memcmp(start + known->offset, known->bytes, length) != 0)
            continue;
        if (known->id != SIGNATURE_NOT_READ || length >= TELLING_LENGTH || looks_binary(start, size))
            return known;
    }
    return NULL;
}

const char *signature_text(const struct signature *signature)
{
    return signature->advice ? text_format("%s; %s", signature->name, signature->advice) : signature->name;
}

/* Text has no NUL. It may have a stray control character, or be in an old encoding that is not valid UTF-8,
 * but hardly both. And even in such an encoding it has spaces and line ends, where packed floats have few. */
bool looks_binary(const char *start, size_t size)
{
    enum { CUT_CHARACTER = 3 };
    size_t odd = 0, high = 0, spaces = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)start[i];
        if (!byte)
            return true;
        bool is_for_terminals = (byte >= '\a' && byte <= '\r') || byte == '\033' || byte == '\032';
        odd += byte < ' ' && !is_for_terminals;
        high += byte >= 0x80;
        spaces += byte == ' ' || byte == '\n';
    }
    const char *end;
    bool is_utf8 = g_utf8_validate_len(start, size, &end) ||
                   (size >= SIGNATURE_BYTES && start + size - end <= CUT_CHARACTER);
    if (is_utf8)
        return 10 * odd > size;
    return 100 * odd > size || (4 * high > size && 32 * spaces < size);
}
