/* A registry over HTTP: static files, or an Iglu Server, which can also list a model's versions. */
#include "base/calendar.h"
#include "base/json_doc.h"
#include "iglu/registry.h"
#include "net/http.h"

#define TIMEOUT (10 * MICROS_PER_SECOND)

struct server {
    struct registry registry;
    struct http_client *client;
    char *url;
    char *apikey_header; /* Or NULL. */
};

static bool means_absent(long code)
{
    return code == 403 || code == 404 || code == 410;
}

static enum status fail_for_http_code(long code, struct error *err)
{
    error_set(err, "it answered HTTP %ld", code);
    if (code == 401)
        error_hint(err, "give the registry's key as 'connection.http.apikey' in --iglu-config");
    return http_code_is_transient(code) ? STATUS_RETRY : STATUS_SETUP;
}

/* `last` is the last step of the path: a version, or a model. Releases `last`. */
static enum status get(struct server *server, const struct schema_key *key, struct buf *last,
                       struct http_response *response, struct error *err)
{
    const char *query = strchrnul(server->url, '?');
    struct view base = view_between(server->url, query);
    while (base.data[base.len - 1] == '/')
        base.len--;
    char *url = xasprintf("%.*s/schemas/%s/%s/%s/%s%s", VIEW_ARG(base), key->vendor, key->name,
                          key->format, buf_string(last), query);
    struct http_request request = {
        .url = url,
        .headers = (const char *[]){"Accept: application/json, */*", server->apikey_header, NULL},
        .timeout_micros = TIMEOUT,
        .max_bytes = DOC_MAX_BYTES,
    };
    enum status status = http_get(server->client, &request, response, err);
    free(url);
    buf_release(last);
    return status;
}

static enum status judge_schema(const struct http_response *response, struct error *err)
{
    if (means_absent(response->code))
        return fail(err, STATUS_OK, "HTTP %ld", response->code);
    if (response->code != 200)
        return fail_for_http_code(response->code, err);
    if (response->too_large)
        return fail(err, STATUS_BAD_EVENT, "the schema is larger than 5 MB");
    /* An HTML page, as from a proxy or a login form, must not fail events as if their schema were
     * broken. */
    if (view_starts(view_trim(buf_view(&response->body)), VIEW("<")))
        return fail(err, STATUS_RETRY, "it answered with a web page, not with JSON");
    return STATUS_OK;
}

static enum status server_fetch(struct registry *registry, const struct schema_key *key,
                                struct buf *text, enum schema_presence *presence, struct error *err)
{
    struct http_response response = {0};
    struct buf version = BUF_INIT;
    buf_printf(&version, VERSION_FORMAT, VERSION_ARG(key->version));
    enum status status = get((struct server *)registry, key, &version, &response, err);
    if (status == STATUS_OK)
        status = judge_schema(&response, err);
    *presence = response.code == 200   ? SCHEMA_FOUND
                : response.code == 403 ? SCHEMA_DENIED
                                       : SCHEMA_ABSENT;
    buf_release(text);
    *text = response.body;
    return status;
}

/* Returns whether `body` is an array that names a version of `key`'s model. */
static bool read_listing(struct view body, const struct schema_key *key, struct versions *versions)
{
    struct arena arena = ARENA_INIT;
    struct error ignored;
    struct doc doc;
    struct schema_key item;
    bool listed = false;
    if (doc_parse(&arena, body, &doc, &ignored) == STATUS_OK && doc.root->kind == NODE_ARRAY)
        NODE_EACH (uri, doc.root)
            if (versions->count <= REGISTRY_MAX_VERSIONS && key_parse(uri->text, &item) &&
                keys_are_siblings(&item, key) && item.version.model == key->version.model) {
                versions_add(versions, item.version);
                listed = true;
            }
    arena_release(&arena);
    return listed;
}

static enum status list_model(struct server *server, const struct schema_key *key,
                              struct versions *versions, bool *listed, struct error *err)
{
    struct http_response response = {0};
    struct buf model = BUF_INIT;
    buf_printf(&model, "%d", key->version.model);
    enum status status = get(server, key, &model, &response, err);
    if (status == STATUS_OK && http_code_is_transient(response.code))
        status = fail_for_http_code(response.code, err);
    *listed = status == STATUS_OK && response.code == 200 &&
              read_listing(buf_view(&response.body), key, versions);
    buf_release(&response.body);
    return status;
}

static enum status server_list(struct registry *registry, const struct schema_key *key,
                               struct versions *versions, bool *listed, struct error *err)
{
    struct schema_key later = *key;
    enum status status = list_model((struct server *)registry, key, versions, listed, err);
    for (bool more = *listed; more;) {
        later.version.model++;
        status = list_model((struct server *)registry, &later, versions, &more, err);
    }
    return status;
}

static void server_close(struct registry *registry)
{
    struct server *server = (struct server *)registry;
    http_client_free(server->client);
    free(server->apikey_header);
    free(server->url);
    free(registry->label);
    free(server);
}

static bool fits_header(struct view value)
{
    for (size_t i = 0; i < value.len; i++)
        if ((unsigned char)value.data[i] < ' ')
            return false;
    return true;
}

enum status http_registry_open(const char *url, struct view apikey, int connections,
                               struct registry **out, struct error *err)
{
    static const struct registry_ops ops = {
        .fetch = server_fetch, .list = server_list, .close = server_close};
    struct buf label = BUF_INIT;
    buf_add_public_url(&label, url);
    apikey = view_trim(apikey);

    const char *problem = !is_http_url(url)      ? "is not a valid http:// or https:// URL"
                          : !fits_header(apikey) ? "has a control character in its apikey"
                                                 : NULL;
    if (problem) {
        error_set(err, "the registry '%s' %s", buf_string(&label), problem);
        buf_release(&label);
        return STATUS_USAGE;
    }
    struct server *server = xmalloc(sizeof *server);
    *server = (struct server){
        .registry = {&ops, .label = buf_detach(&label)},
        .client = http_client_new(connections),
        .url = xstrdup(url),
        .apikey_header = apikey.len ? xasprintf("apikey: %.*s", VIEW_ARG(apikey)) : NULL,
    };
    *out = &server->registry;
    return STATUS_OK;
}
