/* clang's check of pointer arithmetic objects to NULL + 0, the end of an empty list, which C++ and the next C
 * allow. No option turns only that off, so the linker sends every objection here first. */
#include <stdint.h>

void real_handler(void *site, uintptr_t base,
                  uintptr_t result) __asm__("__real___ubsan_handle_pointer_overflow");
void handler(void *site, uintptr_t base, uintptr_t result) __asm__("__wrap___ubsan_handle_pointer_overflow");

void handler(void *site, uintptr_t base, uintptr_t result)
{
    if (base != 0 || result != 0)
        real_handler(site, base, result);
}
