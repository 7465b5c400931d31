/* libFuzzer target: any bytes as a fat binary, and its machine code as an ELF file. */
#include "program/fatbin.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) fatbin = g_bytes_new(data, size);
    g_assert(fatbin_size(data, size) <= size);
    for (enum image_kind kind = IMAGE_PTX; kind <= IMAGE_MACHINE_CODE; kind++) {
        g_autoptr(GBytes) image = NULL;
        g_autoptr(GError) error = NULL;
        bool is_read = fatbin_read(fatbin, kind, &image, &error);
        g_assert(is_read == !error && (is_read || !image));
        if (image)
            g_assert(machine_code_registers(image, "k") <= UINT8_MAX);
    }
    return 0;
}
