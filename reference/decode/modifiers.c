/* A statement's mnemonic and modifiers. Each decoder takes the modifiers that it knows, which removes them
 * from the list. One that is left at the end makes the statement unsupported, so none is ever ignored unseen.
 */
#include "decode/decoder.h"

#include <string.h>

bool is_mnemonic(const struct decoder *decoder, const char *mnemonic)
{
    return strcmp(decoder->mnemonic, mnemonic) == 0;
}

bool take(struct decoder *decoder, const char *modifier)
{
    return take_one_of(decoder, modifier) >= 0;
}

int take_one_of(struct decoder *decoder, const char *modifiers)
{
    for (int place = 0; *modifiers; place++) {
        size_t length = strcspn(modifiers, " ");
        for (size_t i = 0; i < MAX_MODIFIERS; i++) {
            const char *modifier = decoder->modifiers[i];
            if (modifier && strncmp(modifier, modifiers, length) == 0 && !modifier[length]) {
                decoder->modifiers[i] = NULL;
                return place;
            }
        }
        modifiers += length + (modifiers[length] == ' ');
    }
    return -1;
}

struct scalar_type take_type(struct decoder *decoder, unsigned *parts)
{
    struct scalar_type type = U32;
    for (size_t i = 0; i < MAX_MODIFIERS; i++) {
        const char *modifier = decoder->modifiers[i];
        if (!modifier)
            continue;
        bool is_pair = parts && g_str_has_suffix(modifier, "x2");
        g_autofree char *name = g_strndup(modifier, strlen(modifier) - (is_pair ? 2 : 0));
        if (!ptx_type_named(name, &type))
            continue;
        bool can_be_paired = type.bits == 16 || type.bits == 32;
        if (is_pair && !can_be_paired)
            continue;
        decoder->modifiers[i] = NULL;
        if (parts)
            *parts = is_pair ? 2 : 1;
        return type;
    }
    refuse(decoder, "this type");
    return U32;
}

enum ptx_space take_space(struct decoder *decoder)
{
    enum ptx_space space = SPACE_GENERIC;
    for (size_t i = 0; i < MAX_MODIFIERS && space == SPACE_GENERIC; i++)
        if (decoder->modifiers[i] && ptx_space_named(decoder->modifiers[i], &space))
            decoder->modifiers[i] = NULL;
    return space;
}
