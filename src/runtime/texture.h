/* A texture or surface object is the address of this description in device memory. The stand-in writes it,
 * and program/texture_unit.cu reads it in place of the hardware's texture unit. */
#ifndef FPCOMPARE_TEXTURE_H
#define FPCOMPARE_TEXTURE_H

enum texel_kind { TEXEL_SIGNED, TEXEL_UNSIGNED, TEXEL_FLOAT };
/* These are the values of cudaTextureAddressMode. */
enum texture_edge { EDGE_WRAP, EDGE_CLAMP, EDGE_MIRROR, EDGE_BORDER };
/* The shapes that an instruction may ask for, beside 1, 2 and 3 dimensions. */
enum { SHAPE_CUBE = 4 };
enum surface_edge { SURFACE_TRAP, SURFACE_CLAMP, SURFACE_ZERO };

struct texture {
    unsigned long long memory, pitch, slice; /* a layer is a slice too */
    int size[3];                             /* in texels; at least 1 */
    int channels, channel_bytes;
    int kind;    /* enum texel_kind */
    int edge[3]; /* enum texture_edge */
    int is_filtered;
    int has_unit_coordinates; /* they run from 0 to 1 */
    int has_unit_values;      /* integers are read as floats from -1 or 0 to 1 */
    float border[4];
};

#endif
