#include "loader/sources/kafka/tokens.h"

#include "base/base64.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/json_members.h"
#include "base/version.h"
#include "net/aws/credentials.h"
#include "net/aws/providers.h"
#include "net/aws/sigv4.h"
#include "net/azure/credentials.h"
#include "net/google/credentials.h"
#include "net/http.h"
#include "net/oauth.h"

#include <ctype.h>

#define GOOGLE_PRINCIPAL "GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"

enum { MSK_TOKEN_SECONDS = 900 };

struct token_maker {
    struct arena arena;
    enum token_method method;
    struct token_extensions extensions;
    const char *scope;               /* For OIDC, where it may be NULL, and for Azure. */
    const char *url, *authorization; /* For OIDC. */
    const char *region;              /* For AWS. */
    struct aws_role role;            /* For AWS. Its ARN is NULL if no role is to be assumed. */
    struct credentials *google;
};

/* A copy without white space at either end, or NULL if the property is absent or empty. */
static const char *property(struct token_maker *maker, struct pairs properties, const char *name)
{
    const char *value = pairs_get(properties, name);
    struct view text = view_trim(view_of(value ? value : ""));
    return text.len ? arena_string(&maker->arena, text) : NULL;
}

static enum status prepare_oidc(struct token_maker *maker, struct view host,
                                struct pairs properties, struct error *err)
{
    (void)host;
    const char *id = property(maker, properties, OAUTH_CLIENT_ID);
    const char *secret = property(maker, properties, OAUTH_CLIENT_SECRET);
    maker->url = property(maker, properties, OAUTH_URL);
    if (!maker->url || !is_http_url(maker->url))
        return fail(err, STATUS_USAGE, "OIDC needs an http or https URL in '" OAUTH_URL "'");
    if (!id || !secret) {
        error_set(err, "OIDC needs the client's %s", id ? "secret" : "id");
        error_hint(err, "set '" OAUTH_CLIENT_ID "' and '" OAUTH_CLIENT_SECRET "', or give clientId "
                        "and clientSecret in 'sasl.jaas.config'");
        return STATUS_USAGE;
    }
    /* Like Kafka's Java client and librdkafka, this percent-encodes neither id nor secret. */
    struct buf header = BUF_INIT;
    buf_add_string(&header, "Authorization: Basic ");
    buf_add_base64(&header, view_of(arena_printf(&maker->arena, "%s:%s", id, secret)));
    maker->authorization = arena_string(&maker->arena, buf_view(&header));
    buf_release(&header);
    return STATUS_OK;
}

static enum status make_oidc(struct token_maker *maker, struct access *out, struct error *err)
{
    const char *headers[] = {maker->authorization, "Accept: application/json", NULL};
    const struct oauth_field form[] = {
        {"grant_type", "client_credentials"}, {"scope", maker->scope}, {0}};
    enum status status =
        oauth_get_token(&(struct oauth_request){maker->url, headers, .form = form}, out, err);
    if (status != STATUS_OK)
        error_hint(err, "check '" OAUTH_URL "', and the client's id, secret and scope");
    return status;
}

static enum status prepare_azure(struct token_maker *maker, struct view host,
                                 struct pairs properties, struct error *err)
{
    (void)properties;
    if (!maker->scope)
        maker->scope = arena_printf(&maker->arena, "https://%.*s/.default", VIEW_ARG(host));
    return azure_check_login(err);
}

static enum status make_azure(struct token_maker *maker, struct access *out, struct error *err)
{
    return azure_find_access((void *)maker->scope, out, err);
}

/* MSK names its brokers as in b-1.NAME.ID.c2.kafka.REGION.amazonaws.com. */
static struct view region_of_host(struct view host)
{
    struct view region = VIEW_NONE;
    for (struct view label, previous = VIEW(""); view_split(&host, '.', &label); previous = label)
        if ((view_is(previous, "kafka") || view_is(previous, "kafka-serverless")) &&
            (view_starts(host, VIEW("amazonaws.com")) || view_is(host, "api.aws")))
            region = label;
    return region;
}

static enum status prepare_aws(struct token_maker *maker, struct view host, struct pairs properties,
                               struct error *err)
{
    struct view region = region_of_host(host);
    maker->region = region.len ? arena_string(&maker->arena, region) : aws_region(&maker->arena);
    maker->role = (struct aws_role){
        .arn = property(maker, properties, OAUTH_ROLE),
        .session_name = property(maker, properties, OAUTH_ROLE_SESSION),
        .external_id = property(maker, properties, OAUTH_ROLE_EXTERNAL_ID),
    };
    if (maker->region && is_aws_region(view_of(maker->region)))
        return STATUS_OK;
    error_set(err, "MSK's tokens need a region, and the first broker's name has none");
    error_hint(err, "set AWS_REGION to the cluster's region");
    return STATUS_USAGE;
}

static enum status find_aws_key(const struct token_maker *maker, struct arena *arena,
                                struct access *out, struct error *err)
{
    if (!maker->role.arn)
        return aws_find_access(NULL, out, err);
    struct access own = {0};
    struct profile profile;
    struct aws_role role = maker->role;
    role.source = &own;
    enum status status = aws_find_access(NULL, &own, err);
    if (status == STATUS_OK)
        status = profile_read(arena, NULL, &profile, err);
    if (status == STATUS_OK)
        status = aws_assume_role(&profile, &role, out, err);
    access_release(&own);
    return status;
}

/* The token is a presigned URL. Nobody requests it: the broker only checks its signature. */
static enum status make_aws(struct token_maker *maker, struct access *out, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct access key = {0};
    enum status status = find_aws_key(maker, &arena, &key, err);
    if (status == STATUS_OK) {
        struct aws_request connect = {
            .service = "kafka-cluster",
            .region = maker->region,
            .method = "GET",
            .url = arena_printf(&arena, "https://kafka.%s.amazonaws.com/?Action=%s", maker->region,
                                "kafka-cluster%3AConnect"),
            .body = VIEW(""),
            .time = clock_now(),
        };
        const char *url = arena_printf(&arena, "%s&User-Agent=firn%%2F" FIRN_VERSION,
                                       aws_presign(&arena, &connect, &key, MSK_TOKEN_SECONDS));
        buf_add_base64url(&out->token, view_of(url));
        out->expires_at = MIN(connect.time + MSK_TOKEN_SECONDS * MICROS_PER_SECOND,
                              key.expires_at ? key.expires_at : INT64_MAX);
    }
    access_release(&key);
    arena_release(&arena);
    return status;
}

static enum status prepare_google(struct token_maker *maker, struct view host,
                                  struct pairs properties, struct error *err)
{
    (void)host, (void)properties;
    return credentials_open(NULL, GOOGLE_CLOUD_SCOPE, &maker->google, err);
}

static enum status find_google_principal(struct token_maker *maker, struct buf *out,
                                         struct error *err)
{
    const char *named = environment_get(GOOGLE_PRINCIPAL);
    if (named) {
        buf_add_view(out, view_trim(view_of(named)));
        return STATUS_OK;
    }
    enum status status = credentials_email(maker->google, out, err);
    if (status != STATUS_OK)
        error_hint(err, "set " GOOGLE_PRINCIPAL " to the email address of the account");
    return status;
}

/* The token has the three parts of a JWT, with an access token in the place of the signature. */
static enum status make_google(struct token_maker *maker, struct access *out, struct error *err)
{
    struct access grant = {0};
    struct buf principal = BUF_INIT;
    enum status status = credentials_fetch(maker->google, &grant, err);
    if (status == STATUS_OK)
        status = find_google_principal(maker, &principal, err);
    json_t *claims =
        json_pack("{sI sI ss ss}", "exp", (json_int_t)(grant.expires_at / MICROS_PER_SECOND), "iat",
                  (json_int_t)(clock_now() / MICROS_PER_SECOND), "scope", "kafka", "sub",
                  buf_string(&principal));
    if (status == STATUS_OK && !claims)
        status = fail(err, STATUS_SETUP, "the email address of the Google account is not UTF-8");
    if (status == STATUS_OK) {
        char *text = json_text(claims);
        buf_add_base64url(&out->token, VIEW("{\"typ\":\"JWT\",\"alg\":\"GOOG_OAUTH2_TOKEN\"}"));
        buf_add_char(&out->token, '.');
        buf_add_base64url(&out->token, view_of(text));
        buf_add_char(&out->token, '.');
        buf_add_base64url(&out->token, buf_view(&grant.token));
        out->expires_at = grant.expires_at;
        free(text);
    }
    json_decref(claims);
    buf_release(&principal);
    access_release(&grant);
    return status;
}

static const struct {
    enum status (*prepare)(struct token_maker *maker, struct view host, struct pairs properties,
                           struct error *err);
    enum status (*make)(struct token_maker *maker, struct access *out, struct error *err);
} methods[] = {
    [TOKENS_OIDC] = {prepare_oidc, make_oidc},
    [TOKENS_AZURE] = {prepare_azure, make_azure},
    [TOKENS_AWS] = {prepare_aws, make_aws},
    [TOKENS_GOOGLE] = {prepare_google, make_google},
};

/* RFC 7628 allows only letters in a name, and keeps "auth" for the token. */
static bool is_extension(struct view name, struct view value)
{
    bool is_valid = name.len && value.data && !view_is(name, "auth");
    for (size_t i = 0; i < name.len; i++)
        is_valid &= isalpha((unsigned char)name.data[i]) != 0;
    for (size_t i = 0; i < value.len; i++)
        is_valid &= isprint((unsigned char)value.data[i]) != 0;
    return is_valid;
}

static enum status read_extensions(struct token_maker *maker, const char *list, struct error *err)
{
    for (struct view rest = list ? view_of(list) : VIEW_NONE, value, name;
         view_split(&rest, ',', &value) && view_split(&value, '=', &name);) {
        if (!is_extension(view_trim(name), view_trim(value)))
            return fail(err, STATUS_USAGE,
                        "each of '" OAUTH_EXTENSIONS "' must be NAME=VALUE, with only letters in "
                        "the name, as in logicalCluster=lkc-1,identityPoolId=pool-1");
        vec_push(&maker->extensions, arena_string(&maker->arena, view_trim(name)));
        vec_push(&maker->extensions, arena_string(&maker->arena, view_trim(value)));
    }
    return STATUS_OK;
}

enum status token_maker_open(const struct login *login, struct pairs properties,
                             struct token_maker **out, struct error *err)
{
    struct token_maker *maker = xcalloc(1, sizeof *maker);
    maker->method = login->tokens;
    maker->scope = property(maker, properties, OAUTH_SCOPE);
    enum status status = read_extensions(maker, property(maker, properties, OAUTH_EXTENSIONS), err);
    if (status == STATUS_OK)
        status = methods[maker->method].prepare(maker, login->host, properties, err);
    if (status == STATUS_OK)
        *out = maker;
    else
        token_maker_free(maker);
    return status;
}

void token_maker_free(struct token_maker *maker)
{
    if (!maker)
        return;
    credentials_free(maker->google);
    vec_release(&maker->extensions);
    arena_release(&maker->arena);
    free(maker);
}

enum status token_make(struct token_maker *maker, struct access *out, struct error *err)
{
    return methods[maker->method].make(maker, out, err);
}

const struct token_extensions *token_maker_extensions(const struct token_maker *maker)
{
    return &maker->extensions;
}
