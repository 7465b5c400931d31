/* How an experiment's outcome becomes a cause. An experiment changes one thing, and names a cause only if
 * that moves the bits. */
#pragma once

#include "analysis/analysis.h"
#include "result/explanation.h"

/* How far A is from B in the compared arrays. */
struct distance distance_between(const struct analysis *analysis, const struct side_result *a,
                                 const struct side_result *b);

/* The record has one entry for each kind of cause, however many experiments show it. */
struct cause *find_or_add_cause(struct record *record, enum cause_kind kind);
/* Enters the effect that moved A from B under its cause, which it returns; or NULL if they agree. `is_active`
 * says that the effect is at work under the chosen settings. The cause moves when the next is added. */
struct cause *add_effect(struct analysis *analysis, enum effect_kind kind, bool is_active,
                         const struct side_result *a, const struct side_result *b);

/* So that a cause stays readable, it names no more lines than this. */
enum { MAX_CAUSE_LINES = 8 };

/* Adds the first few of a list of struct weighted_line. */
void cause_add_lines(const struct analysis *analysis, struct cause *cause, const GArray *lines);
/* Adds the lines of the first few instructions that pass the test. */
void cause_add_lines_of(const struct analysis *analysis, struct cause *cause,
                        bool (*test)(const struct machine_instruction *));

/* A whole experiment: runs the CPU side with one change, unless no instruction is affected by that, and
 * enters what moves with the lines of those instructions. */
bool test_against_cpu(struct analysis *analysis, enum effect_kind kind, struct side_spec changed,
                      bool (*is_affected)(const struct machine_instruction *), GError **error);
