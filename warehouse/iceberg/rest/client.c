#include "warehouse/iceberg/rest/client.h"

#include "base/calendar.h"
#include "base/json_members.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/rest/auth.h"
#include "warehouse/iceberg/rest/properties.h"

enum {
    MAX_CONNECTIONS = 4,
    MAX_ANSWER_BYTES = 1 << 30,
    USUAL_TIMEOUT_MILLIS = 60000,
    LONGEST_TIMEOUT_MILLIS = 3600000,
};

struct catalog_client {
    struct arena arena;
    struct http_client *http;
    struct auth *auth;
    json_t *properties;
    const char *base;  /* The URL, with no slash at the end. */
    const char *shown; /* The same, for messages. */
    const char *root;  /* What a call's path follows. */
};

static enum status judge(const struct catalog_answer *answer, struct error *err)
{
    long code = answer->code;
    if (code >= 200 && code < 300)
        return STATUS_OK;
    /* Gateways before a catalog put their message at the top. */
    const json_t *error = json_object_get(answer->body, "error");
    const char *message = property_or(error, "message", member_text(answer->body, "message"));
    error_set(err, "HTTP %ld%s%.600s", code, *message ? ": " : "", message);
    if (code_is_unauthenticated(code))
        error_hint(err, "check 'credential' or 'token', or 'rest.auth.type', in " OPTIONS_SETTING);
    else if (code == 403)
        error_hint(err, "let the loader's principal read and write the table, and create it if it "
                        "is new");
    return code == 409                    ? STATUS_CONFLICT
           : http_code_is_transient(code) ? STATUS_RETRY
                                          : STATUS_SETUP;
}

enum status catalog_call(struct catalog_client *client, struct catalog_call call,
                         struct catalog_answer *answer, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct http_response response = {0};
    char *body = call.body ? json_text(call.body) : NULL;
    int64_t millis = member_number(client->properties, "rest.client.socket-timeout-ms", 0);
    millis = millis > 0 ? MIN(millis, LONGEST_TIMEOUT_MILLIS) : USUAL_TIMEOUT_MILLIS;
    struct http_request request = {
        .url = arena_printf(&arena, "%s/%s", client->root, call.path),
        .headers = properties_headers(client->properties, body ? "application/json" : NULL,
                                      call.wants_credentials, &arena),
        .timeout_micros = millis * MICROS_PER_MILLI,
        .max_bytes = MAX_ANSWER_BYTES,
    };
    *answer = (struct catalog_answer){0};
    enum status status = auth_send(client->auth, body ? "POST" : "GET", &request,
                                   body ? view_of(body) : VIEW_NONE, &response, err);
    if (status == STATUS_OK) {
        answer->code = response.code;
        answer->body = call.parse ? call.parse(buf_view(&response.body))
                                  : json_loadb(response.body.data, response.body.len, 0, NULL);
        status = judge(answer, err);
    }
    if (status != STATUS_OK)
        error_prefix(err, "the catalog at '%s'", client->shown);
    free(body);
    buf_release(&response.body);
    arena_release(&arena);
    return status;
}

static const char *without_outer_slashes(struct arena *arena, const char *text)
{
    return arena_string(arena, without_end_slashes(text + strspn(text, "/")));
}

static enum status aim(struct catalog_client *client, const char *uri, const char *prefix,
                       struct error *err)
{
    struct arena *arena = &client->arena;
    struct buf shown = BUF_INIT;
    client->base = without_outer_slashes(arena, uri);
    prefix = without_outer_slashes(arena, prefix); /* Servers send it escaped already. */
    client->root = arena_printf(arena, "%s/v1%s%s", client->base, *prefix ? "/" : "", prefix);
    buf_add_public_url(&shown, client->base);
    client->shown = arena_string(arena, buf_view(&shown));
    buf_release(&shown);
    if (is_http_url(uri) && !strpbrk(uri, "?#"))
        return STATUS_OK;
    error_set(err, "the catalog '%s' is not an http or https URL without a query", client->shown);
    error_hint(err, "give the part of its URL that comes before /v1/config");
    return STATUS_USAGE;
}

static enum status take_options(struct catalog_client *client,
                                const struct catalog_options *options, struct error *err)
{
    if (options->name)
        json_object_set_new(client->properties, "warehouse", json_string(options->name));
    for (size_t i = 0; i < options->properties.count; i++) {
        struct pair given = options->properties.items[i];
        bool is_header = view_starts(view_of(given.key), VIEW("header."));
        if ((is_header && !is_one_line(given.value)) ||
            json_object_set_new(client->properties, given.key, json_string(given.value)))
            return fail(err, STATUS_USAGE, "the catalog's option '%s' is not one line of UTF-8",
                        given.key);
    }
    properties_warn_of_unknown(client->properties);
    return STATUS_OK;
}

static enum status fetch_config(struct catalog_client *client, json_t **out, struct error *err)
{
    const char *warehouse = member_text(client->properties, "warehouse");
    struct buf path = BUF_INIT;
    struct catalog_answer answer;
    buf_add_string(&path, *warehouse ? "config?warehouse=" : "config");
    buf_add_url_escaped(&path, view_of(warehouse));
    enum status status =
        catalog_call(client, (struct catalog_call){.path = buf_string(&path)}, &answer, err);
    if (status == STATUS_OK && !json_is_object(answer.body))
        status = fail(err, STATUS_SETUP, "'%s' does not answer as a catalog does", client->shown);
    if (status == STATUS_SETUP && !*err->hint)
        error_hint(err, "give the part of the catalog's URL that comes before /v1/config, and its "
                        "warehouse as 'output.good.catalog.name'");
    json_decref(*out);
    *out = answer.body;
    buf_release(&path);
    return status;
}

enum status catalog_client_configure(struct catalog_client *client, struct retry_policy policy,
                                     struct error *err)
{
    struct retry retry = {.policy = policy};
    json_t *config = NULL;
    enum status status;
    do
        status = fetch_config(client, &config, err);
    while (retry_again(&retry, status, err));
    if (status == STATUS_OK) {
        json_t *merged = json_object();
        json_object_update(merged, json_object_get(config, "defaults"));
        json_object_update(merged, client->properties);
        json_object_update(merged, json_object_get(config, "overrides"));
        json_decref(client->properties);
        client->properties = merged;
        status = aim(client, property_or(json_object_get(config, "overrides"), "uri", client->base),
                     member_text(merged, "prefix"), err);
    }
    json_decref(config);
    return status;
}

enum status catalog_client_new(const struct catalog_options *options, struct catalog_client **out,
                               struct error *err)
{
    struct catalog_client *client = xmalloc(sizeof *client);
    *client = (struct catalog_client){
        .http = http_client_new(MAX_CONNECTIONS),
        .properties = json_object(),
    };
    enum status status = take_options(client, options, err);
    if (status == STATUS_OK)
        status = aim(client, options->uri, "", err);
    /* From the user's options alone: no server says where a secret is sent to get a token. */
    if (status == STATUS_OK)
        status = auth_open(client->http, client->base, client->properties, &client->auth, err);
    if (status == STATUS_OK)
        *out = client;
    else
        catalog_client_free(client);
    return status;
}

void catalog_client_free(struct catalog_client *client)
{
    if (!client)
        return;
    auth_free(client->auth);
    http_client_free(client->http);
    json_decref(client->properties);
    arena_release(&client->arena);
    free(client);
}

json_t *catalog_client_properties(const struct catalog_client *client)
{
    return client->properties;
}
