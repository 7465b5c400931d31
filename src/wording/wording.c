#include "wording/wording.h"

#include "base/text.h"
#include "wording/coverage.h"
#include "wording/defects.h"
#include "wording/explanation.h"
#include "wording/nonfinite.h"
#include "wording/program_facts.h"
#include "wording/reference_facts.h"
#include "wording/verdict.h"

void add_note(struct record *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(record->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void add_advice(struct record *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(record->advice, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

const char *device_words(const struct record *record)
{
    return record->emulated ? "emulated device" : "GPU";
}

const char *line_words(const struct source_line *line)
{
    return line->file ? text_format("%s:%d", line->file, line->number) : "a line of CUDA's own code";
}

void word_record(struct record *record)
{
    word_reference_facts(record);
    word_gpu_reference(record);
    word_defects(record);
    word_nonfinite(record);
    word_explanation(record);
    word_verdict(record);
    word_coverage(record);
    word_program_facts(record);
}
