/* Finds a host that uses pinned or managed memory before it has waited for the work that uses it too. */
#pragma once

#include "allocations.h"

/* We are about to use these bytes of the host's ourselves, which ends the watch over them. */
void watch_settle(const char *bytes, size_t size);
/* A copy has read or written them, but the program must take it that the copy is still at work. */
void watch_copy(char *bytes, size_t size, bool is_written, uint32_t stream);
/* Call it before a REQUEST_SIGNAL or REQUEST_AWAIT is sent. */
void watch_order(enum request_kind kind, uint32_t stream, uint32_t token);

/* From now on it can be told which pages of the host's copy the host touches, unless this fails. */
bool pages_forget(char *bytes, size_t size);
/* Whether it has touched this one since. Touching one page may count for others in the same PAGE_CLUSTER. */
bool page_is_touched(const char *byte);
enum { PAGE_CLUSTER = 1 << 16 };
/* Tells fpcompare of an access to the byte at this device address. */
void watch_report(const char *address, bool is_write, uint32_t stream, uint32_t site);
