#include "warehouse/iceberg/rest/rest.h"

#include "net/http.h"
#include "warehouse/iceberg/catalog.h"
#include "warehouse/iceberg/folded.h"
#include "warehouse/iceberg/metadata.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/rest/changes.h"
#include "warehouse/iceberg/rest/properties.h"
#include "warehouse/iceberg/rest/remedies.h"
#include "warehouse/iceberg/rest/vending.h"

struct rest_catalog {
    struct catalog catalog;
    struct arena arena;
    struct catalog_client *client;
    json_t *levels; /* Of the namespace. */
    const char *name;
    const char *tables_path, *table_path;
    struct vending vending; /* Its location is NULL until the store is opened. */
    bool is_pinned;         /* The table must stay at that location. */
    bool shuns_tidying;     /* The server has failed on a request with add_tidying's updates. */
};

static enum status take_metadata(const struct rest_catalog *rest, const json_t *answer,
                                 json_t **out, struct error *err)
{
    json_t *metadata = json_object_get(answer, "metadata");
    if (!json_is_object(metadata))
        return fail(err, STATUS_RETRY, "the catalog's answer holds no table metadata");
    if (json_object_size(json_object_get(answer, "read-restrictions")))
        return fail(err, STATUS_SETUP, "the catalog's 'read-restrictions' are not supported");
    enum status status = rest->is_pinned
                             ? location_check_unchanged(metadata, rest->vending.location, err)
                             : STATUS_OK;
    if (status == STATUS_OK)
        *out = json_incref(metadata);
    return status;
}

/* A gateway's 404 has no error of this shape, and says nothing about the table. */
static bool is_not_found(const struct catalog_answer *answer)
{
    return answer->code == 404 && json_is_object(json_object_get(answer->body, "error"));
}

/* The server has understood the request, and does not allow or support what it asks for. */
static bool is_rejection(long code)
{
    return code == 400 || code == 406 || code == 422;
}

static enum status rest_load(struct catalog *catalog, json_t **out, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    struct catalog_answer answer;
    *out = NULL;
    enum status status = catalog_call(
        rest->client, (struct catalog_call){.path = rest->table_path, .parse = folded_parse},
        &answer, err);
    if (status == STATUS_OK)
        status = take_metadata(rest, answer.body, out, err);
    else if (is_not_found(&answer))
        status = STATUS_OK;
    json_decref(answer.body);
    return status == STATUS_CONFLICT ? STATUS_RETRY : status;
}

/* Takes over `body`, and replaces `answer`. */
static enum status post(struct rest_catalog *rest, const char *path, json_t *body,
                        struct catalog_answer *answer, struct error *err)
{
    json_decref(answer->body);
    enum status status = catalog_call(
        rest->client, (struct catalog_call){.path = path, .body = body, .parse = folded_parse},
        answer, err);
    json_decref(body);
    return status;
}

/* Creates the namespace of the first `depth` levels, and its parents if the server misses them. */
static enum status create_namespace(struct rest_catalog *rest, size_t depth, struct error *err)
{
    json_t *levels = json_array();
    for (size_t i = 0; i < depth; i++)
        json_array_append(levels, json_array_get(rest->levels, i));
    json_t *request = json_pack("{s:o, s:{}}", "namespace", levels, "properties");
    struct catalog_answer answer = {0};
    enum status status = post(rest, "namespaces", json_incref(request), &answer, err);
    if (is_not_found(&answer) && depth > 1) {
        status = create_namespace(rest, depth - 1, err);
        if (status == STATUS_OK)
            status = post(rest, "namespaces", json_incref(request), &answer, err);
    }
    json_decref(answer.body);
    json_decref(request);
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

static enum status create(struct rest_catalog *rest, const json_t *first, json_t **stored,
                          struct error *err)
{
    struct catalog_answer answer = {0};
    json_t *request = creation_request(rest->name, first);
    enum status status = post(rest, rest->tables_path, json_incref(request), &answer, err);
    if (is_not_found(&answer)) {
        status = create_namespace(rest, json_array_size(rest->levels), err);
        if (status == STATUS_OK)
            status = post(rest, rest->tables_path, json_incref(request), &answer, err);
        else
            error_prefix(err, "cannot create its namespace");
    }
    if (status == STATUS_OK)
        status = take_metadata(rest, answer.body, stored, err);
    else if (is_rejection(answer.code))
        hint_for_rejected_table(request, err);
    /* A view may hold the name, and then trying again is of no use. */
    if (status == STATUS_CONFLICT) {
        struct error why = ERROR_INIT;
        json_t *winner;
        if (rest_load(&rest->catalog, &winner, &why) == STATUS_OK && !winner)
            status = STATUS_RETRY;
        json_decref(winner);
    }
    json_decref(answer.body);
    json_decref(request);
    return status;
}

/* A refusal is not taken at its word. A proxy, or a connection that broke, may have sent the
 * request twice, so that it lost to itself; and some servers answer 400 when a commit to another
 * branch has taken the sequence number. `status` and `err` are those of the refusal. */
static enum status verify_refusal(struct rest_catalog *rest, const json_t *base, const json_t *next,
                                  long code, enum status status, json_t **stored, struct error *err)
{
    struct error why = ERROR_INIT;
    json_t *newest;
    enum status loaded = rest_load(&rest->catalog, &newest, &why);
    if (loaded != STATUS_OK) {
        *err = why;
        return loaded;
    }
    const json_t *latest = member_item(next, "snapshots", "sequence-number",
                                       member_number(next, "last-sequence-number", 0));
    int64_t id = member_number(latest, "snapshot-id", SNAPSHOT_NONE);
    if (!metadata_snapshot(base, id) && metadata_knows_snapshot(newest, id)) {
        *stored = newest;
        return STATUS_OK;
    }
    bool has_changed = !json_equal(newest, base);
    json_decref(newest);
    if (code == 409) /* A conflict with nobody would be tried again at once, and without end. */
        return has_changed ? STATUS_CONFLICT : STATUS_RETRY;
    rest->catalog.has_refused = true;
    return code == 400 && has_changed ? STATUS_CONFLICT : status;
}

static enum status update(struct rest_catalog *rest, const json_t *base, const json_t *next,
                          json_t **stored, struct error *err)
{
    struct catalog_answer answer = {0};
    json_t *request = commit_request(base, next);
    bool tidies = !rest->shuns_tidying && add_tidying(request, base, next);
    enum status status = post(rest, rest->table_path, json_incref(request), &answer, err);
    if (status == STATUS_OK)
        status = take_metadata(rest, answer.body, stored, err);
    else if (answer.code >= 400 && status != STATUS_RETRY)
        status = verify_refusal(rest, base, next, answer.code, status, stored, err);
    if (rest->catalog.has_refused && is_rejection(answer.code))
        hint_for_rejected_commit(request, err);
    json_decref(request);

    bool may_not_know_it = answer.code == 400 || answer.code == 422 || answer.code == 500;
    if (tidies && may_not_know_it && status != STATUS_OK && status != STATUS_CONFLICT) {
        rest->shuns_tidying = true;
        status = rest->catalog.has_refused ? STATUS_CONFLICT : status;
    }
    json_decref(answer.body);
    return status;
}

static enum status rest_commit(struct catalog *catalog, const json_t *base, json_t *next,
                               struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    json_t *stored = NULL;
    catalog->has_refused = false;
    enum status status =
        base ? update(rest, base, next, &stored, err) : create(rest, next, &stored, err);
    if (status == STATUS_OK) {
        json_object_clear(next);
        json_object_update(next, stored);
    }
    json_decref(stored);
    return status;
}

static void rest_confirm(struct catalog *catalog)
{
    (void)catalog; /* The server leaves nothing undone. */
}

static enum status rest_open_store(struct catalog *catalog, const json_t *metadata,
                                   struct retry_policy retry, struct store **out, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    rest->vending = (struct vending){
        .client = rest->client,
        .path = arena_printf(&rest->arena, "%s?snapshots=refs", rest->table_path),
        .location = arena_string(&rest->arena, view_of(member_text(metadata, "location"))),
    };
    rest->is_pinned = true;
    return vending_open_store(&rest->vending, retry, out, err);
}

static void rest_allow_move(struct catalog *catalog)
{
    ((struct rest_catalog *)catalog)->is_pinned = false;
}

static void rest_close(struct catalog *catalog)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    catalog_client_free(rest->client);
    json_decref(rest->levels);
    arena_release(&rest->arena);
    free(rest);
}

static enum status parse_name(struct rest_catalog *rest, const char *where, struct error *err)
{
    bool is_valid = true;
    for (struct view left = view_of(where), part; is_valid && view_split(&left, '.', &part);) {
        is_valid = part.len && !memchr(part.data, '/', part.len) &&
                   !json_array_append_new(rest->levels, json_stringn(part.data, part.len));
        rest->name = arena_string(&rest->arena, part);
    }
    size_t count = json_array_size(rest->levels);
    if (is_valid && count > 1) {
        json_array_remove(rest->levels, count - 1);
        return STATUS_OK;
    }
    error_set(err, "a table in a catalog is named NAMESPACE.TABLE");
    error_hint(err, "give a name such as snowplow.events, or leave out the catalog");
    return STATUS_USAGE;
}

static void lay_paths(struct rest_catalog *rest)
{
    const char *separator =
        property_or(catalog_client_properties(rest->client), "namespace-separator", "%1F");
    struct buf path = BUF_INIT;
    json_t *level;
    size_t i;
    json_array_foreach (rest->levels, i, level) {
        buf_add_string(&path, i ? separator : "namespaces/");
        buf_add_url_escaped(&path, view_of(json_string_value(level)));
    }
    buf_add_string(&path, "/tables");
    rest->tables_path = arena_string(&rest->arena, buf_view(&path));
    buf_add_char(&path, '/');
    buf_add_url_escaped(&path, view_of(rest->name));
    rest->table_path = arena_string(&rest->arena, buf_view(&path));
    buf_release(&path);
}

static enum status rest_open(const struct table_options *options, struct catalog **out,
                             struct error *err)
{
    static const struct catalog_ops ops = {
        .load = rest_load,
        .commit = rest_commit,
        .confirm = rest_confirm,
        .open_store = rest_open_store,
        .allow_move = rest_allow_move,
        .close = rest_close,
    };
    struct rest_catalog *rest = xmalloc(sizeof *rest);
    *rest =
        (struct rest_catalog){.catalog = {&ops, .may_refuse_expiry = true}, .levels = json_array()};
    enum status status = parse_name(rest, options->where, err);
    if (status == STATUS_OK)
        status = catalog_client_new(&options->catalog, &rest->client, err);
    if (status == STATUS_OK)
        status = catalog_client_configure(rest->client, options->retry, err);
    if (status != STATUS_OK) {
        rest_close(&rest->catalog);
        return status;
    }
    lay_paths(rest);
    *out = &rest->catalog;
    return STATUS_OK;
}

static enum status rest_validate(const struct table_options *options, struct error *err)
{
    struct rest_catalog *rest = xmalloc(sizeof *rest);
    *rest = (struct rest_catalog){.levels = json_array()};
    enum status status = parse_name(rest, options->where, err);
    if (status == STATUS_OK)
        status = catalog_client_new(&options->catalog, &rest->client, err);
    rest_close(&rest->catalog);
    return status;
}

const struct catalog_driver rest_catalog_driver = {
    .type = "Rest",
    .needs_uri = true,
    .open = rest_open,
    .validate = rest_validate,
};
