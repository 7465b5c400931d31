/* Readers whose elements are computed from those of another reader, one by one. */
#pragma once

#include "io/reader.h"

/* Doubles: each number below times `scale`, plus `offset`. A point that is missing below is NaN. */
struct reader *convert_scaled(struct reader *below, double scale, double offset);
/* 64-bit integers: each integer below, plus `offset`. */
struct reader *convert_shifted(struct reader *below, uint64_t offset);
/* The bytes of each element from `offset` on, taken as `type`: a member of a compound, for one. */
struct reader *convert_reinterpreted(struct reader *below, struct datatype *type, size_t offset);
/* Where each element is an array of compounds: that member of all of them, as an array. NULL if there is no
 * such member. */
struct reader *convert_member_of_each(struct reader *below, const char *name);
