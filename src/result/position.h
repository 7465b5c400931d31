/* Where and when something happened in a run. */
#pragma once

/* Its strings are interned, so a position is copied freely and never freed. */
struct position {
    const char *file; /* NULL: there is no such position */
    int line;
    const char *text; /* of that line */
    unsigned step;    /* the time step, from 1; 0 for a case without steps */
};
