#include "io/bytes.h"

#include <stdio.h>
#include <string.h>

bool same_bytes(const char *a, const char *b)
{
    FILE *file[2] = {fopen(a, "rb"), fopen(b, "rb")};
    bool same = file[0] && file[1];
    for (size_t got = 1; same && got;) {
        char bytes[2][1 << 14];
        got = fread(bytes[0], 1, sizeof bytes[0], file[0]);
        same = fread(bytes[1], 1, sizeof bytes[1], file[1]) == got && !memcmp(bytes[0], bytes[1], got) &&
               !ferror(file[0]) && !ferror(file[1]);
    }
    for (int side = 0; side < 2; side++)
        if (file[side])
            fclose(file[side]);
    return same;
}
