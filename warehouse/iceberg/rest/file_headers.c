#include "warehouse/iceberg/rest/file_headers.h"

#include "base/base64.h"
#include "base/json_members.h"
#include "base/sha256.h"
#include "net/http.h"
#include "warehouse/iceberg/rest/properties.h"

#include <strings.h>

#define SSE "x-amz-server-side-encryption"

struct filler {
    const json_t *properties;
    struct arena *arena;
    struct store_options *options;
    const char *malformed; /* A property that is not one line. */
};

/* "" if it is absent. */
static const char *property(struct filler *filler, const char *key)
{
    const char *value =
        arena_string(filler->arena, view_trim(view_of(member_text(filler->properties, key))));
    if (!is_one_line(value))
        filler->malformed = key;
    return value;
}

/* Adds nothing for an empty value. */
static void add(struct filler *filler, enum transfer transfer, const char *name, const char *value)
{
    const char **slot = filler->options->headers[transfer];
    if (!*value)
        return;
    while (*slot)
        slot++;
    *slot = arena_printf(filler->arena, "%s: %s", name, value);
}

static enum status refuse(const char *key, const char *problem, struct error *err)
{
    error_set(err, "the catalog's property '%s' %s", key, problem);
    error_hint(err, "correct it in the catalog, or in " OPTIONS_SETTING);
    return STATUS_SETUP;
}

static enum status add_s3_encryption(struct filler *filler, struct error *err)
{
    const char *type = property(filler, "s3.sse.type"), *key = property(filler, "s3.sse.key");
    if (!strcasecmp(type, "s3")) {
        add(filler, TRANSFER_CREATE, SSE, "AES256");
    } else if (!strcasecmp(type, "kms") || !strcasecmp(type, "dsse-kms")) {
        add(filler, TRANSFER_CREATE, SSE, strcasecmp(type, "kms") ? "aws:kms:dsse" : "aws:kms");
        add(filler, TRANSFER_CREATE, SSE "-aws-kms-key-id", key);
    } else if (!strcasecmp(type, "custom")) {
        const char *md5 = property(filler, "s3.sse.md5");
        if (!*key || !*md5)
            return refuse("s3.sse.type", "is custom, which needs 's3.sse.key' and 's3.sse.md5'",
                          err);
        for (enum transfer transfer = TRANSFER_CREATE; transfer < TRANSFERS; transfer++) {
            add(filler, transfer, SSE "-customer-algorithm", "AES256");
            add(filler, transfer, SSE "-customer-key", key);
            add(filler, transfer, SSE "-customer-key-md5", md5);
        }
    } else if (*type && strcasecmp(type, "none") != 0) {
        return refuse("s3.sse.type", "must be none, s3, kms, dsse-kms or custom", err);
    }
    return STATUS_OK;
}

static void add_s3_tags(struct filler *filler, json_t *properties)
{
    struct buf tags = BUF_INIT;
    const char *key;
    const json_t *value;
    json_object_foreach (properties, key, value) {
        struct view name = view_of(key);
        if (!view_skip(&name, VIEW("s3.write.tags.")))
            continue;
        buf_add_string(&tags, tags.len ? "&" : "");
        buf_add_url_escaped(&tags, name);
        buf_add_char(&tags, '=');
        buf_add_url_escaped(&tags, view_of(member_text(properties, key)));
    }
    add(filler, TRANSFER_CREATE, "x-amz-tagging", buf_string(&tags));
    buf_release(&tags);
}

enum status file_headers_for_s3(json_t *properties, struct arena *arena,
                                struct store_options *options, struct error *err)
{
    struct filler filler = {.properties = properties, .arena = arena, .options = options};
    add(&filler, TRANSFER_CREATE, "x-amz-acl", property(&filler, "s3.acl"));
    add(&filler, TRANSFER_CREATE, "x-amz-storage-class",
        property(&filler, "s3.write.storage-class"));
    add_s3_tags(&filler, properties);
    enum status status = add_s3_encryption(&filler, err);
    return filler.malformed ? refuse(filler.malformed, "is not one line", err) : status;
}

static void add_gcs_key(struct filler *filler, enum transfer transfer, const char *name)
{
    enum { KEY_BYTES = 32 };
    const char *key = property(filler, name);
    struct buf bytes = BUF_INIT, digest = BUF_INIT;
    if (!*key)
        return;
    if (!base64_decode(view_of(key), &bytes) || bytes.len != KEY_BYTES)
        filler->malformed = name;
    struct sha256 hash = sha256_of(buf_view(&bytes));
    buf_add_base64(&digest, VIEW_OF_OBJECT(hash.bytes));
    add(filler, transfer, "x-goog-encryption-algorithm", "AES256");
    add(filler, transfer, "x-goog-encryption-key", key);
    add(filler, transfer, "x-goog-encryption-key-sha256", buf_string(&digest));
    buf_release(&digest);
    buf_release(&bytes);
}

enum status file_headers_for_gcs(const json_t *properties, struct arena *arena,
                                 struct store_options *options, struct error *err)
{
    struct filler filler = {.properties = properties, .arena = arena, .options = options};
    add_gcs_key(&filler, TRANSFER_CREATE, "gcs.encryption-key");
    add_gcs_key(&filler, TRANSFER_PART, "gcs.encryption-key");
    add_gcs_key(&filler, TRANSFER_READ, "gcs.decryption-key");
    return filler.malformed ? refuse(filler.malformed, "is not 32 bytes in Base64", err)
                            : STATUS_OK;
}
