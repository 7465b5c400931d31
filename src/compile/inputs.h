/* The inputs of one run of nvcc: whatever, beside its command, could make it write something else.
 *
 * A list of inputs is text that names things and holds none of their contents. Its digest stands for their
 * state today. Relative paths start in `folder`, where nvcc runs, so a list also serves a copy of a project.
 */
#pragma once

#include <glib.h>

/* Lists the inputs of a run that has just succeeded. `preprocessed` is all that the preprocessor wrote, and
 * `log` is what nvcc and its host compiler print with -v. Returns NULL if they cannot all be known. */
char *inputs_list(const char *folder, const char *preprocessed, const char *log);
/* The digest of `key`, the list, and the state of the inputs. Sets *last_change to the time, as
 * g_get_real_time gives it, when any of their files last changed. */
char *inputs_digest(const char *folder, const char *key, const char *list, gint64 *last_change);

void digest_text(GChecksum *digest, const char *text);
/* Adds what tells the file at an absolute path from any other that has been there. */
void digest_stamp(GChecksum *digest, const char *path);
/* Sorts a list that ends with NULL, so that its digest does not depend on its order. */
void digest_sort(char **texts);
