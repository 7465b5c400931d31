#pragma once

#include "base/text.h"

#include <gelf.h>

/* The first after `section`, which may be NULL, whose name matches a glob; NULL if there is none. As
 * everywhere in libelf, `elf` may be NULL. */
static inline Elf_Scn *elf_next_section_like(Elf *elf, Elf_Scn *section, const char *glob)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    while ((section = elf_nextscn(elf, section))) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && text_matches(glob, name))
            return section;
    }
    return NULL;
}

static inline Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    return elf_next_section_like(elf, NULL, name);
}
