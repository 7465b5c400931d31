/* --key: matches the rows of arrays by an array of ids. */
#pragma once

#include "diff/comparison.h"
#include "diff/pairing.h"

/* The arrays that the key names. Each group may have its own, as each kind of particle has. */
struct row_keys *keys_new(void);
void keys_free(struct row_keys *keys);
typedef struct row_keys Keys;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keys, keys_free)

/* Whether the array may be a key, or have one as a member. */
bool key_may_name(const char *key, const char *name);
/* Matches rows if the array is a key, or has one as a member. Rows that one side lacks are a finding. */
void keys_add(struct row_keys *keys, struct file_comparison *comparison, const char *name,
              struct reader *const reader[SIDES]);
/* Puts both sides into the order of A's rows, if a key in the array's group or above has its length. Returns
 * false, with a finding, if a side cannot be read. */
bool keys_align(const struct row_keys *keys, struct file_comparison *comparison, struct array_match *match);
