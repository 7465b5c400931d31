/* Results as JUnit XML, for the test pages of CI systems. Any text may be passed. */
#pragma once

#include "base/error.h"

enum junit_outcome { JUNIT_PASSED, JUNIT_FAILED, JUNIT_ERROR, JUNIT_SKIPPED };

struct junit;

/* Fails at once if `path` cannot be written, or names a file that holds something else. */
struct junit *junit_new(const char *path, const char *suite, GError **error);
/* `group` is a case or a pair of files, and `name` what was checked in it. Does nothing with NULL. */
void junit_add(struct junit *junit, const char *group, const char *name, enum junit_outcome outcome,
               const char *message);
/* Writes the file, whole or not at all, and frees `junit`. Does nothing with NULL. */
bool junit_finish(struct junit *junit, GError **error);
