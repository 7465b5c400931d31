/* GLib locks with bare futexes, which ThreadSanitizer cannot see. Preloading this tells it about them. */
#include <dlfcn.h>
#include <glib.h>

typedef void mutex_function(GMutex *mutex);
typedef void wait_function(GCond *condition, GMutex *mutex);
typedef void annotation(void *address);

static void annotate(const char *name, void *address)
{
    annotation *function = (annotation *)dlsym(RTLD_DEFAULT, name);
    if (function)
        function(address);
}

void g_mutex_lock(GMutex *mutex)
{
    ((mutex_function *)dlsym(RTLD_NEXT, "g_mutex_lock"))(mutex);
    annotate("__tsan_acquire", mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    annotate("__tsan_release", mutex);
    ((mutex_function *)dlsym(RTLD_NEXT, "g_mutex_unlock"))(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    annotate("__tsan_release", mutex);
    ((wait_function *)dlsym(RTLD_NEXT, "g_cond_wait"))(cond, mutex);
    annotate("__tsan_acquire", mutex);
}

/* fpcompare's pools all run one function. */
static GFunc pool_function;

static void run_job(gpointer job, gpointer context)
{
    annotate("__tsan_acquire", job);
    pool_function(job, context);
    annotate("__tsan_release", &pool_function);
}

GThreadPool *g_thread_pool_new(GFunc func, gpointer user_data, gint max_threads, gboolean exclusive,
                               GError **error)
{
    typedef GThreadPool *new_function(GFunc, gpointer, gint, gboolean, GError **);
    pool_function = pool_function ? pool_function : func;
    return ((new_function *)dlsym(RTLD_NEXT, "g_thread_pool_new"))(run_job, user_data, max_threads, exclusive,
                                                                   error);
}

void g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait_)
{
    typedef void free_function(GThreadPool *, gboolean, gboolean);
    ((free_function *)dlsym(RTLD_NEXT, "g_thread_pool_free"))(pool, immediate, wait_);
    if (wait_)
        annotate("__tsan_acquire", &pool_function);
}

gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error)
{
    typedef gboolean push_function(GThreadPool *, gpointer, GError **);
    annotate("__tsan_release", data);
    return ((push_function *)dlsym(RTLD_NEXT, "g_thread_pool_push"))(pool, data, error);
}
