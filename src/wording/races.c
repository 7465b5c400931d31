#include "base/text.h"
#include "result/defects.h"
#include "trace/event.h"
#include "wording/defects.h"
#include "wording/wording.h"

static const char *const REMEDIES[] = {
    [REMEDY_WARP_SYNC] =
        "Lanes of a warp need not run in lockstep, and shuffles and votes order no memory: put "
        "__syncwarp() between the read and the write, or pass the values by shuffles.",
    [REMEDY_BLOCK_BARRIER] =
        "Put __syncthreads() between the two accesses, where both threads reach it, or read "
        "from one buffer and write to another.",
    [REMEDY_BARRIER_OR_SECOND_ARRAY] =
        "Write to a second array, or put __syncthreads() between the two accesses.",
    [REMEDY_SECOND_LAUNCH] = "Write to a second array, or split the kernel into two launches: "
                             "__syncthreads() orders one block only.",
    [REMEDY_ONE_WRITER] = "Give each element one writer, or combine the values with an atomic.",
    [REMEDY_PLAIN_APART_FROM_ATOMIC] =
        "Make the plain access in a launch of its own, or order it with __threadfence() and an atomic flag.",
    [REMEDY_ATOMIC_SUM] =
        "Use atomicAdd, or let each element gather its own terms to get the same bits on every run.",
    [REMEDY_ATOMIC_UPDATE] =
        "Make the update one atomic, such as atomicMax, atomicOr or a loop of atomicCAS, or "
        "give each element one writer.",
    [REMEDY_ONE_ATOMIC] =
        "Another thread can write between the test and the write: do both in one atomic, such "
        "as atomicMax or atomicCAS.",
    [REMEDY_WIDER_SCOPE] =
        "An atomic with the scope of a block, such as atomicAdd_block, is not atomic for other "
        "blocks: use the form without _block, or thread_scope_device.",
    [REMEDY_AWAIT_COPY] =
        "The asynchronous copy may still be going on, and a barrier does not wait for it: let the "
        "thread that began it wait first, as with __pipeline_wait_prior or consumer_wait().",
    [REMEDY_COHERENT_LOAD] =
        "The read goes through a cache that no write updates, even across a barrier: do not use "
        "__ldg or a const __restrict__ pointer for memory that the launch writes.",
    [REMEDY_RELEASE_FENCE] = "A flag or lock does come between them, but it can overtake the first access: "
                             "put __threadfence() after the "
                             "write and before the flag is set. If another thread sets the flag, it needs "
                             "the fence after their barrier.",
    [REMEDY_ACQUIRE_FENCE] =
        "A flag or lock does come between them, but the second access can overtake it: put "
        "__threadfence() after the flag is seen or the lock is taken, and before that access.",
};

static const char *two_threads_words(const struct site *first, const struct site *second)
{
    if (first->block == second->block)
        return text_format("Threads %u and %s", first->thread, thread_words(second));
    return text_format("Thread %s and thread %s", thread_words(first), thread_words(second));
}

static const char *conflict_words(const struct defect *defect)
{
    const struct site *first = &defect->finding.sites[0], *second = &defect->finding.sites[1];
    enum race_reason reason = defect->finding.race.reason;
    const char *element = element_words(defect);
    bool is_one_thread = first->block == second->block && first->thread == second->thread;
    if (reason == RACE_LOST_SUM || reason == RACE_LOST_UPDATE)
        return text_format("%s both update %s", two_threads_words(first, second), element);
    if (first->access == second->access && !is_one_thread)
        return text_format("%s both %s %s", two_threads_words(first, second),
                           first->access == ACCESS_ATOMIC ? "atomically update" : "write", element);
    return text_format("Thread %s %s %s%s, %s %s it", thread_words(first), access_words(first), element,
                       reason == RACE_PENDING_COPY ? " in an asynchronous copy" : "",
                       is_one_thread ? "then" : text_format("thread %s", thread_words(second)),
                       access_words(second));
}

void word_race(const struct defect *defect, struct cause *cause)
{
    const struct race_facts *race = &defect->finding.race;
    const char *fault =
        race->reason == RACE_NONCOHERENT_READ ? "the read is non-coherent" : "nothing orders them";
    cause->evidence = g_strdup_printf("%s, and %s%s.%s", conflict_words(defect), fault, in_all_words(defect),
                                      race->excuse ? " Only --strict counts this race as a defect." : "");
    cause->remedy = g_strdup(REMEDIES[defect->remedy]);
}

static const char *work_words(const struct stream_work *work, const struct site *site)
{
    static const char *const kinds[] = {[WORK_COPY] = "copy", [WORK_FILL] = "memset", [WORK_FREE] = "free"};
    if (work->stream == HOST_STREAM)
        return site->location.file ? text_format("host at %s", site_words(site)) : "host";
    const char *what =
        work->kind == WORK_LAUNCH ? text_format("launch of %s", work->kernel) : kinds[work->kind];
    return text_format("%s at %s", what, site_words(site));
}

void word_stream_race(const struct defect *defect, struct cause *cause)
{
    const struct finding *race = &defect->finding;
    bool has_host = race->work[0].stream == HOST_STREAM || race->work[1].stream == HOST_STREAM;
    const char *element = defect->array.name ? element_words(defect) : variable_words(defect);
    cause->evidence =
        g_strdup_printf("The %s %s %s, and the %s %s it. %s", work_words(&race->work[0], &race->sites[0]),
                        access_words(&race->sites[0]), element, work_words(&race->work[1], &race->sites[1]),
                        race->work[1].kind == WORK_FREE ? "releases" : access_words(&race->sites[1]),
                        has_host ? "The host has not waited for that stream."
                                 : "They are in different streams, and nothing orders them.");
    cause->remedy = g_strdup(
        has_host ? "Call cudaStreamSynchronize() or cudaEventSynchronize() before the host uses the memory."
                 : "Put both in one stream, or record an event after the first and let the other stream wait "
                   "for it "
                   "with cudaStreamWaitEvent().");
}

static const char *excuse_words(const struct defect *defect)
{
    const struct site *sites = defect->finding.sites;
    const char *line = site_words(&sites[0]), *variable = variable_words(defect);
    switch (defect->finding.race.excuse) {
    case EXCUSE_EQUAL_STORES:
        return text_format("%s stores to an element of %s what other threads store there too", line,
                           variable);
    case EXCUSE_UNCHANGED_VALUE:
        return text_format("%s writes elements of %s back unchanged while other threads use them", line,
                           variable);
    case EXCUSE_CHECKED_GUESS:
        return text_format("%s reads %s while other threads update it, and an atomic then checks the value",
                           line, variable);
    case EXCUSE_PLAIN_UNLOCK:
        return text_format("%s opens the lock in %s with a plain store", line, variable);
    case EXCUSE_NO_ACQUIRE_NEEDED:
        return text_format("%s uses %s after a signal with no __threadfence() in between, but a barrier, a "
                           "shuffle or volatile "
                           "holds that access back",
                           line, variable);
    case EXCUSE_READ_BEFORE_OWN_WRITE:
        return text_format(
            "%s writes elements of %s that the same thread has read through the non-coherent cache", line,
            variable);
    default: break;
    }
    bool writes_first = sites[0].access != ACCESS_READ;
    return text_format(
        "%s reads elements of %s that other threads are setting at %s. That is taken as meant, since "
        "three other thread orders gave the same result",
        site_words(&sites[writes_first]), variable, site_words(&sites[!writes_first]));
}

void note_harmless_race(struct record *record, const struct defect *defect)
{
    add_note(record, "A harmless race, which --strict counts as a defect: %s.", excuse_words(defect));
}
