/* A store that passes calls on to a real one, and goes wrong when a test asks it to. */
#ifndef TESTS_UNIT_FAULTY_STORE_H
#define TESTS_UNIT_FAULTY_STORE_H
#include "base/alloc.h"
#include "storage/store.h"

/* What happens to the next attempt to create a table version. */
enum version_fault {
    VERSION_WORKS,
    VERSION_LOST,        /* It fails, and never lands. */
    VERSION_ANSWER_LOST, /* It lands, but fails. */
    VERSION_LATE,        /* It fails, and lands just before the next attempt. */
};

struct faulty_store {
    struct store store;
    struct store *real;
    enum version_fault fault;
    void (*before_version)(void); /* Runs once, just before the next such attempt. */
    _Atomic int calls;            /* Old versions are pruned on another thread. */
    int failing_call;             /* The call of this number fails... */
    bool fails_late;              /* ...after it has had its effect, or else before. */
    char *late_key;
    struct buf late_body;
};

static inline enum status faulty_failure(struct error *err)
{
    return fail(err, STATUS_RETRY, "injected fault");
}

#define FAULTY_CALL(method, ...)                                                                   \
    struct faulty_store *faulty = (struct faulty_store *)store;                                    \
    bool fails = ++faulty->calls == faulty->failing_call;                                          \
    enum status status = fails && !faulty->fails_late                                              \
                             ? STATUS_RETRY                                                        \
                             : faulty->real->ops->method(faulty->real, __VA_ARGS__, err);          \
    return fails ? faulty_failure(err) : status

static inline enum status faulty_put(struct store *store, const char *key, struct view body,
                                     struct error *err)
{
    FAULTY_CALL(create, key, body);
}

/* Lets a late version land now. */
static inline void faulty_land(struct faulty_store *faulty)
{
    struct error ignored;
    if (faulty->late_key)
        faulty_put(&faulty->store, faulty->late_key, buf_view(&faulty->late_body), &ignored);
    free(faulty->late_key);
    faulty->late_key = NULL;
    buf_release(&faulty->late_body);
}

static inline enum status faulty_create(struct store *store, const char *key, struct view body,
                                        struct error *err)
{
    if (!strstr(key, ".metadata.json") && !strstr(key, "_delta_log/0"))
        return faulty_put(store, key, body, err);
    struct faulty_store *faulty = (struct faulty_store *)store;
    enum version_fault fault = faulty->fault;
    void (*before_version)(void) = faulty->before_version;
    faulty->fault = VERSION_WORKS;
    faulty->before_version = NULL;
    if (before_version)
        before_version();
    faulty_land(faulty);
    if (fault == VERSION_WORKS)
        return faulty_put(store, key, body, err);
    if (fault == VERSION_ANSWER_LOST)
        faulty_put(store, key, body, err);
    if (fault == VERSION_LATE) {
        faulty->late_key = xstrdup(key);
        buf_add_view(&faulty->late_body, body);
    }
    return faulty_failure(err);
}

static inline enum status faulty_replace(struct store *store, const char *key, struct view body,
                                         struct error *err)
{
    FAULTY_CALL(replace, key, body);
}

static inline enum status faulty_read(struct store *store, const char *key, struct buf *out,
                                      bool *found, struct error *err)
{
    FAULTY_CALL(read, key, out, found);
}

static inline enum status faulty_exists(struct store *store, const char *key, bool *found,
                                        struct error *err)
{
    FAULTY_CALL(exists, key, found);
}

static inline enum status faulty_list(struct store *store, const char *folder, store_visitor *visit,
                                      void *context, struct error *err)
{
    FAULTY_CALL(list, folder, visit, context);
}

static inline enum status faulty_walk(struct store *store, const char *prefix, const char *after,
                                      store_walker *visit, void *context, struct error *err)
{
    FAULTY_CALL(walk, prefix, after, visit, context);
}

static inline enum status faulty_remove(struct store *store, const char *key, struct error *err)
{
    FAULTY_CALL(remove, key);
}

static inline enum status faulty_upload(struct store *store, const char *key, struct upload **out,
                                        struct error *err)
{
    struct store *real = ((struct faulty_store *)store)->real;
    return real->ops->upload(real, key, out, err);
}

static inline enum status faulty_read_range(struct store *store, const char *key, uint64_t offset,
                                            size_t len, struct buf *out, struct error *err)
{
    FAULTY_CALL(read_range, key, offset, len, out);
}

static inline void faulty_close(struct store *store)
{
    struct faulty_store *faulty = (struct faulty_store *)store;
    faulty_land(faulty);
    faulty->real->ops->close(faulty->real);
    free(faulty);
}

/* Takes over `real`. Uploads never fail. */
static inline struct faulty_store *faulty_store_new(struct store *real)
{
    static const struct store_ops ops = {
        .create = faulty_create,
        .replace = faulty_replace,
        .upload = faulty_upload,
        .read = faulty_read,
        .read_range = faulty_read_range,
        .exists = faulty_exists,
        .list = faulty_list,
        .walk = faulty_walk,
        .remove = faulty_remove,
        .close = faulty_close,
    };
    struct faulty_store *faulty = xmalloc(sizeof *faulty);
    *faulty = (struct faulty_store){.store = {&ops, real->uri}, .real = real};
    return faulty;
}
#endif
