#include "net/google/providers.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_members.h"
#include "net/google/jwt.h"

#include <ctype.h>

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define METADATA_HOST "metadata.google.internal"
#define SCOPE_ALL "https://www.googleapis.com/auth/cloud-platform"
#define OAUTH "urn:ietf:params:oauth:"

enum { MAX_ANSWER_BYTES = 1 << 20, LIFE_SECONDS = 3600, LONGEST_LIFE_SECONDS = 24 * 3600 };

struct request {
    struct http_client *http;
    const json_t *account;
    const char *scope;
    struct google_token *grant;
};

static const char *member_or(const json_t *object, const char *key, const char *otherwise)
{
    return *member_text(object, key) ? member_text(object, key) : otherwise;
}

/* Whether the token is safe to put into an HTTP header. */
static bool is_token(const char *text)
{
    size_t len = 0;
    while (isgraph((unsigned char)text[len]))
        len++;
    return len && !text[len];
}

/* In OAuth's form, or in that of the IAM Credentials API. */
static enum status read_token(const json_t *answer, struct google_token *out, struct error *err)
{
    const char *token = member_or(answer, "access_token", member_text(answer, "accessToken"));
    if (!is_token(token))
        return fail(err, STATUS_RETRY, "its answer has no access token");
    int64_t seconds = member_number(answer, "expires_in", LIFE_SECONDS), expiry;
    if (parse_timestamp(view_of(member_text(answer, "expireTime")), TIME_RFC3339, &expiry))
        seconds = (expiry - clock_now()) / MICROS_PER_SECOND;
    out->life_micros = MIN(MAX(seconds, 0), LONGEST_LIFE_SECONDS) * MICROS_PER_SECOND;
    out->token.len = 0;
    buf_add_string(&out->token, token);
    return STATUS_OK;
}

static enum status read_answer(const struct http_response *response, struct google_token *out,
                               struct error *err)
{
    json_t *answer = json_loadb(buf_view(&response->body).data, response->body.len, 0, NULL);
    const char *why = member_or(answer, "error_description", member_text(answer, "error"));
    why = member_or(json_object_get(answer, "error"), "message", why);
    enum status status =
        response->code == 200
            ? read_token(answer, out, err)
            : fail(err, http_code_is_transient(response->code) ? STATUS_RETRY : STATUS_SETUP,
                   "%.300s (HTTP %ld)", *why ? why : "it refused", response->code);
    json_decref(answer);
    return status;
}

/* A GET if `body` is VIEW_NONE. */
static enum status ask(const struct request *request, struct http_request http, struct view body,
                       struct error *err)
{
    struct http_response response = {0};
    http.timeout_micros = 20 * MICROS_PER_SECOND;
    http.max_bytes = MAX_ANSWER_BYTES;
    enum status status =
        http_send(request->http, body.data ? "POST" : "GET", &http, body, &response, err);
    if (status == STATUS_OK)
        status = read_answer(&response, request->grant, err);
    if (status != STATUS_OK) {
        struct buf url = BUF_INIT;
        buf_add_public_url(&url, http.url);
        error_prefix(err, "%s", buf_string(&url));
        buf_release(&url);
    }
    buf_release(&response.body);
    return status;
}

/* `pairs` has names and values in turn, up to a NULL. Empty values are left out. */
static enum status post_form(const struct request *request, const char *url,
                             const char *const *pairs, struct error *err)
{
    struct buf form = BUF_INIT;
    for (; *pairs; pairs += 2) {
        if (!*pairs[1])
            continue;
        buf_printf(&form, "%s%s=", form.len ? "&" : "", pairs[0]);
        buf_add_url_escaped(&form, view_of(pairs[1]));
    }
    enum status status = ask(request, (struct http_request){.url = url}, buf_view(&form), err);
    buf_release(&form);
    return status;
}

static enum status from_key(const struct request *request, struct error *err)
{
    const json_t *account = request->account;
    const char *url = member_or(account, "token_uri", TOKEN_URL);
    json_int_t now = clock_now() / MICROS_PER_SECOND;
    char *header = json_take_text(json_pack("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid",
                                            member_or(account, "private_key_id", NULL)));
    char *claims = json_take_text(
        json_pack("{ss ss ss sI sI}", "iss", member_text(account, "client_email"), "scope",
                  request->scope, "aud", url, "iat", now, "exp", now + LIFE_SECONDS));
    struct buf jwt = BUF_INIT;
    enum status status =
        jwt_sign(view_of(header), view_of(claims), member_text(account, "private_key"), &jwt, err);
    const char *form[] = {"grant_type", (OAUTH "grant-type:jwt-bearer"), "assertion",
                          buf_string(&jwt), NULL};
    if (status == STATUS_OK)
        status = post_form(request, url, form, err);
    buf_release(&jwt);
    free(claims);
    free(header);
    return status;
}

static enum status from_user(const struct request *request, struct error *err)
{
    const json_t *account = request->account;
    /* clang-format off */
    const char *form[] = {
        "grant_type", "refresh_token",
        "refresh_token", member_text(account, "refresh_token"),
        "client_id", member_text(account, "client_id"),
        "client_secret", member_text(account, "client_secret"),
        NULL,
    };
    /* clang-format on */
    return post_form(request, member_or(account, "token_uri", TOKEN_URL), form, err);
}

/* Read each time, since whoever issues it replaces it. */
static enum status read_subject_token(const json_t *source, struct buf *out, struct error *err)
{
    const char *path = member_text(source, "file");
    const json_t *format = json_object_get(source, "format");
    struct buf text = BUF_INIT;
    json_t *object = NULL;
    enum status status = file_read(path, MAX_ANSWER_BYTES, &text, NULL, err);
    if (!strcmp(member_text(format, "type"), "json")) {
        object = json_loads(buf_string(&text), 0, NULL);
        buf_add_string(out, member_text(object, member_text(format, "subject_token_field_name")));
    } else {
        buf_add_view(out, view_trim(buf_view(&text)));
    }
    if (status == STATUS_OK && !out->len)
        status = fail(err, STATUS_SETUP, "there is no token in '%s'", path);
    json_decref(object);
    buf_release(&text);
    return status;
}

static enum status from_federation(const struct request *request, struct error *err)
{
    const json_t *account = request->account;
    const char *payer = member_or(account, "workforce_pool_user_project", NULL);
    char *options = payer ? json_take_text(json_pack("{ss}", "userProject", payer)) : NULL;
    struct buf subject = BUF_INIT;
    enum status status =
        read_subject_token(json_object_get(account, "credential_source"), &subject, err);
    /* clang-format off */
    const char *form[] = {
        "grant_type", (OAUTH "grant-type:token-exchange"),
        "requested_token_type", (OAUTH "token-type:access_token"),
        "audience", member_text(account, "audience"),
        "scope", request->scope,
        "subject_token", buf_string(&subject),
        "subject_token_type", member_text(account, "subject_token_type"),
        "options", options ? options : "",
        NULL,
    };
    /* clang-format on */
    if (status == STATUS_OK)
        status = post_form(request, member_text(account, "token_url"), form, err);
    buf_release(&subject);
    free(options);
    return status;
}

static enum status from_source(const struct request *request, struct error *err)
{
    return google_token_fetch(request->http,
                              json_object_get(request->account, "source_credentials"),
                              request->scope, request->grant, err);
}

static enum status from_metadata(const struct request *request, struct error *err)
{
    const char *host = getenv("GCE_METADATA_HOST");
    char *url = xasprintf("http://%s/computeMetadata/v1/instance/service-accounts/default/token",
                          host && *host ? host : METADATA_HOST);
    const char *headers[] = {"Metadata-Flavor: Google", NULL};
    struct http_request http = {.url = url, .headers = headers, .without_proxy = true};
    enum status status = ask(request, http, VIEW_NONE, err);
    free(url);
    return status;
}

/* Exchanges the access token for a token of a service account. */
static enum status impersonate(const struct request *request, const char *url, struct error *err)
{
    char *body = json_take_text(json_pack("{s[s] sO*}", "scope", request->scope, "delegates",
                                          json_object_get(request->account, "delegates")));
    char *authorization = xasprintf("Authorization: Bearer %s", buf_string(&request->grant->token));
    const char *headers[] = {authorization, "Content-Type: application/json", NULL};
    enum status status =
        ask(request, (struct http_request){.url = url, .headers = headers}, view_of(body), err);
    free(authorization);
    free(body);
    return status;
}

static const struct flow {
    const char *type;
    enum status (*fetch)(const struct request *request, struct error *err);
    const char *needs[4];
} flows[] = {
    {"service_account", from_key, {"client_email", "private_key"}},
    {"authorized_user", from_user, {"refresh_token", "client_id", "client_secret"}},
    {"external_account", from_federation, {"audience", "subject_token_type", "token_url"}},
    {"impersonated_service_account", from_source, {"service_account_impersonation_url"}},
};

static const struct flow *flow_of(const json_t *account)
{
    for (size_t i = 0; i < ARRAY_LEN(flows); i++)
        if (!strcmp(flows[i].type, member_text(account, "type")))
            return &flows[i];
    return NULL;
}

enum status google_account_check(const json_t *account, struct error *err)
{
    const struct flow *flow = flow_of(account);
    if (!flow)
        return fail(err, STATUS_USAGE,
                    "'type' must be service_account, authorized_user, external_account or "
                    "impersonated_service_account");
    for (const char *const *key = flow->needs; *key; key++)
        if (!*member_text(account, *key))
            return fail(err, STATUS_USAGE, "'%s' is missing", *key);
    if (flow->fetch == from_federation &&
        !*member_text(json_object_get(account, "credential_source"), "file"))
        return fail(err, STATUS_USAGE, "only a 'credential_source' with a 'file' is supported");
    return flow->fetch == from_source
               ? google_account_check(json_object_get(account, "source_credentials"), err)
               : STATUS_OK;
}

enum status google_token_fetch(struct http_client *http, const json_t *account, const char *scope,
                               struct google_token *out, struct error *err)
{
    const char *impersonation = member_or(account, "service_account_impersonation_url", NULL);
    struct request request = {http, account, impersonation ? SCOPE_ALL : scope, out};
    enum status status = (account ? flow_of(account)->fetch : from_metadata)(&request, err);
    request.scope = scope;
    return status == STATUS_OK && impersonation ? impersonate(&request, impersonation, err)
                                                : status;
}
