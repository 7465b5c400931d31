#include "wording/defects.h"

#include "base/text.h"
#include "compile/types.h"
#include "result/defects.h"
#include "wording/wording.h"

#include <math.h>
#include <string.h>

/* "shared s" for `_ZZ6reducePdE1s`. The executor's own names are words already. */
const char *variable_words(const struct defect *defect)
{
    const struct place *place = &defect->finding.place;
    if (defect->array.name)
        return defect->array.name;
    if (place->array >= 0 || (place->name && strchr(place->name, ' ')))
        return place->name;
    if (place->space == SPACE_LOCAL)
        return "a local array";
    g_autofree char *name = cxx_demangle(place->name ? place->name : "memory", NULL);
    const char *scope = g_strrstr(name, "::");
    return text_format("%s%s", place->space == SPACE_SHARED ? "shared " : "", scope ? scope + 2 : name);
}

/* Outside an array, only the access tells the size of an element. A vector of words, in which structs are
 * copied, does not. */
static bool counts_bytes(const struct defect *defect)
{
    const char *opcode = defect->finding.sites[0].opcode;
    bool is_vector =
        ptx_has_modifier(opcode, "v2") || ptx_has_modifier(opcode, "v4") || ptx_has_modifier(opcode, "v8");
    return !defect->array.name && is_vector && !strstr(opcode, ".f");
}

const char *element_words(const struct defect *defect)
{
    const struct array_place *array = &defect->array;
    const struct place *place = &defect->finding.place;
    const char *name = variable_words(defect);
    if (counts_bytes(defect))
        return text_format("byte %lld of %s", (long long)place->offset, name);
    if (array->name && array->index >= 0 && (size_t)array->index < array->count)
        return text_format("%s%s", name,
                           text_index(array->shape.rank, array->shape.extent, (uint64_t)array->index));
    long long index =
        array->name ? array->index : (long long)floor((double)place->offset / (double)MAX(place->size, 1));
    if (g_str_has_prefix(name, "a "))
        return text_format("element %lld of %s", index, name);
    return text_format("%s[%lld]", name, index);
}

const char *thread_words(const struct site *site)
{
    return text_format("%u of block %" G_GUINT64_FORMAT, site->thread, site->block);
}

const char *access_words(const struct site *site)
{
    static const char *const verbs[] = {
        [ACCESS_READ] = "reads", [ACCESS_WRITE] = "writes", [ACCESS_ATOMIC] = "atomically updates"};
    return verbs[site->access];
}

const char *site_words(const struct site *site)
{
    return line_words(
        &(struct source_line){.file = (char *)site->location.file, .number = site->location.line});
}

static const char *count_words(const struct finding *finding)
{
    return text_format("%s%s", finding->elements < MOST_PLACES ? "" : "at least ",
                       text_count(finding->elements));
}

const char *in_all_words(const struct defect *defect)
{
    if (defect->finding.elements <= 1 || counts_bytes(defect))
        return "";
    return text_format(" (%s elements in all)", count_words(&defect->finding));
}

static void say(struct cause *cause, const char *evidence, const char *remedy)
{
    cause->evidence = g_strdup(evidence);
    cause->remedy = g_strdup(remedy);
}

static void word_barrier(const struct finding *finding, struct cause *cause)
{
    const struct site *first = &finding->sites[0], *second = &finding->sites[1];
    if (finding->divergence == DIVERGENCE_OUTSIDE_MASK) {
        say(cause,
            text_format(
                "Thread %s takes part with a mask that leaves out its own lane, %u. That is undefined.",
                thread_words(first), first->thread % 32),
            "Let only the lanes of the mask make the call, or name every caller in the mask.");
        return;
    }
    bool is_same_line = location_equal(first->location, second->location);
    const char *other =
        finding->divergence == DIVERGENCE_PASSED_BY
            ? text_format("passes it by and goes on to %s", site_words(second))
            : text_format("waits at %s", is_same_line ? "another copy of it" : site_words(second));
    say(cause,
        text_format("Thread %u waits at %s while thread %s %s. That is undefined, and some GPUs hang.",
                    first->thread, site_words(first), thread_words(second), other),
        "Move the barrier out of the condition, so that all threads reach the same one; a warp's mask must "
        "name only "
        "lanes that get there.");
}

static const char *effect_words(const struct finding *finding)
{
    if (location_equal(finding->sites[1].location, finding->sites[0].location))
        return "";
    return text_format(", and the value takes effect at %s", site_words(&finding->sites[1]));
}

static void word_unwritten(const struct defect *defect, struct cause *cause)
{
    const struct finding *finding = &defect->finding;
    const struct site *read = &finding->sites[0], *use = &finding->sites[1];
    if (ptx_is(read->opcode, "shfl")) {
        say(cause,
            text_format("Thread %s takes a value from lane %d, which has exited or is not in the mask%s.",
                        thread_words(read), (int)finding->place.offset, effect_words(finding)),
            "Keep all lanes alive through the shuffle, holding a neutral value, or leave such a lane's value "
            "out.");
    } else if (finding->place.space == SPACE_REG) {
        say(cause,
            text_format("Thread %s uses a variable before anything has written it%s.", thread_words(use),
                        effect_words(finding)),
            "Give the variable a first value.");
    } else {
        const char *remedy =
            "Write every element that is read, also in the threads past the end of the data.";
        if (finding->place.space == SPACE_GLOBAL)
            remedy = "Fill the array first, or do not read it: even 0 times a leftover NaN is NaN.";
        else if (finding->place.space == SPACE_LOCAL)
            remedy = "Give every element of the array, or member of the struct, a value before it is used.";
        say(cause,
            text_format("Thread %s reads %s before anything has written it%s%s.", thread_words(read),
                        element_words(defect), in_all_words(defect), effect_words(finding)),
            remedy);
    }
}

static void word_misalignment(const struct defect *defect, struct cause *cause)
{
    const struct finding *finding = &defect->finding;
    const struct site *site = &finding->sites[0];
    const char *access =
        text_format("Thread %s %s %zu bytes at byte %lld of %s", thread_words(site), access_words(site),
                    finding->place.size, (long long)finding->place.offset, variable_words(defect));
    if (finding->alignment)
        say(cause,
            text_format(
                "%s, which has an alignment of only %u and may follow another variable. The access is then "
                "misaligned.",
                access, finding->alignment),
            text_format("Declare the variable with __align__(%zu).", finding->place.size));
    else
        say(cause, text_format("%s, which is misaligned.", access),
            "Cast to a wider type only at a multiple of its size.");
}

static const char *capacity_words(const struct defect *defect)
{
    const struct place *place = &defect->finding.place;
    if (counts_bytes(defect))
        return text_counted(place->capacity, "byte", "bytes");
    size_t count = defect->array.name ? defect->array.count : place->capacity / MAX(place->size, 1);
    return text_counted(count, "element", "elements");
}

static void word_bounds(const struct defect *defect, struct cause *cause)
{
    enum { NULL_PAGE = 1 << 20 };
    const struct finding *finding = &defect->finding;
    const struct place *place = &finding->place;
    const char *who =
        text_format("Thread %s %s", thread_words(&finding->sites[0]), access_words(&finding->sites[0]));
    const char *remedy = "Check the index against the bounds, or make the array larger.";
    if (place->space == SPACE_GENERIC) {
        say(cause,
            text_format("%s address 0x%llx, which lies in no array.", who, (unsigned long long)place->offset),
            (uint64_t)place->offset < NULL_PAGE
                ? "Check the pointer for null. malloc in a kernel gives null once the "
                  "device's heap, of 8 MiB by default, is used up."
                : remedy);
        return;
    }
    if (place->space == SPACE_GLOBAL && place->capacity == 0) {
        say(cause,
            text_format("%s %s%s.", who, element_words(defect),
                        place->array >= 0 ? " after it was freed" : ""),
            "Free the block only after its last use.");
        return;
    }
    if (place->space == SPACE_SHARED)
        remedy = "Check the index, or make room for it; an extern array gets its size from `shared` in the "
                 "launch.";
    const char *name = variable_words(defect);
    const char *bound =
        place->offset < 0 ? "starts at 0" : text_format("has only %s", capacity_words(defect));
    const char *count =
        finding->elements > 1 ? text_format(" (%s places are outside)", count_words(finding)) : "";
    say(cause,
        text_format("%s %s, but %s %s%s.", who, element_words(defect),
                    g_str_has_prefix(name, "a ") ? "it" : name, bound, count),
        remedy);
}

static void word_conversion(const struct finding *finding, struct cause *cause)
{
    const struct conversion_facts *conversion = &finding->conversion;
    say(cause,
        text_format(
            "Thread %s casts %s to %s integer of %u bits, which cannot hold it%s. C++ leaves the result "
            "undefined, and a GPU and a CPU can give different integers.",
            thread_words(&finding->sites[0]),
            isnan(conversion->value) ? "NaN" : text_format("%.9g", conversion->value),
            conversion->type.kind == SCALAR_SIGNED ? "a signed" : "an unsigned", conversion->type.bits,
            effect_words(finding)),
        "Test or clamp the value while it is still a float, or cast it to a type that holds it.");
}

static void word_refusal(const struct record *record, const struct finding *finding, struct cause *cause)
{
    const struct refusal *refusal = &finding->refusal;
    const char *needed = text_count(refusal->needed), *available = text_count(refusal->available);
    if (refusal->reason == REFUSED_BY_RUNTIME)
        say(cause,
            text_format(
                "%s of %s failed with %s, so the kernel did not run. The program never asked for the error.",
                text_counted(finding->elements, "launch", "launches"),
                finding->kernel ? finding->kernel : "a kernel", refusal->error),
            "Mend the launch's grid, block or shared memory, and call cudaGetLastError() after each launch.");
    else if (refusal->reason == REFUSED_STATIC_SHARED)
        say(cause,
            text_format("%s declares %s bytes of static shared memory, and no GPU allows more than %s.",
                        finding->kernel, needed, available),
            "Make the shared arrays smaller, or use an extern __shared__ array, which may be larger.");
    else if (refusal->reason == REFUSED_SHARED)
        say(cause,
            text_format("A block of %s needs %s bytes of shared memory, and %s allows %s.", finding->kernel,
                        needed, record->arch, available),
            "Give each block a smaller part of the problem, or keep some of the data in global memory.");
    else
        say(cause,
            text_format("A block of %s has %u threads of %u registers each. That takes %s registers, and a "
                        "GPU allows %s.",
                        finding->kernel, refusal->threads, refusal->registers, needed, available),
            text_format("Launch fewer threads a block, or give the kernel __launch_bounds__(%u), so that the "
                        "compiler "
                        "makes it fit.",
                        refusal->threads));
}

static void word_mistake(struct record *record, const struct defect *defect)
{
    struct cause *cause = &g_array_index(record->causes, struct cause, defect->cause);
    switch (defect->finding.kind) {
    case FINDING_RACE: word_race(defect, cause); break;
    case FINDING_STREAM_RACE: word_stream_race(defect, cause); break;
    case FINDING_DIVERGENT_BARRIER: word_barrier(&defect->finding, cause); break;
    case FINDING_UNWRITTEN: word_unwritten(defect, cause); break;
    case FINDING_MISALIGNED: word_misalignment(defect, cause); break;
    case FINDING_INVALID_CONVERSION: word_conversion(&defect->finding, cause); break;
    case FINDING_FAILED_LAUNCH: word_refusal(record, &defect->finding, cause); break;
    default: word_bounds(defect, cause); break;
    }
}

static const char *movement_words(const struct record *record, const struct finding *first)
{
    const struct defects *defects = record->defects;
    const char *depends_on = "what memory happens to hold";
    if (record->order_dependent)
        depends_on = "thread order";
    else if (first->kind == FINDING_INVALID_CONVERSION)
        depends_on = "the processor";
    if (!defects->moved_array && first->kind == FINDING_STREAM_RACE)
        return "The work ran here in the order of the calls, but a GPU need not keep to that.";
    if (!defects->moved_array && first->kind == FINDING_FAILED_LAUNCH)
        return first->refusal.reason == REFUSED_BY_RUNTIME
                   ? "The program went on without its results."
                   : "The results here are those of a device without that limit.";
    if (record->coverage.is_sampled)
        return text_format("The result can depend on %s.", depends_on);
    if (!defects->moved_array)
        return text_format("It did not move the result here, but that can depend on %s.", depends_on);
    if (isinf(defects->moved_by))
        return text_format("%s depends on %s, which can make it NaN or infinite.", defects->moved_array,
                           depends_on);
    return text_format("%s depends on %s, which moved it by %s of its largest value.", defects->moved_array,
                       depends_on, text_error(defects->moved_by));
}

static void word_mistakes(struct record *record)
{
    const GArray *mistakes = record->defects->mistakes;
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    for (guint i = 0; i < mistakes->len; i++) {
        const struct defect *defect = &g_array_index(mistakes, struct defect, i);
        word_mistake(record, defect);
        const char *kind = finding_words(defect->finding.kind);
        if (!g_ptr_array_find_with_equal_func(kinds, kind, g_str_equal, NULL))
            g_ptr_array_add(kinds, (void *)kind);
    }
    g_free(record->headline);
    record->headline =
        g_strdup_printf("Defect: %s. %s", text_listed(kinds),
                        movement_words(record, &g_array_index(mistakes, struct defect, 0).finding));
}

static void note_harmless(struct record *record, const struct defect *defect)
{
    const struct site *sites = defect->finding.sites;
    switch (defect->finding.kind) {
    case FINDING_SUSPECT_READ:
        add_note(record,
                 "%s branches or votes on a value that nothing wrote. No leftover that was tried changed the "
                 "result.",
                 site_words(&sites[1]));
        break;
    case FINDING_SUSPECT_CONVERSION:
        add_note(record,
                 "%s casts a float that does not fit to an integer, which is then tested or clamped. The "
                 "integers that "
                 "x86 and Arm give there did not change the result.",
                 site_words(&sites[0]));
        break;
    case FINDING_SUSPECT_BARRIER:
        add_note(record,
                 "Some threads pass the barrier at %s by, and go on to %s. That is a defect unless they "
                 "return early in the source, which only a -G build could tell.",
                 site_words(&sites[0]), site_words(&sites[1]));
        break;
    case FINDING_SUSPECT_RACE:
        add_note(
            record,
            "%s and %s also race on %s. Whether that matters can be told once the other races are mended.",
            site_words(&sites[0]), site_words(&sites[1]), variable_words(defect));
        break;
    default: note_harmless_race(record, defect); break;
    }
}

void word_defects(struct record *record)
{
    const struct defects *defects = record->defects;
    if (!defects)
        return;
    if (defects->mistakes->len)
        word_mistakes(record);
    for (guint i = 0; i < defects->harmless->len; i++)
        note_harmless(record, &g_array_index(defects->harmless, struct defect, i));
    for (guint i = 0; i < defects->left_out->len; i++) {
        const struct array_place *array = &g_array_index(defects->left_out, struct array_place, i);
        add_note(record, "In %s, %s copied from where nothing wrote, as a struct's padding is, and left out.",
                 array->name, text_counted(array->count, "element was", "elements were"));
    }
    if (defects->debug_build_error)
        add_note(record,
                 "Local arrays were checked only in the optimised build, since the -G build failed: %s.",
                 defects->debug_build_error);
}
