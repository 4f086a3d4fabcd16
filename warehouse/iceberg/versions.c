#include "warehouse/iceberg/versions.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/uuid.h"

#include <inttypes.h>
#include <stdio.h>

#define FOLDER "metadata"
#define SUFFIX ".metadata.json"

/* Either is long enough for any reader, and for nearly any writer, that began with the version.
 * Going by time alone, a burst of N commits would leave N versions of up to N snapshots each. */
#define STALE_AFTER MICROS_PER_HOUR
enum { STALE_BEHIND = 100 };

struct version_key version_key(struct metadata_version version)
{
    struct version_key key;
    snprintf(key.text, sizeof key.text, FOLDER "/v%" PRId64 "%s" SUFFIX, version.number,
             version.is_gzipped ? ".gz" : "");
    return key;
}

int64_t version_number(struct view digits)
{
    int64_t number;
    return parse_int64(digits, &number) && number > 0 && number <= INT32_MAX ? number : 0;
}

enum status version_find(struct store *store, struct metadata_version *version, bool *found,
                         struct error *err)
{
    enum status status = store->ops->exists(store, version_key(*version).text, found, err);
    if (status != STATUS_OK || *found)
        return status;
    version->is_gzipped = !version->is_gzipped;
    return store->ops->exists(store, version_key(*version).text, found, err);
}

/* Its number is 0 for any other file of the folder. */
static struct metadata_version version_named(const char *name)
{
    const char *dot = strchr(name, '.');
    if (name[0] != 'v' || !dot)
        return (struct metadata_version){0};
    struct metadata_version version = {version_number(view_between(name + 1, dot)), dot[1] == 'g'};
    return strcmp(version_key(version).text + strlen(FOLDER "/"), name)
               ? (struct metadata_version){0}
               : version;
}

struct listing {
    struct metadata_version newest;
    char foreign[256]; /* Metadata under a name that is not ours, if there is any. */
};

static void note_name(void *context, const char *name)
{
    struct listing *listing = context;
    struct metadata_version version = version_named(name);
    const char *suffix = strstr(name, SUFFIX);
    if (version.number > listing->newest.number)
        listing->newest = version;
    /* Hadoop writes "<uuid>.metadata.json" and renames it, so a crash can leave one behind. */
    bool is_temporary = strcspn(name, ".") == UUID_LEN;
    if (!version.number && suffix && !is_temporary &&
        (!strcmp(suffix, SUFFIX) || !strcmp(suffix, SUFFIX ".gz")))
        snprintf(listing->foreign, sizeof listing->foreign, "%s", name);
}

enum status version_list_newest(struct store *store, struct metadata_version *out,
                                struct error *err)
{
    struct listing listing = {0};
    enum status status = store->ops->list(store, FOLDER, note_name, &listing, err);
    *out = listing.newest;
    if (status != STATUS_OK || !listing.foreign[0])
        return status;
    error_set(err, "'" FOLDER "/%s' belongs to a catalog, so the folder alone is not enough",
              listing.foreign);
    error_hint(err, "reach the table through its REST catalog; in a plain folder, versions are "
                    "named " FOLDER "/v<N>" SUFFIX);
    return STATUS_USAGE;
}

struct search {
    struct metadata_versions *found;
    int64_t below; /* It sinks to the first version that is too young, so that no gap arises. */
    int64_t written_before, far_behind; /* A time, and a number. */
};

static bool note_age(void *context, const struct store_object *object)
{
    struct search *search = context;
    struct metadata_version version = version_named(object->key + strlen(FOLDER "/"));
    if (version.number && version.number >= search->far_behind &&
        object->modified_at >= search->written_before)
        search->below = MIN(search->below, version.number);
    else if (version.number)
        vec_push(search->found, version);
    return true;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct metadata_version *)a)->number,
                   ((const struct metadata_version *)b)->number);
}

enum status version_list_stale(struct store *store, int64_t below, struct metadata_version newest,
                               struct metadata_versions *out, struct error *err)
{
    struct search search = {out, below, clock_now() - STALE_AFTER, newest.number - STALE_BEHIND};
    enum status status = store->ops->walk(store, FOLDER "/v", NULL, note_age, &search, err);
    vec_sort(out, by_number);
    while (out->count && (status != STATUS_OK || vec_last(out)->number >= search.below))
        out->count--;
    return status;
}

enum status version_find_stale(struct store *store, int64_t below, struct metadata_version newest,
                               struct metadata_versions *out, struct error *err)
{
    enum { MAX_PROBES = 100 }; /* For more than these, one listing is cheaper. */
    struct metadata_version version = {below, newest.is_gzipped};
    bool found = true, needs_ages = below > newest.number - STALE_BEHIND;
    enum status status = STATUS_OK;
    while (!needs_ages && status == STATUS_OK && found && out->count < MAX_PROBES) {
        found = --version.number > 0;
        if (found)
            status = version_find(store, &version, &found, err);
        if (found)
            vec_push(out, version);
    }
    vec_sort(out, by_number);
    if (status != STATUS_OK || found)
        out->count = 0;
    return status == STATUS_OK && found ? version_list_stale(store, below, newest, out, err)
                                        : status;
}
