#include "net/azure/storage_account.h"

#include "base/base64.h"
#include "base/environment.h"
#include "base/log.h"
#include "net/http.h"

#include <ctype.h>
#include <stdatomic.h>
#include <strings.h>

#define CONNECTION_STRING "AZURE_STORAGE_CONNECTION_STRING"

/* What UseDevelopmentStorage=true stands for. Microsoft publishes this key. */
static const struct azure_account emulator = {
    .name = "devstoreaccount1",
    .endpoint = "http://127.0.0.1:10000/devstoreaccount1",
    .key = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/"
           "KBHBeksoGMGw==",
};

/* Whether `text` has only letters, digits and `marks`, and is not empty. */
static bool is_name(struct view text, const char *marks)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.data[i]) && !*strchrnul(marks, text.data[i]))
            return false;
    return text.len;
}

/* Reads ACCOUNT.dfs.REST or ACCOUNT.blob.REST. Both services hold the same files. */
static bool split_host(struct view host, struct view *account, struct view *rest)
{
    *rest = host;
    return view_split(rest, '.', account) && is_name(*account, "-") &&
           (view_skip(rest, VIEW("dfs.")) || view_skip(rest, VIEW("blob.")));
}

bool azure_container_parse(struct view text, struct azure_container *out)
{
    return view_split(&text, '@', &out->name) && is_name(out->name, "-_$") &&
           split_host(text, &out->account, &out->domain) && is_name(out->domain, ".-");
}

/* Also drops quotes, which `docker run --env-file` leaves around a value. */
static struct view trimmed(struct view text)
{
    text = view_trim(text);
    bool is_quoted = text.len >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
                     text.data[text.len - 1] == text.data[0];
    return is_quoted ? (struct view){text.data + 1, text.len - 2} : text;
}

static enum status parse_connection_string(struct arena *arena, struct view text,
                                           struct azure_account *out, struct error *err)
{
    *out = (struct azure_account){0};
    text = trimmed(text);
    size_t number = 0;
    for (struct view part, key; view_split(&text, ';', &part);) {
        number++;
        if (!view_trim(part).len)
            continue;
        if (!view_split(&part, '=', &key) || !part.data)
            return fail(err, STATUS_USAGE, "its part %zu is not of the form NAME=VALUE", number);
        key = view_trim(key);
        part = view_trim(part);
        const char *value = part.len ? arena_string(arena, part) : NULL;
        if (view_is_word(key, "UseDevelopmentStorage") && view_is_word(part, "true"))
            *out = emulator;
        else if (view_is_word(key, "AccountName"))
            out->name = value;
        else if (view_is_word(key, "AccountKey"))
            out->key = value;
        else if (view_is_word(key, "SharedAccessSignature"))
            out->sas = value;
        else if (view_is_word(key, "BlobEndpoint"))
            out->endpoint = value;
    }
    if (out->key || out->sas || out->endpoint)
        return STATUS_OK;
    return fail(err, STATUS_USAGE, "it has no AccountKey, SharedAccessSignature or BlobEndpoint");
}

/* Azure's command line has one name for each of these variables, and delta-rs has another. */
static const char *variable(struct arena *arena, const char *name, const char *other_name)
{
    const char *value = environment_get(name) ? environment_get(name) : environment_get(other_name);
    return value ? arena_string(arena, trimmed(view_of(value))) : NULL;
}

static struct azure_account read_variables(struct arena *arena)
{
    return (struct azure_account){
        .name = variable(arena, "AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
        .endpoint = variable(arena, "AZURE_STORAGE_SERVICE_ENDPOINT", "AZURE_STORAGE_ENDPOINT"),
        .key = variable(arena, "AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
        .sas = variable(arena, "AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"),
    };
}

/* If the endpoint is one of Azure's own, takes the account's name from it, points it to the Blob
 * service, and returns true. */
static bool adopt_azure_endpoint(struct arena *arena, struct azure_account *given)
{
    const char *host = strstr(given->endpoint, "://");
    struct view account, rest;
    if (!host || !split_host(view_of(host + strlen("://")), &account, &rest))
        return false;
    given->name = given->name ? given->name : arena_string(arena, account);
    given->endpoint = arena_printf(
        arena, "%.*s.blob.%s", VIEW_ARG(view_between(given->endpoint, account.data + account.len)),
        rest.data);
    return true;
}

/* Fills in what `found` still lacks, unless `given` is for another account. */
static enum status merge(struct arena *arena, struct azure_account given,
                         struct azure_account *found, struct error *err)
{
    static atomic_bool has_noted;
    bool is_elsewhere = given.endpoint && !adopt_azure_endpoint(arena, &given);
    bool lacks_login = !found->key && !found->sas;
    if (!given.name || !strcasecmp(given.name, found->name)) {
        found->endpoint = found->endpoint ? found->endpoint : given.endpoint;
        found->key = lacks_login ? given.key : found->key;
        found->sas = lacks_login ? given.sas : found->sas;
        return STATUS_OK;
    }
    /* A malformed name is not shown: if a semicolon is missing, the name includes the key. */
    const char *other = is_name(view_of(given.name), "-") ? given.name : "with a malformed name";
    /* Whoever names an emulator does not expect Firn to turn to Azure instead. */
    if (is_elsewhere && !found->endpoint) {
        error_set(err, "the Azure endpoint is set for the account %s, but the location is in %s",
                  other, found->name);
        error_hint(err, "name the same account in the location and in " CONNECTION_STRING
                        " or AZURE_STORAGE_ACCOUNT");
        return STATUS_USAGE;
    }
    if (lacks_login && (given.key || given.sas) && !atomic_exchange(&has_noted, true))
        log_note("the Azure key or SAS is for the account %s, so it is not used for %s", other,
                 found->name);
    return STATUS_OK;
}

static enum status merge_connection_string(struct arena *arena, const char *text, const char *label,
                                           struct azure_account *found, struct error *err)
{
    struct azure_account given;
    if (parse_connection_string(arena, view_of(text), &given, err) == STATUS_OK)
        return merge(arena, given, found, err);
    error_prefix(err, "cannot read %s", label);
    error_hint(err, "copy the whole connection string, and quote it, since it holds semicolons");
    return STATUS_USAGE;
}

enum status azure_account_find(struct arena *arena, struct view name, const char *preferred,
                               struct azure_account *out, struct error *err)
{
    *out = (struct azure_account){.name = arena_string(arena, name)};
    const char *text = environment_get(CONNECTION_STRING);
    enum status status = STATUS_OK;
    if (preferred && is_http_url(preferred))
        status = merge(arena, (struct azure_account){.endpoint = preferred}, out, err);
    else if (preferred)
        status = merge_connection_string(arena, preferred, "the Azure connection string", out, err);
    if (status == STATUS_OK && text)
        status = merge_connection_string(arena, text, CONNECTION_STRING, out, err);
    return status == STATUS_OK ? merge(arena, read_variables(arena), out, err) : status;
}

enum status azure_account_access(void *context, struct access *out, struct error *err)
{
    const struct azure_account *account = context;
    if (account->key) {
        buf_add_string(&out->key_id, account->name);
        if (base64_decode(view_of(account->key), &out->secret) && out->secret.len)
            return STATUS_OK;
        error_set(err, "the key of the Azure account %s is not in base64", account->name);
        error_hint(err, "copy one of the account's access keys as Azure shows it");
        return STATUS_USAGE;
    }
    /* Azure shows a SAS bare, after a question mark, or as the query of a whole URL. */
    const char *mark = strchr(account->sas, '?'), *query = mark ? mark + 1 : account->sas;
    buf_printf(&out->token, "?%s", query);
    if (strstr(query, "sig=") && !strchr(query, '#') && access_is_printable(out))
        return STATUS_OK;
    error_set(err, "the SAS for the Azure account %s is incomplete or malformed", account->name);
    error_hint(err, "copy the whole SAS with its 'sig=', and quote it, since it holds ampersands");
    return STATUS_USAGE;
}
