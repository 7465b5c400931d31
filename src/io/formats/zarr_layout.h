/* From the metadata of a Zarr array, of version 2 or 3, to its layout. */
#pragma once

#include "io/formats/json.h"
#include "io/formats/zarr_array.h"

/* Clear the layout on failure too. */
bool zarr_layout_read(struct zarr_layout *layout, const json_object *metadata, GError **error);
void zarr_layout_clear(struct zarr_layout *layout);
