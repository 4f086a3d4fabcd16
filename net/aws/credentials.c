/* The sources of credentials, in the order that botocore tries them. */
#include "net/aws/credentials.h"

#include "base/environment.h"
#include "net/aws/providers.h"

enum { MAX_CHAINED_PROFILES = 8 };

static enum status take_keys(const char *key_id, const char *secret, const char *token,
                             struct access *out, struct error *err)
{
    if (!key_id || !secret)
        return fail(err, STATUS_USAGE, "an access key needs both its id and its secret");
    buf_add_view(&out->key_id, view_trim(view_of(key_id)));
    buf_add_view(&out->secret, view_trim(view_of(secret)));
    buf_add_view(&out->token, view_trim(view_of(token ? token : "")));
    return STATUS_OK;
}

static enum status from_environment(struct access *out, struct error *err)
{
    return take_keys(environment_get("AWS_ACCESS_KEY_ID"), environment_get("AWS_SECRET_ACCESS_KEY"),
                     environment_get("AWS_SESSION_TOKEN"), out, err);
}

static bool has_credentials(const struct profile *profile)
{
    static const char *const keys[] = {"aws_access_key_id", "aws_secret_access_key",
                                       "role_arn",          "credential_process",
                                       "sso_session",       "sso_start_url"};
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (profile_get(profile, keys[i]))
            return true;
    return false;
}

/* Ignores the profile's role. */
static enum status from_own_keys(const struct profile *profile, struct access *out,
                                 struct error *err)
{
    const char *key_id = profile_get(profile, "aws_access_key_id");
    const char *command = profile_get(profile, "credential_process");
    const char *secret = profile_get(profile, "aws_secret_access_key");
    bool prefers_command = command && profile_is_from_config(profile, "aws_access_key_id");
    if ((key_id || secret) && !prefers_command)
        return take_keys(key_id, secret, profile_get(profile, "aws_session_token"), out, err);
    if (command)
        return aws_ask_process(command, out, err);
    error_set(err, "it has no keys, and Firn does not sign in through IAM Identity Center itself");
    error_hint(err,
               "use another profile, with 'credential_process = aws configure "
               "export-credentials --profile %s'",
               profile->name);
    return STATUS_USAGE;
}

static enum status from_profile(struct arena *arena, const struct profile *profile, int depth,
                                struct access *out, struct error *err);

/* Gets the credentials with which a profile assumes its role. */
static enum status from_source(struct arena *arena, const struct profile *profile, int depth,
                               struct access *out, struct error *err)
{
    const char *name = profile_get(profile, "source_profile");
    const char *source = profile_get(profile, "credential_source");
    if (name && depth == MAX_CHAINED_PROFILES)
        return fail(err, STATUS_USAGE, "'source_profile' leads in a circle");
    if (name) {
        struct profile next;
        enum status status = profile_read(arena, name, &next, err);
        if (status != STATUS_OK)
            return status;
        return profile_get(&next, "aws_access_key_id")
                   ? from_own_keys(&next, out, err)
                   : from_profile(arena, &next, depth + 1, out, err);
    }
    if (source && !strcmp(source, "Environment"))
        return from_environment(out, err);
    if (source && !strcmp(source, "EcsContainer"))
        return aws_ask_container(out, err);
    if (source && !strcmp(source, "Ec2InstanceMetadata"))
        return aws_ask_instance(out, err);
    return fail(err, STATUS_USAGE,
                "'role_arn' needs 'source_profile', 'web_identity_token_file', or "
                "a 'credential_source' of Environment, EcsContainer or Ec2InstanceMetadata");
}

static enum status from_profile(struct arena *arena, const struct profile *profile, int depth,
                                struct access *out, struct error *err)
{
    struct aws_role role = {.arn = profile_get(profile, "role_arn"),
                            .session_name = profile_get(profile, "role_session_name"),
                            .token_file = profile_get(profile, "web_identity_token_file")};
    struct access source = {0};
    enum status status = STATUS_OK;
    if (role.arn && !role.token_file) {
        role.source = &source;
        role.external_id = profile_get(profile, "external_id");
        role.duration_seconds = profile_get(profile, "duration_seconds");
        status = from_source(arena, profile, depth, &source, err);
    }
    if (status == STATUS_OK)
        status =
            role.arn ? aws_assume_role(profile, &role, out, err) : from_own_keys(profile, out, err);
    if (status != STATUS_OK)
        error_prefix(err, "the profile '%s'", profile->name);
    access_release(&source);
    return status;
}

static const char *variable_or_setting(const char *variable, const struct profile *profile,
                                       const char *key)
{
    const char *value = environment_get(variable);
    return value ? value : profile_get(profile, key);
}

static enum status from_web_identity(const struct profile *profile, const char *token_file,
                                     struct access *out, struct error *err)
{
    struct aws_role role = {
        .arn = variable_or_setting("AWS_ROLE_ARN", profile, "role_arn"),
        .session_name = variable_or_setting("AWS_ROLE_SESSION_NAME", profile, "role_session_name"),
        .token_file = token_file,
    };
    if (role.arn)
        return aws_assume_role(profile, &role, out, err);
    error_set(err, "the web identity in '%s' has no role to assume", token_file);
    error_hint(err, "set AWS_ROLE_ARN, or 'role_arn' in the profile");
    return STATUS_USAGE;
}

static enum status find(struct arena *arena, struct access *out, struct error *err)
{
    if (environment_get("AWS_ACCESS_KEY_ID"))
        return from_environment(out, err);
    struct profile profile;
    enum status status = profile_read(arena, NULL, &profile, err);
    if (status != STATUS_OK)
        return status;
    bool has_source_role =
        profile_get(&profile, "role_arn") && !profile_get(&profile, "web_identity_token_file");
    const char *token_file =
        variable_or_setting("AWS_WEB_IDENTITY_TOKEN_FILE", &profile, "web_identity_token_file");
    if (token_file && !has_source_role)
        return from_web_identity(&profile, token_file, out, err);
    if (has_credentials(&profile))
        return from_profile(arena, &profile, 0, out, err);
    if (aws_is_in_container())
        return aws_ask_container(out, err);
    status = aws_ask_instance(out, err);
    if (status != STATUS_OK)
        error_hint(err, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give "
                        "the machine a role; for a public bucket, set AWS_NO_SIGN_REQUEST=true");
    return status;
}

enum status aws_find_access(void *unused, struct access *out, struct error *err)
{
    (void)unused;
    struct arena arena = ARENA_INIT;
    enum status status = find(&arena, out, err);
    if (status != STATUS_OK)
        error_prefix(err, "no AWS credentials");
    arena_release(&arena);
    return status;
}

const char *aws_region(struct arena *arena)
{
    struct profile profile;
    struct error ignored; /* aws_find_access reports it. */
    if (profile_read(arena, NULL, &profile, &ignored) != STATUS_OK)
        profile.settings = NULL;
    return profile_region(&profile);
}
