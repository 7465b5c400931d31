#include "diff/packet.h"

#include "base/error.h"

#include <string.h>

#define TRANSFER(packet, field) transfer_bytes(packet, &(field), sizeof(field))

void transfer_bytes(struct packet *packet, void *bytes, size_t size)
{
    if (packet->out) {
        g_byte_array_append(packet->out, bytes, (guint)size);
    } else if (size) {
        memcpy(bytes, packet->in, size);
        packet->in += size;
    }
}

/* Returns the count of the side that wrote the packet. */
static guint transfer_count(struct packet *packet, size_t count)
{
    TRANSFER(packet, count);
    return (guint)count;
}

/* The text may be NULL. What `*text` held before it is read is not freed. */
static void transfer_text(struct packet *packet, char **text)
{
    const size_t size = transfer_count(packet, packet->out && *text ? strlen(*text) + 1 : 0);
    if (!packet->out)
        *text = g_malloc(size);
    transfer_bytes(packet, *text, size);
}

void transfer_error(struct packet *packet, GError **error)
{
    g_autofree char *message = *error ? g_strdup((*error)->message) : NULL;
    transfer_text(packet, &message);
    if (message && !packet->out)
        fail(error, "%s", message);
}

void transfer_tally(struct packet *packet, struct tally *tally)
{
    TRANSFER(packet, tally->stats);
    for (guint i = 0, count = transfer_count(packet, tally->listed ? tally->listed->len : 0); i < count;
         i++) {
        struct listed element =
            packet->out ? g_array_index(tally->listed, struct listed, i) : (struct listed){0};
        TRANSFER(packet, element);
        transfer_text(packet, &element.row);
        transfer_text(packet, &element.value[A]);
        transfer_text(packet, &element.value[B]);
        if (!packet->out)
            tally_list(tally, element);
    }
}

typedef void item_transfer(struct packet *packet, void **item);

static void transfer_list(struct packet *packet, GPtrArray *list, item_transfer *transfer_item)
{
    g_ptr_array_set_size(list, (gint)transfer_count(packet, list->len));
    for (guint i = 0; i < list->len; i++)
        transfer_item(packet, &list->pdata[i]);
}

/* Transfers a struct as it lies in memory. Its pointers must then be transferred in their turn. */
static void *transfer_struct(struct packet *packet, void **item, size_t size)
{
    if (!packet->out)
        *item = g_malloc(size);
    transfer_bytes(packet, *item, size);
    return *item;
}

static void transfer_sentence(struct packet *packet, void **item)
{
    transfer_text(packet, (char **)item);
}

static void transfer_array(struct packet *packet, void **item)
{
    struct diff_array *array = transfer_struct(packet, item, sizeof *array);
    g_assert(!array->errors);
    if (!packet->out)
        array->tally.listed = NULL;
    transfer_struct(packet, (void **)&array->extent, (size_t)array->rank * sizeof *array->extent);
    transfer_text(packet, &array->name);
    transfer_text(packet, &array->note);
    transfer_tally(packet, &array->tally);
}

static void transfer_finding(struct packet *packet, void **item)
{
    struct diff_finding *finding = transfer_struct(packet, item, sizeof *finding);
    transfer_text(packet, &finding->name);
    transfer_text(packet, &finding->message);
}

static void transfer_hint(struct packet *packet, void **item)
{
    struct hint *hint = transfer_struct(packet, item, sizeof *hint);
    if (!packet->out)
        hint->names = g_ptr_array_new_with_free_func(g_free);
    transfer_text(packet, &hint->sentence);
    transfer_list(packet, hint->names, transfer_sentence);
}

static void transfer_setting(struct packet *packet, void **item)
{
    enum { NAME_AND_VALUES = 3 };
    char **texts = transfer_struct(packet, item, (NAME_AND_VALUES + 1) * sizeof *texts);
    for (int i = 0; i < NAME_AND_VALUES; i++)
        transfer_text(packet, &texts[i]);
}

void transfer_result(struct packet *packet, struct diff_result **result)
{
    if (!transfer_count(packet, *result != NULL))
        return;
    if (!packet->out)
        *result = diff_result_new(false);
    struct diff_result *own = *result;
    const struct diff_result lists = *own;
    TRANSFER(packet, *own);
    g_assert(!own->files);
    transfer_list(packet, own->arrays = lists.arrays, transfer_array);
    transfer_list(packet, own->findings = lists.findings, transfer_finding);
    transfer_list(packet, own->notes = lists.notes, transfer_sentence);
    transfer_list(packet, own->hints = lists.hints, transfer_hint);
    transfer_list(packet, own->still_rows = lists.still_rows, transfer_sentence);
    if (own->settings && !packet->out)
        own->settings = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    if (own->settings)
        transfer_list(packet, own->settings, transfer_setting);
    char **texts[] = {&own->name, &own->first_error, &own->parting_text[A], &own->parting_text[B]};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        transfer_text(packet, texts[i]);
}
