/* What a comparison found. Reports are printed from this. Texts are raw, not yet escaped. */
#pragma once

#include "diff/options.h"
#include "stats/stats.h"

/* One element that fails. Its errors are NaN when no distance applies. */
struct listed {
    uint64_t index;
    char *row; /* a table row's label, or NULL */
    char *value[SIDES];
    double ulp, gap, rel;
};

/* The outcome for part of an array. Starts zeroed. */
struct tally {
    struct stats stats;
    GArray *listed; /* struct listed, by index; NULL when empty */
};

/* Whether a list of this limit has room. */
bool tally_has_room(const struct tally *tally, uint64_t limit);
/* Takes the texts over. */
void tally_list(struct tally *tally, struct listed element);
/* Empties `part`. */
void tally_merge(struct tally *whole, struct tally *part, uint64_t limit);
void tally_clear(struct tally *tally);

enum array_origin { FROM_DATASET, FROM_ATTRIBUTE, FROM_TEXT };
/* What a part of a log is about. Reports show them in this order, and all of them count. */
enum topic { TOPIC_RESULT, TOPIC_TIMING, TOPIC_BANNER, TOPIC_COUNT };
enum nearer { NEARER_UNKNOWN, NEARER_A, NEARER_B, NEARER_NEITHER };

struct diff_array {
    char *name;
    enum array_origin origin; /* from text, an index is a line number of A */
    enum topic topic;
    int rank;
    uint64_t *extent;
    struct tally tally;
    char *note;
    double last_digits;  /* text of few digits: the largest error in units of the last; otherwise 0 */
    uint64_t first_line; /* text: where it first differs */
    bool whole_numbers;  /* text: all that differ are integers, whose ULPs say little */
    enum nearer nearer;
    double reference_error[SIDES]; /* L2, relative; infinite after a non-finite mismatch */
    void *errors;                  /* what `sink` started */
    const struct error_sink *sink;
};

struct diff_array *diff_array_new(const char *name, enum array_origin origin, int rank,
                                  const uint64_t *extent);
void diff_array_free(struct diff_array *array);

/* X(id, name in JSON) */
#define FINDING_KINDS(X) \
    X(ONLY_IN_A, "only-in-a") \
    X(ONLY_IN_B, "only-in-b") \
    X(SHAPE, "shape") \
    X(TYPE, "type") \
    X(LINK, "link") \
    X(REFERENCE, "reference") \
    X(TEXT, "text") \
    X(ERROR, "error")

#define AS_ENUM(id, name) FINDING_##id,
enum finding_kind { FINDING_KINDS(AS_ENUM) };
#undef AS_ENUM

/* A difference that is not one of values, or something that could not be compared. */
struct diff_finding {
    enum finding_kind kind;
    enum topic topic;
    char *name, *message;
};

const char *finding_kind_name(enum finding_kind kind);

/* A way to make some arrays agree. */
struct hint {
    char *sentence;
    GPtrArray *names;
};

struct array_counts {
    uint64_t compared, differing, failing;
};

/* Of a text. */
struct topic_counts {
    uint64_t fields, lines; /* that differ in their numbers; in their words */
    double max_norm_error;
};

enum diff_verdict { DIFF_EQUAL, DIFF_WITHIN_TOLERANCE, DIFF_DIFFERENT, DIFF_ERROR };

struct diff_result {
    char *name;     /* of a file within the folders; NULL at the top */
    bool one_sided; /* only one folder has that file */
    bool keep_all;  /* otherwise the lists below hold only the worst, while the counts cover all */

    GPtrArray *arrays;   /* struct diff_array, worst first once finished */
    GPtrArray *findings; /* struct diff_finding */
    GPtrArray *notes;    /* sentences */
    GPtrArray *hints;    /* struct hint */
    GPtrArray *files;    /* struct diff_result, in the order of a series; NULL unless folders were compared */
    GPtrArray *settings; /* {name, in A, in B} for those that differ; NULL unless dumps were compared */

    struct stats totals; /* without attributes */
    struct array_counts data, attributes;
    uint64_t difference_count, error_count; /* of findings */
    uint64_t rounded_count;                 /* of arrays whose unlike floats were rounded to meet */
    struct topic_counts topics[TOPIC_COUNT];
    char *first_error;
    double max_norm_error; /* the largest of any array */
    uint64_t nearer_count[NEARER_NEITHER + 1];

    bool is_text, is_table;
    uint64_t parting_line[SIDES], failing_line; /* the first to differ, and of A to fail; 0: none */
    char *parting_text[SIDES];
    enum topic parting_topic;
    uint64_t row_count, moved_row_count; /* of a table */
    GPtrArray *still_rows;               /* labels of the first rows that did not move */
};

struct diff_result *diff_result_new(bool keep_all);
void diff_result_free(struct diff_result *result);
typedef struct diff_result diff_result;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(diff_result, diff_result_free)

/* These take their second argument over. */
void diff_add_array(struct diff_result *result, struct diff_array *array);
void diff_add_file(struct diff_result *result, struct diff_result *file);
void diff_add_finding(struct diff_result *result, enum finding_kind kind, const char *name,
                      const char *format, ...) G_GNUC_PRINTF(4, 5);
void diff_add_text_finding(struct diff_result *result, enum finding_kind kind, enum topic topic,
                           uint64_t line, const char *format, ...) G_GNUC_PRINTF(5, 6);
void diff_add_only_in(struct diff_result *result, int side, const char *name, const char *what);
void diff_add_note(struct diff_result *result, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Arrays with the same sentence share a hint. */
void diff_add_hint(struct diff_result *result, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Says which side of an array is nearer a reference, from their errors against it. Either may be NULL. */
void diff_judge(struct diff_result *result, struct diff_array *array, const struct stats *a,
                const struct stats *b);
/* Puts the worst arrays first. */
void diff_result_sort(struct diff_result *result);
enum diff_verdict diff_verdict(const struct diff_result *result);
/* Whether it is equal or within tolerance. Fails with the first error, if there were any. */
bool diff_passes(const struct diff_result *result, GError **error);

/* A user's bytes as a C string of bounded length, from a little before `focus` on. Free with g_free. */
char *excerpt(const char *text, size_t length, size_t focus);
size_t common_prefix(const char *a, size_t a_length, const char *b, size_t b_length);
