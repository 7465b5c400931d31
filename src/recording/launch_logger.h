/* Writes a launch log from the events of a session. */
#pragma once

#include "recording/launch_log.h"

struct launch_logger;

/* `watch` is NULL under our own runtime. `value_budget` is in bytes. */
struct launch_logger *launch_logger_new(struct launch_log *log, const struct session *session,
                                        const struct watch *watch, uint64_t value_budget);
void launch_logger_free(struct launch_logger *logger);

/* Takes every event but the launches, once the device has. */
void launch_logger_note(struct launch_logger *logger, const struct event *event);
/* Call these just before and just after the device takes a launch. */
void launch_logger_begin(struct launch_logger *logger);
bool launch_logger_end(struct launch_logger *logger, const struct event *launch, const char *kernel,
                       bool keeps_values, GError **error);
