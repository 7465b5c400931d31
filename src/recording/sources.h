/* The source files that a recording's findings may quote. */
#pragma once

#include "recording/recording.h"

/* Adds every file of the user's that the device code or the events name. */
void collect_sources(struct recording *recording, const struct session *session);
