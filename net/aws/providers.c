#include "net/aws/providers.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "net/aws/sigv4.h"
#include "net/http.h"
#include "net/xml.h"

#include <stdio.h>
#include <strings.h>

#define CONTAINER_URL "http://169.254.170.2"
#define INSTANCE_URL "http://169.254.169.254"
#define STS_TIMEOUT (20 * MICROS_PER_SECOND)
#define NEARBY_TIMEOUT (2 * MICROS_PER_SECOND)

enum { MAX_ANSWER_BYTES = 1 << 20 };

/* A few requests to one server. */
struct talk {
    struct arena arena;
    struct http_client *http;
    struct http_response response;
};

static struct talk talk_begin(void)
{
    return (struct talk){.http = http_client_new(1)};
}

static enum status talk_end(struct talk *talk, enum status status)
{
    buf_release(&talk->response.body);
    http_client_free(talk->http);
    arena_release(&talk->arena);
    return status;
}

static enum status ask(struct talk *talk, const char *method, struct http_request request,
                       struct view body, struct error *err)
{
    request.max_bytes = MAX_ANSWER_BYTES;
    enum status status = http_send(talk->http, method, &request, body, &talk->response, err);
    long code = talk->response.code;
    if (status != STATUS_OK || code == 200)
        return status;
    const char *why = xml_explain(xml_parse(&talk->arena, buf_view(&talk->response.body)), err);
    error_append(err, " (HTTP %ld)", code);
    bool may_pass = http_code_is_transient(code) || !strcmp(why, "Throttling") ||
                    !strcmp(why, "IDPCommunicationError");
    return may_pass ? STATUS_RETRY : STATUS_SETUP;
}

/* Sends a request to a metadata server, which is on this host or link-local. */
static enum status ask_nearby(struct talk *talk, const char *method, const char *url,
                              const char *header, struct error *err)
{
    struct http_request request = {.url = url,
                                   .headers = (const char *[]){header, NULL},
                                   .timeout_micros = NEARBY_TIMEOUT,
                                   .without_proxy = true};
    return ask(talk, method, request, strcmp(method, "PUT") ? VIEW_NONE : VIEW(""), err);
}

static enum status take_keys(const struct node *keys, struct access *out, struct error *err)
{
    buf_add_view(&out->key_id, node_get_string(keys, "AccessKeyId"));
    buf_add_view(&out->secret, node_get_string(keys, "SecretAccessKey"));
    buf_add_view(&out->token,
                 node_get_string(keys, node_get(keys, "Token") ? "Token" : "SessionToken"));
    struct view expiry = node_get_string(keys, "Expiration");
    if (!out->key_id.len || !out->secret.len)
        return fail(err, STATUS_SETUP, "its answer has no access key");
    if (expiry.len && !parse_timestamp(expiry, TIME_ENRICHED, &out->expires_at))
        return fail(err, STATUS_SETUP, "the 'Expiration' in its answer is not a valid time");
    return STATUS_OK;
}

static enum status take_json(const struct buf *text, struct access *out, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct doc doc;
    bool is_json = doc_parse(&arena, buf_view(text), &doc, err) == STATUS_OK;
    enum status status = take_keys(is_json ? doc.root : NULL, out, err);
    arena_release(&arena);
    return status;
}

/* The file is read for each request, since the platform replaces the token from time to time. */
static enum status read_token(struct arena *arena, const char *path, const char **out,
                              struct error *err)
{
    struct buf text = BUF_INIT;
    enum status status = file_read(path, MAX_ANSWER_BYTES, &text, NULL, err);
    *out = arena_string(arena, view_trim(buf_view(&text)));
    buf_release(&text);
    return status;
}

static void add_field(struct buf *form, const char *name, const char *value)
{
    if (value) {
        buf_printf(form, "&%s=", name);
        buf_add_url_escaped(form, view_of(value));
    }
}

static enum status ask_sts(struct talk *talk, const struct profile *profile,
                           const struct access *signer, struct view form, struct error *err)
{
    const char *region = profile_region(profile),
               *url = profile_endpoint(profile, "AWS_ENDPOINT_URL_STS");
    region = region ? region : "us-east-1";
    url = url ? url
              : arena_printf(&talk->arena, "https://%s/", aws_host(&talk->arena, "sts", region));
    if (!is_aws_region(view_of(region)) || !is_http_url(url))
        return fail(err, STATUS_USAGE, "the region or the endpoint for STS is malformed");
    const char *headers[] = {"content-type: application/x-www-form-urlencoded", NULL};
    struct aws_request signing = {"sts", region, "POST", url, headers, form, clock_now()};
    struct http_request request = {.url = url,
                                   .headers =
                                       signer ? aws_sign(&talk->arena, &signing, signer) : headers,
                                   .timeout_micros = STS_TIMEOUT};
    return ask(talk, "POST", request, form, err);
}

enum status aws_assume_role(const struct profile *profile, const struct aws_role *role,
                            struct access *out, struct error *err)
{
    struct talk talk = talk_begin();
    struct arena *arena = &talk.arena;
    const char *action = role->source ? "AssumeRole" : "AssumeRoleWithWebIdentity", *token = NULL;
    enum status status =
        role->source ? STATUS_OK : read_token(arena, role->token_file, &token, err);

    struct buf form = BUF_INIT;
    buf_printf(&form, "Action=%s&Version=2011-06-15", action);
    add_field(&form, "RoleArn", role->arn);
    add_field(&form, "RoleSessionName", role->session_name ? role->session_name : "firn");
    add_field(&form, "ExternalId", role->external_id);
    add_field(&form, "DurationSeconds", role->duration_seconds);
    add_field(&form, "WebIdentityToken", token);
    if (status == STATUS_OK)
        status = ask_sts(&talk, profile, role->source, buf_view(&form), err);
    buf_release(&form);
    if (status == STATUS_OK) {
        const struct node *node = xml_parse(arena, buf_view(&talk.response.body));
        node = node_get(node, arena_printf(arena, "%sResponse", action));
        node = node_get(node, arena_printf(arena, "%sResult", action));
        status = take_keys(node_get(node, "Credentials"), out, err);
    }
    if (status != STATUS_OK)
        error_prefix(err, "cannot assume the role '%s'", role->arn);
    return talk_end(&talk, status);
}

enum status aws_ask_process(const char *command, struct access *out, struct error *err)
{
    /* The command must not read Firn's standard input, which may hold events. */
    char *script = xasprintf("exec </dev/null\n%s", command);
    FILE *output = popen(script, "re");
    free(script);
    if (!output)
        return fail_errno(err, "cannot start its 'credential_process'");
    struct buf text = BUF_INIT;
    text.len = fread(buf_reserve(&text, MAX_ANSWER_BYTES), 1, MAX_ANSWER_BYTES, output);
    enum status status = pclose(output) == 0
                             ? take_json(&text, out, err)
                             : fail(err, STATUS_SETUP, "its 'credential_process' failed");
    buf_release(&text);
    return status;
}

bool aws_is_in_container(void)
{
    return environment_get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
           environment_get("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

/* Without TLS, a token and keys may travel only within the host. */
static bool is_safe_for_keys(const char *url)
{
    static const char *const hosts[] = {"127.0.0.1",     "localhost",      "[::1]",
                                        "169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"};
    for (size_t i = 0; i < ARRAY_LEN(hosts); i++) {
        struct view rest = view_of(url);
        if (view_skip(&rest, VIEW("http://")) && view_skip(&rest, view_of(hosts[i])) &&
            strchr(":/", rest.data[0]) && !strchr(rest.data, '@'))
            return true;
    }
    return view_starts(view_of(url), VIEW("https://"));
}

enum status aws_ask_container(struct access *out, struct error *err)
{
    struct talk talk = talk_begin();
    const char *path = environment_get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *url = path ? arena_printf(&talk.arena, CONTAINER_URL "%s", path)
                           : environment_get("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    const char *token = environment_get("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = environment_get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    enum status status = token_file ? read_token(&talk.arena, token_file, &token, err) : STATUS_OK;
    if (status == STATUS_OK && !(url && is_safe_for_keys(url)))
        status = fail(err, STATUS_USAGE,
                      "AWS_CONTAINER_CREDENTIALS_FULL_URI must be an https URL, "
                      "or name loopback or the agent of ECS or EKS");
    if (status == STATUS_OK && token && strpbrk(token, "\r\n"))
        status = fail(err, STATUS_USAGE, "the authorization token has a line break");
    if (status == STATUS_OK)
        status =
            ask_nearby(&talk, "GET", url,
                       token ? arena_printf(&talk.arena, "authorization: %s", token) : NULL, err);
    if (status == STATUS_OK)
        status = take_json(&talk.response.body, out, err);
    if (status != STATUS_OK)
        error_prefix(err, "the container's endpoint");
    return talk_end(&talk, status);
}

static const char *first_line(struct talk *talk)
{
    const char *text = buf_string(&talk->response.body);
    return arena_string(&talk->arena, (struct view){text, strcspn(text, "\r\n")});
}

enum status aws_ask_instance(struct access *out, struct error *err)
{
    const char *disabled = environment_get("AWS_EC2_METADATA_DISABLED");
    if (disabled && !strcasecmp(disabled, "true"))
        return fail(err, STATUS_SETUP, "AWS_EC2_METADATA_DISABLED rules out the instance's role");

    struct talk talk = talk_begin();
    struct arena *arena = &talk.arena;
    const char *named = environment_get("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    const char *base = named ? named : INSTANCE_URL, *header = NULL;
    base = arena_printf(arena, "%s%slatest", base, base[strlen(base) - 1] == '/' ? "" : "/");
    /* An old service, or one that is too many hops away, gives no IMDSv2 token. It may then answer
     * requests without one. */
    if (ask_nearby(&talk, "PUT", arena_printf(arena, "%s/api/token", base),
                   "x-aws-ec2-metadata-token-ttl-seconds: 60", err) == STATUS_OK)
        header = arena_printf(arena, "x-aws-ec2-metadata-token: %s", first_line(&talk));

    const char *roles = arena_printf(arena, "%s/meta-data/iam/security-credentials/", base);
    enum status status = ask_nearby(&talk, "GET", roles, header, err);
    if (status == STATUS_OK)
        status = ask_nearby(&talk, "GET", arena_printf(arena, "%s%s", roles, first_line(&talk)),
                            header, err);
    if (status == STATUS_OK)
        status = take_json(&talk.response.body, out, err);
    if (status != STATUS_OK)
        error_prefix(err, "the instance's metadata service");
    /* No answer most likely means that this is not an EC2 instance. */
    return talk_end(&talk, status == STATUS_RETRY && !header ? STATUS_SETUP : status);
}
