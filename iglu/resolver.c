#include "iglu/resolver.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/log.h"
#include "iglu/config.h"
#include "iglu/probe.h"
#include "iglu/registry.h"

#include <stdatomic.h>

#define CENTRAL_URL "https://iglucentral.com"
#define DEFAULT_LIMITS ((struct cache_limits){2000, 10 * MICROS_PER_MINUTE})
#define LONGEST_REST MICROS_PER_MINUTE

struct source {
    struct registry *registry;
    struct repository configured; /* Zeros unless it is from a resolver configuration. */
    /* After an outage, the registry is asked before this time only if a request cannot do without
     * it. */
    _Atomic int64_t resting_until;
    _Atomic int64_t next_warning_at;
};

struct resolver {
    struct retry_policy retry;
    int connections_per_server;
    struct arena configuration;
    VEC(struct source) sources; /* By priority. */
    struct cache_limits limits;
    struct cache *cache;
};

struct resolver *resolver_new(struct retry_policy retry, int connections_per_server)
{
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->retry = retry;
    resolver->connections_per_server = connections_per_server;
    resolver->limits = DEFAULT_LIMITS;
    resolver->cache = cache_new(&resolver->limits);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    VEC_EACH (source, &resolver->sources)
        source->registry->ops->close(source->registry);
    vec_release(&resolver->sources);
    cache_free(resolver->cache);
    arena_release(&resolver->configuration);
    free(resolver);
}

static enum status add_source(struct resolver *resolver, const char *where,
                              struct repository configured, struct error *err)
{
    struct source source = {.configured = configured};
    struct view rest = view_of(strcmp(where, "central") ? where : CENTRAL_URL);
    enum status status;
    if (view_skip(&rest, VIEW("file://")) || (!configured.uri && !strstr(rest.data, "://")))
        status = folder_registry_open(rest.data, &source.registry, err);
    else
        status = http_registry_open(rest.data, configured.apikey, resolver->connections_per_server,
                                    &source.registry, err);
    if (status == STATUS_OK)
        vec_push(&resolver->sources, source);
    return status;
}

enum status resolver_add(struct resolver *resolver, const char *where, struct error *err)
{
    return add_source(resolver, where, (struct repository){0}, err);
}

enum status resolver_add_file(struct resolver *resolver, const char *path,
                              const struct schema_key *key, struct error *err)
{
    struct registry *registry;
    enum status status = file_registry_open(path, key, &registry, err);
    if (status == STATUS_OK)
        resolver_adopt(resolver, registry);
    return status;
}

void resolver_adopt(struct resolver *resolver, struct registry *registry)
{
    vec_push(&resolver->sources, (struct source){.registry = registry});
}

enum status resolver_configure(struct resolver *resolver, const char *path, json_converter *convert,
                               struct error *err)
{
    struct repositories list = {0};
    enum status status = resolver_config_read(path, convert, &resolver->configuration, &list,
                                              &resolver->limits, err);
    for (size_t i = 0; status == STATUS_OK && i < list.count; i++)
        status = add_source(resolver, list.items[i].uri, list.items[i], err);
    return status;
}

int64_t resolver_time_to_live(const struct resolver *resolver)
{
    return resolver->limits.time_to_live;
}

struct request {
    struct resolver *resolver;
    const struct schema_key *key;
    bool speculative;
    /* The registries after this one may be skipped while they are down, unless their vendorPrefixes
     * match the vendor. NULL if all must answer. */
    const struct source *last_needed;
};

static bool claims_vendor(const struct source *source, const struct schema_key *key)
{
    const struct repository *configured = &source->configured;
    for (size_t i = 0; i < configured->vendor_prefix_count; i++)
        if (view_starts(view_of(key->vendor), configured->vendor_prefixes[i]))
            return true;
    return false;
}

/* A walk through the registries, in their order for a request. */
struct round {
    const struct request *request;
    size_t step;
    bool is_past_needed;
    struct source *source;
    bool is_optional; /* Whether `source` may be skipped. */
};

/* Configured registries that do not claim the vendor are still asked, but after all others. */
static bool next_source(struct round *round)
{
    const struct request *request = round->request;
    size_t count = request->resolver->sources.count;
    round->is_past_needed |= round->source && round->source == request->last_needed;
    while (round->step < 2 * count) {
        size_t step = round->step++;
        bool wants_preferred = step < count;
        round->source = &request->resolver->sources.items[wants_preferred ? step : step - count];
        bool claims = claims_vendor(round->source, request->key);
        round->is_optional = round->is_past_needed && !claims;
        if ((claims || !round->source->configured.uri) == wants_preferred)
            return true;
    }
    return false;
}

static bool is_failure(enum status status)
{
    return status != STATUS_OK && status != STATUS_BAD_EVENT;
}

static bool is_absence(const struct cached_answer *answer)
{
    return answer->status == STATUS_OK && !answer->found;
}

static bool is_resting(const struct round *round)
{
    return clock_monotonic() < round->source->resting_until;
}

/* Skipping the registry for a while saves each following look-up a time-out. */
static void do_without(const struct round *round, bool has_previous,
                       const struct cached_answer *failed)
{
    struct source *source = round->source;
    int64_t now = clock_monotonic();
    int64_t later = now + MIN(resolver_time_to_live(round->request->resolver), LONGEST_REST);
    if (is_resting(round))
        return;
    if (failed->status == STATUS_RETRY)
        source->resting_until = later;
    if (now < source->next_warning_at)
        return;
    source->next_warning_at = later;
    log_warning("%s; %s", failed->error.text,
                has_previous ? "the last good answers serve meanwhile"
                             : "going on with the versions that the other registries have");
}

/* With `can_do_without`, there is one attempt at most. */
static struct retry retry_for(const struct round *round, bool can_do_without)
{
    return (struct retry){.policy = can_do_without ? (struct retry_policy){0}
                                                   : round->request->resolver->retry};
}

static enum status fetch_from(const struct round *round, bool can_do_without, struct buf *text,
                              enum schema_presence *presence, struct error *err)
{
    const struct schema_key *key = round->request->key;
    struct registry *registry = round->source->registry;
    struct retry retry = retry_for(round, can_do_without);
    enum status status;
    if (can_do_without && is_resting(round))
        return fail(err, STATUS_RETRY, "'%s' is down", registry->label);
    do {
        text->len = 0;
        status = registry->ops->fetch(registry, key, text, presence, err);
        if (status != STATUS_OK)
            error_prefix(err, "cannot get " KEY_FORMAT " from '%s'", KEY_ARG(key), registry->label);
    } while (retry_again(&retry, status, err));
    return status;
}

/* If a needed registry is down and there is no previous answer, the search stops. A later registry
 * may hold a different schema under the same key, and a column's type can never be changed. */
static void ask_for_schema(const void *context, const struct cached_answer *previous,
                           struct cached_answer *answer, struct buf *text)
{
    const struct request *request = context;
    struct error absence;
    error_set(&absence, "no registry has " KEY_FORMAT, KEY_ARG(request->key));
    answer->is_lasting = answer->speculative = request->speculative;

    size_t asked = 0;
    for (struct round round = {.request = request}; next_source(&round);) {
        const char *label = round.source->registry->label;
        bool can_do_without = previous || round.is_optional;
        enum schema_presence presence = SCHEMA_ABSENT;
        answer->status = fetch_from(&round, can_do_without, text, &presence, &answer->error);
        if (presence == SCHEMA_DENIED && previous && previous->origin == round.source) {
            error_prefix(&answer->error, "'%s' now denies access to " KEY_FORMAT, label,
                         KEY_ARG(request->key));
            answer->status = STATUS_SETUP;
        }
        if (is_failure(answer->status) && can_do_without) {
            do_without(&round, previous, answer);
            if (previous) {
                *answer = *previous;
                answer->is_stale = true;
                text->len = 0;
                buf_add_view(text, previous->body);
                return;
            }
            answer->is_partial = true;
            answer->status = STATUS_OK;
        } else if (answer->status != STATUS_OK || presence == SCHEMA_FOUND) {
            answer->is_lasting = answer->found = true;
            answer->origin = round.source;
            return;
        }
        error_append(&absence, "%s '%s': %s", asked++ ? ";" : ":", label, answer->error.text);
    }
    if (!asked)
        error_append(&absence, ": none was named; give --iglu with a folder, a URL or 'central'");
    answer->error = absence;
    buf_release(text);
}

static enum status list_from(const struct round *round, bool can_do_without,
                             struct versions *versions, bool *listed, struct error *err)
{
    const struct schema_key *key = round->request->key;
    struct registry *registry = round->source->registry;
    struct retry retry = retry_for(round, can_do_without);
    enum status status;
    if (can_do_without && is_resting(round))
        return fail(err, STATUS_RETRY, "'%s' is down", registry->label);
    do {
        status = registry->ops->list(registry, key, versions, listed, err);
        if (status != STATUS_OK)
            error_prefix(err, "cannot get the versions of iglu:%s/%s from '%s'", key->vendor,
                         key->name, registry->label);
    } while (retry_again(&retry, status, err));
    return status;
}

static void add_listed(struct versions *versions, struct view listing)
{
    for (struct version version; listing.len; listing = view_after(listing, sizeof version)) {
        memcpy(&version, listing.data, sizeof version);
        versions_add(versions, version);
    }
}

/* The body is an array of versions. It is `found` if every registry could list. */
static void ask_for_listing(const void *context, const struct cached_answer *previous,
                            struct cached_answer *answer, struct buf *body)
{
    struct versions versions = {0};
    answer->is_lasting = answer->found = true;
    for (struct round round = {.request = context};
         answer->status == STATUS_OK && next_source(&round);) {
        bool can_do_without = previous || round.is_optional, listed = false;
        answer->status = list_from(&round, can_do_without, &versions, &listed, &answer->error);
        if (answer->status != STATUS_OK && can_do_without) {
            do_without(&round, previous, answer);
            answer->status = STATUS_OK;
            answer->is_stale = previous;
            listed = false;
        }
        answer->found &= listed;
    }
    /* A registry that has stopped listing may be denying access. */
    if (previous && (answer->is_stale || (previous->found && !answer->found))) {
        add_listed(&versions, previous->body);
        answer->found = previous->found;
        answer->is_stale = true;
    }
    buf_add(body, versions.items, versions.count * sizeof *versions.items);
    vec_release(&versions);
}

/* Whether the cached answer must be fetched again, because it came from a less demanding request: a
 * probe, or one that could skip a registry. */
static bool is_too_weak(const struct cached_answer *answer, const struct request *request)
{
    if (is_failure(answer->status))
        return false;
    /* Probing asks for versions before they are published. That must not fail their events. */
    if (!request->speculative && is_absence(answer) && (answer->speculative || answer->is_stale))
        return true;
    return answer->is_partial && !request->last_needed;
}

static void look_up_schema(struct request request, int64_t not_before, struct arena *arena,
                           struct cached_answer *answer)
{
    char *name = xasprintf(KEY_FORMAT, KEY_ARG(request.key));
    struct question question = {view_of(name), not_before, ask_for_schema, &request};
    do {
        cache_get(request.resolver->cache, &question, arena, answer);
        question.not_before = answer->time + 1;
    } while (is_too_weak(answer, &request));
    free(name);
}

enum status resolver_fetch(struct resolver *resolver, const struct schema_key *key,
                           struct arena *arena, struct view *text, struct error *err)
{
    struct cached_answer answer;
    look_up_schema((struct request){.resolver = resolver, .key = key}, 0, arena, &answer);
    bool found = answer.status == STATUS_OK && answer.found;
    *text = found ? answer.body : VIEW_NONE;
    if (!found)
        *err = answer.error;
    return answer.status;
}

struct registry *resolver_registry(const struct resolver *resolver, size_t index)
{
    return index < resolver->sources.count ? resolver->sources.items[index].registry : NULL;
}

struct registry *resolver_origin(struct resolver *resolver, const struct schema_key *key)
{
    struct cached_answer answer;
    look_up_schema((struct request){.resolver = resolver, .key = key}, 0, NULL, &answer);
    const struct source *origin = answer.origin;
    return origin ? origin->registry : NULL;
}

/* For the other versions of a schema. */
struct search {
    struct request request; /* For the version that the caller asked about. */
    int64_t seen_at;        /* When that was first found. */
};

/* Whether the numbering says that `version` was published: 1-2-3 implies 1-0-0, 1-1-0 and 1-2-0 to
 * 1-2-2. */
static bool is_implied(struct version version, struct version by)
{
    return version.model == by.model && version_compare(version, by) < 0 &&
           (version.revision == by.revision || !version.addition);
}

static enum status version_exists(void *context, struct version version, bool *exists,
                                  struct error *err)
{
    const struct search *search = context;
    struct request request = search->request;
    struct version goal = request.key->version;
    struct schema_key key = key_sibling(request.key, version);
    request.key = &key;
    if (is_implied(version, goal))
        request.last_needed = NULL;
    struct cached_answer answer;
    look_up_schema(request, 0, NULL, &answer);
    /* An earlier version shapes the goal's column, and may have been published along with it. */
    if (is_absence(&answer) && version_compare(version, goal) < 0)
        look_up_schema(request, search->seen_at, NULL, &answer);

    if (is_failure(answer.status)) {
        *err = answer.error;
        return answer.status;
    }
    *exists = !is_absence(&answer);
    return STATUS_OK;
}

static enum status find_versions(struct request request, struct arena *arena,
                                 struct versions *found, struct error *err)
{
    const struct schema_key *key = request.key;
    struct cached_answer answer;
    look_up_schema(request, 0, NULL, &answer);
    request.last_needed = answer.origin;
    struct search search = {request, answer.found_since};
    const char *name =
        arena_printf(arena, "%s/%s/%s/%d", key->vendor, key->name, key->format, key->version.model);
    if (!is_failure(answer.status))
        cache_get(request.resolver->cache,
                  &(struct question){view_of(name), 0, ask_for_listing, &request}, arena, &answer);
    if (answer.status != STATUS_OK) {
        *err = answer.error;
        return answer.status;
    }
    add_listed(found, answer.body);
    /* A listing that lacks the version in question is out of date. */
    if (answer.found && versions_have(found, key->version))
        return STATUS_OK;
    return probe_versions((struct prober){version_exists, &search}, key->version, found, err);
}

enum status resolver_versions(struct resolver *resolver, const struct schema_key *key,
                              struct arena *arena, const struct version **versions, size_t *count,
                              struct error *err)
{
    struct request request = {.resolver = resolver, .key = key, .speculative = true};
    struct versions found = {0};
    enum status status = find_versions(request, arena, &found, err);
    if (status == STATUS_OK && found.count > REGISTRY_MAX_VERSIONS) {
        status = fail(err, STATUS_SETUP, "the registries claim more than %d versions of iglu:%s/%s",
                      REGISTRY_MAX_VERSIONS, key->vendor, key->name);
        error_hint(err, "a registry must answer 404 for a schema that it does not have");
    }
    vec_reserve(&found, 1);
    *versions = arena_copy(arena, found.items, found.count * sizeof *found.items);
    *count = found.count;
    vec_release(&found);
    return status;
}

/* The key is one that every Snowplow pipeline uses. A registry that lacks it still passes. */
static void check_registry(struct registry *registry, struct checklist *list)
{
    struct schema_key key;
    struct buf text = BUF_INIT;
    struct error err = ERROR_INIT;
    enum schema_presence presence = SCHEMA_ABSENT;
    enum status status = STATUS_FATAL;
    if (key_parse(VIEW("iglu:com.snowplowanalytics.snowplow/web_page/jsonschema/1-0-0"), &key))
        status = registry->ops->fetch(registry, &key, &text, &presence, &err);
    buf_release(&text);
    if (status != STATUS_OK && !*err.hint)
        error_hint(&err, "check the registry's address, and that this machine can reach it");
    if (status == STATUS_OK && presence == SCHEMA_DENIED)
        checklist_add_untried(list,
                              "it denied a request for a schema that it may not have, as a bucket "
                              "does; if it is an Iglu Server, check its API key",
                              "read schemas from '%s'", registry->label);
    else
        checklist_add(list, status, &err, "read schemas from '%s'", registry->label);
}

void resolver_check(struct resolver *resolver, struct checklist *list)
{
    VEC_EACH (source, &resolver->sources)
        check_registry(source->registry, list);
    if (resolver->sources.count)
        return;
    struct error err = ERROR_INIT;
    error_set(&err, "no registry is named, so only events without any schema can be loaded");
    error_hint(&err, "give --iglu or --iglu-config");
    checklist_add(list, STATUS_USAGE, &err, "read schemas");
}
