#include "loader/sources/files/bucket_listing.h"

#include "loader/sources/files/selection.h"

struct search {
    struct listing *listing;
    struct store *bucket; /* Opened at its top, so keys are whole names. */
    const char *folder;   /* "", or ends in a slash. */
    struct patterns patterns;
    bool has_objects;
    VEC(struct listed_file) found;
};

/* Inputs in one bucket share its credentials and connections. */
static enum status open_bucket(struct listing *listing, const char *uri, struct store **out,
                               struct error *err)
{
    enum status status =
        store_open_with(uri, &(struct store_options){.retry = listing->retry}, out, err);
    if (status != STATUS_OK)
        return status;
    VEC_EACH (known, &listing->buckets) {
        if (!strcmp((*known)->uri, (*out)->uri)) {
            (*out)->ops->close(*out);
            *out = *known;
            return STATUS_OK;
        }
    }
    vec_push(&listing->buckets, *out);
    return STATUS_OK;
}

static void add_object(struct search *search, const struct store_object *object, const char *name)
{
    struct arena *arena = &search->listing->arena;
    const char *path = arena_printf(arena, "%s/%s", search->bucket->uri, object->key);
    const char *key = path + strlen(search->bucket->uri) + 1;
    vec_push(&search->found,
             (struct listed_file){.path = path,
                                  .name = key + (name - object->key),
                                  .etag = arena_string(arena, view_of(object->etag)),
                                  .size_bytes = object->size_bytes,
                                  .bucket = search->bucket,
                                  .key = key});
}

/* The end of the first step of `name` that is hidden, or NULL. Sets `*is_marker` if any step from
 * there on is a well-known marker. */
static const char *find_hidden(const char *name, bool *is_marker)
{
    const char *end = NULL;
    *is_marker = false;
    for (struct view rest = view_of(name), step; view_split(&rest, '/', &step);) {
        if (!end && is_hidden_name(step.data))
            end = step.data + step.len;
        *is_marker |= end && is_marker_name(step);
    }
    return end;
}

static bool add_if_wanted(void *context, const struct store_object *object)
{
    struct search *search = context;
    const char *name = object->key + strlen(search->folder);
    search->has_objects = true;
    if (!patterns_match(search->patterns, name))
        return true;
    bool is_marker;
    const char *hidden_end = find_hidden(name, &is_marker);
    if (!hidden_end) {
        add_object(search, object, name);
    } else if (object->size_bytes && !is_marker) {
        char *path = xasprintf("%s/%.*s", search->bucket->uri,
                               VIEW_ARG(view_between(object->key, hidden_end)));
        listing_pass_over(search->listing, view_of(path));
        free(path);
    }
    return true;
}

static bool note_any(void *context, const struct store_object *object)
{
    (void)object;
    ((struct search *)context)->has_objects = true;
    return false;
}

static int by_bytes(const void *a, const void *b)
{
    return view_compare(*(const struct view *)a, *(const struct view *)b);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct listed_file *)a)->key, ((const struct listed_file *)b)->key);
}

static enum status add_folder(struct search *search, struct error *err)
{
    struct store *bucket = search->bucket;
    VEC(struct view) prefixes = {0};
    for (size_t i = 0; i < search->patterns.count; i++)
        vec_push(&prefixes, pattern_prefix(search->patterns.items[i]));
    vec_sort(&prefixes, by_bytes);

    enum status status = STATUS_OK;
    const struct view *walked = NULL;
    VEC_EACH (prefix, &prefixes) {
        if (status != STATUS_OK || (walked && view_starts(*prefix, *walked)))
            continue;
        char *start = xasprintf("%s%.*s", search->folder, VIEW_ARG(*prefix));
        status = bucket->ops->walk(bucket, start, NULL, add_if_wanted, search, err);
        free(start);
        walked = prefix;
    }
    vec_release(&prefixes);

    if (status == STATUS_OK && !search->has_objects)
        status = bucket->ops->walk(bucket, search->folder, NULL, note_any, search, err);
    if (status != STATUS_OK || search->has_objects)
        return status;
    error_set(err, "there is nothing in '%s/%s'", bucket->uri, search->folder);
    error_hint(err, "give the whole name of an object or a folder");
    return STATUS_SETUP;
}

/* `search->folder` starts as the whole key that the user gave. */
static enum status add_object_or_folder(struct search *search, struct error *err)
{
    struct arena *arena = &search->listing->arena;
    const char *key = search->folder;
    if (!*key || key[strlen(key) - 1] == '/')
        return add_folder(search, err);

    struct store_object object;
    enum status status = search->bucket->ops->head(search->bucket, key, arena, &object, err);
    if (status != STATUS_OK && status != STATUS_SETUP)
        return status;
    search->folder = arena_printf(arena, "%s/", key);
    if (status == STATUS_OK && !object.etag)
        return add_folder(search, err);

    /* A policy may deny a folder's bare name, and some tools keep an empty object under it. */
    struct error cause = ERROR_INIT;
    enum status as_folder =
        status != STATUS_OK || !object.size_bytes ? add_folder(search, &cause) : STATUS_SETUP;
    if (as_folder != STATUS_SETUP || search->has_objects) {
        *err = cause;
        return as_folder;
    }
    if (status == STATUS_OK)
        add_object(search, &object, basename(key));
    return status;
}

enum status listing_add_bucket(struct listing *listing, const char *uri, struct patterns patterns,
                               struct error *err)
{
    const char *slash = strchrnul(uri + uri_scheme(uri).len + strlen("://"), '/');
    struct search search = {
        .listing = listing, .folder = slash + (*slash == '/'), .patterns = patterns};
    enum status status = open_bucket(
        listing, arena_string(&listing->arena, view_between(uri, slash)), &search.bucket, err);
    if (status == STATUS_OK)
        status = add_object_or_folder(&search, err);
    vec_sort(&search.found, by_key);
    VEC_EACH (file, &search.found)
        listing_offer(listing, uri_comparable(file->path), *file);
    vec_release(&search.found);
    return status;
}
