/* Before clang 18, a child of fork inherits ASan's locks as other threads hold them, and hangs when it next
 * allocates. LLVM's OpenMP allocates in every child, so the locks are taken around fork, as in the C library.
 */
#include <pthread.h>

void lock_allocator(void) __asm__("_ZN6__lsan13LockAllocatorEv");
void unlock_allocator(void) __asm__("_ZN6__lsan15UnlockAllocatorEv");
void lock_stack_traces(void) __asm__("_ZN11__sanitizer17StackDepotLockAllEv");
void unlock_stack_traces(void) __asm__("_ZN11__sanitizer19StackDepotUnlockAllEv");

/* The handlers that are registered first take their locks last and free them first, so these must precede
 * OpenMP's. */
__attribute__((constructor(101))) void guard_forks(void)
{
    pthread_atfork(lock_stack_traces, unlock_stack_traces, unlock_stack_traces);
    pthread_atfork(lock_allocator, unlock_allocator, unlock_allocator);
}
