#include "net/google/credentials.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/json_members.h"
#include "net/google/providers.h"

#define GCLOUD_FILE "application_default_credentials.json"

enum { MAX_FILE_BYTES = 1 << 20 };

struct credentials {
    char *origin;    /* For messages. */
    bool is_given;   /* By a setting, and not found in the environment. */
    json_t *account; /* NULL for the metadata server. */
    char *scope;
    struct access_cache *cache;
};

/* The path of gcloud's file, for the caller to free. NULL if no variable says where it is. */
static char *gcloud_path(void)
{
    const char *config = environment_get("CLOUDSDK_CONFIG"), *home = environment_get("HOME");
    if (config)
        return xasprintf("%s/" GCLOUD_FILE, config);
    return home ? xasprintf("%s/.config/gcloud/" GCLOUD_FILE, home) : NULL;
}

static enum status take_account(struct credentials *credentials, const char *text,
                                struct error *err)
{
    json_error_t problem; /* Never shown, because its text would quote the secret. */
    credentials->account = json_loads(text, 0, &problem);
    if (!credentials->account)
        return fail(err, STATUS_USAGE, "line %d is not valid JSON", problem.line);
    return google_account_check(credentials->account, err);
}

static enum status find_account(struct credentials *credentials, struct given_credentials given,
                                struct error *err)
{
    credentials->is_given = given.json || given.path;
    if (given.json) {
        credentials->origin = xasprintf("'%s'", given.setting);
        return take_account(credentials, given.json, err);
    }
    const char *named = given.path ? given.path : environment_get("GOOGLE_APPLICATION_CREDENTIALS");
    char *path = named ? xstrdup(named) : gcloud_path();
    struct buf text = BUF_INIT;
    bool found = path != NULL;
    enum status status =
        path ? file_read(path, MAX_FILE_BYTES, &text, named ? NULL : &found, err) : STATUS_OK;
    credentials->origin = found ? xasprintf("'%s'", path) : xstrdup("the metadata server");
    if (status == STATUS_OK && found)
        status = take_account(credentials, buf_string(&text), err);
    buf_release(&text);
    free(path);
    return status;
}

static void explain(const struct credentials *credentials, struct error *err)
{
    error_prefix(err, "cannot use the Google credentials from %s", credentials->origin);
    if (*err->hint)
        return;
    error_hint(err, credentials->is_given
                        ? "give a valid key of a service account, as Google issued it"
                        : "set GOOGLE_APPLICATION_CREDENTIALS to the path of a service account's "
                          "key, or run 'gcloud auth application-default login'");
}

enum status credentials_open_given(struct given_credentials given, const char *scope,
                                   struct credentials **out, struct error *err)
{
    struct credentials *credentials = xmalloc(sizeof *credentials);
    *credentials = (struct credentials){.scope = xstrdup(scope)};
    credentials->cache = access_cache_new(credentials_fetch, credentials);
    enum status status = find_account(credentials, given, err);
    if (status != STATUS_OK) {
        explain(credentials, err);
        credentials_free(credentials);
        return status;
    }
    *out = credentials;
    return STATUS_OK;
}

enum status credentials_open(const char *json, const char *scope, struct credentials **out,
                             struct error *err)
{
    struct given_credentials given = {.json = json, .setting = "output.good.credentials"};
    return credentials_open_given(given, scope, out, err);
}

void credentials_free(struct credentials *credentials)
{
    if (!credentials)
        return;
    access_cache_free(credentials->cache);
    json_decref(credentials->account);
    free(credentials->scope);
    free(credentials->origin);
    free(credentials);
}

enum status credentials_fetch(void *context, struct access *out, struct error *err)
{
    struct credentials *credentials = context;
    enum status status = google_token_fetch(credentials->account, credentials->scope, out, err);
    if (status != STATUS_OK)
        explain(credentials, err);
    return status;
}

enum status credentials_token(struct credentials *credentials, struct buf *token, struct error *err)
{
    struct access access = {0};
    enum status status = access_get(credentials->cache, &access, err);
    token->len = 0;
    buf_add_view(token, buf_view(&access.token));
    access_release(&access);
    return status;
}

void credentials_refused(struct credentials *credentials, struct view token)
{
    access_refused(credentials->cache, token);
}

enum status credentials_email(struct credentials *credentials, struct buf *out, struct error *err)
{
    enum status status = google_account_email(credentials->account, out, err);
    if (status != STATUS_OK)
        explain(credentials, err);
    return status;
}

const char *credentials_quota_project(const struct credentials *credentials)
{
    const char *named = environment_get("GOOGLE_CLOUD_QUOTA_PROJECT");
    const char *own = member_text(credentials->account, "quota_project_id");
    return named ? named : *own ? own : NULL;
}
