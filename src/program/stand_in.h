/* Puts fpcompare's own libcudart and libcuda into a program, and takes its connections. */
#pragma once

#include "base/error.h"

struct stand_in {
    int libraries[2];
    int listener;
    char **environment; /* for the program */
};

/* Close it whether or not this fails. */
bool stand_in_open(struct stand_in *stand_in, GError **error);
/* The same for the library that watches NVIDIA's own runtime and driver. */
bool stand_in_open_injection(struct stand_in *stand_in, GError **error);
void stand_in_close(struct stand_in *stand_in);
/* The socket of a process that has connected, or -1 if there is none, or it is another user's. */
int stand_in_accept(const struct stand_in *stand_in, int *process_id);
