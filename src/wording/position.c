#include "wording/position.h"

#include "base/text.h"
#include "wording/wording.h"

const char *position_words(struct position position)
{
    return line_words(&(struct source_line){.file = (char *)position.file, .number = position.line});
}

const char *step_words(unsigned step)
{
    return step ? text_format(" in step %u", step) : "";
}
