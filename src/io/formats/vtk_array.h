/* One DataArray of a VTK XML file, in any of its encodings. */
#pragma once

#include "io/codec.h"
#include "io/formats/xml.h"
#include "io/reader.h"

/* What holds for all arrays of a file. */
struct vtk_encoding {
    bool is_big_endian;
    size_t length_size; /* of the numbers that give lengths */
    bool is_compressed;
    enum codec_id codec;
    struct byte_range appended; /* what follows the underscore; no source without one */
    bool appended_is_base64;
};

/* The document must outlast the encoding. */
bool vtk_encoding_read(struct vtk_encoding *encoding, const struct xml_document *document, GError **error);
/* `tuples` is the shape that the grid gives the array, or NULL. The components of a tuple are one more axis.
 */
struct reader *vtk_array_open(const struct vtk_encoding *encoding, const struct xml_element *array,
                              const struct box *tuples, GError **error);
