#include "iglu/config.h"

#include "base/calendar.h"
#include "base/file.h"
#include "base/json_doc.h"
#include "base/log.h"
#include "base/number.h"

#include <sys/stat.h>

#define SCHEMA_PREFIX "iglu:com.snowplowanalytics.iglu/resolver-config/jsonschema/1-"

struct reader {
    struct arena *arena;
    struct doc doc;
    bool converted; /* From HOCON, so positions in `doc` are not those of the file. */
    struct error *err;
};

/* Never quotes a value, because it might be an API key in the wrong place. */
static bool reject(struct reader *reader, const struct node *node, const char *problem)
{
    error_set(reader->err, "%s", problem);
    if (!reader->converted)
        doc_prefix_error(&reader->doc, node->offset, reader->err);
    return false;
}

/* Leaves `*out` alone if there is no node. */
static bool read_count(const struct node *node, int64_t *out)
{
    return !node || (node->kind == NODE_NUMBER && parse_int64(node->text, out) && *out >= 0);
}

static bool read_limits(struct reader *reader, const struct node *data, struct cache_limits *limits)
{
    const struct node *size = node_get_stated(data, "cacheSize"),
                      *ttl = node_get_stated(data, "cacheTtl");
    int64_t capacity = (int64_t)limits->capacity;
    int64_t seconds = limits->time_to_live / MICROS_PER_SECOND;
    if (!read_count(size, &capacity))
        return reject(reader, size, "'cacheSize' must be a whole number, 0 or more");
    if (!read_count(ttl, &seconds))
        return reject(reader, ttl, "'cacheTtl' must be a whole number of seconds, 0 or more");
    limits->capacity = (size_t)capacity;
    /* With no time to live at all, every event would go to the registries. */
    limits->time_to_live = MIN(MAX(seconds, 1), INT32_MAX) * MICROS_PER_SECOND;
    return true;
}

static bool read_prefixes(struct reader *reader, const struct node *list, struct repository *out)
{
    static const char problem[] = "'vendorPrefixes' must be an array of strings";
    if (list->kind != NODE_ARRAY)
        return reject(reader, list, problem);
    struct view *prefixes = arena_new(reader->arena, struct view, list->count);
    out->vendor_prefixes = prefixes;
    NODE_EACH (prefix, list) {
        if (prefix->kind != NODE_STRING)
            return reject(reader, prefix, problem);
        prefixes[out->vendor_prefix_count++] = prefix->text;
    }
    return true;
}

static bool read_repository(struct reader *reader, const struct node *node, struct repository *out)
{
    const struct node *http = node_get(node_get(node, "connection"), "http");
    const struct node *apikey = node_get_stated(http, "apikey"),
                      *priority = node_get_stated(node, "priority");
    const struct node *prefixes = node_get_stated(node, "vendorPrefixes");
    struct view uri = node_get_string(http, "uri");
    if (!uri.len)
        return reject(reader, node, "a repository needs 'connection.http.uri'");
    if (apikey && apikey->kind != NODE_STRING)
        return reject(reader, apikey, "'apikey' must be a string");
    if (priority &&
        (priority->kind != NODE_NUMBER || !parse_double(priority->text, &out->priority)))
        return reject(reader, priority, "'priority' must be a number");
    out->uri = arena_string(reader->arena, uri);
    out->apikey = apikey ? apikey->text : VIEW_NONE;
    return !prefixes || read_prefixes(reader, prefixes, out);
}

static bool read_repositories(struct reader *reader, const struct node *data,
                              struct repositories *out)
{
    const struct node *list = node_get(data, "repositories");
    if (!node_is(list, NODE_ARRAY))
        return reject(reader, data, "expected an object with the array 'repositories'");
    struct repository *sorted = arena_new(reader->arena, struct repository, list->count);
    *out = (struct repositories){sorted, 0};
    NODE_EACH (node, list) {
        if (node_get(node_get(node, "connection"), "embedded")) {
            log_note("ignoring the embedded repository '%.*s', which only a Java program can "
                     "read; give its folder with --iglu",
                     VIEW_ARG(node_get_string(node, "name")));
            continue;
        }
        struct repository repository = {0};
        if (!read_repository(reader, node, &repository))
            return false;
        size_t at = out->count++;
        for (; at && sorted[at - 1].priority > repository.priority; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = repository;
    }
    return true;
}

static bool read_config(struct reader *reader, struct repositories *out,
                        struct cache_limits *limits)
{
    const struct node *root = reader->doc.root, *schema = node_get(root, "schema");
    const struct node *data = node_get(root, "data") ? node_get(root, "data") : root;
    if (schema && !view_starts(schema->text, VIEW(SCHEMA_PREFIX)))
        return reject(reader, schema, "'schema' must match " SCHEMA_PREFIX "*-*");
    return read_limits(reader, data, limits) && read_repositories(reader, data, out);
}

static bool parse(struct reader *reader, const struct buf *text)
{
    struct view kept = arena_view(reader->arena, buf_view(text));
    return doc_parse(reader->arena, kept, &reader->doc, reader->err) == STATUS_OK;
}

/* JSON is read as it is, so that errors have lines. A pipe can be read only once. */
static bool read_document(struct reader *reader, const char *path, json_converter *convert)
{
    struct buf text = BUF_INIT;
    struct stat info;
    bool is_pipe = stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
    bool readable = true, parsed = false;
    if (!is_pipe || !convert) {
        readable = file_read(path, DOC_MAX_BYTES, &text, NULL, reader->err) == STATUS_OK;
        parsed = readable && parse(reader, &text);
    }
    if (readable && !parsed && convert) {
        text.len = 0;
        reader->converted = true;
        parsed = convert(path, &text, reader->err) == STATUS_OK && parse(reader, &text);
    }
    buf_release(&text);
    return parsed;
}

enum status resolver_config_read(const char *path, json_converter *convert, struct arena *arena,
                                 struct repositories *out, struct cache_limits *limits,
                                 struct error *err)
{
    struct reader reader = {.arena = arena, .err = err};
    if (read_document(&reader, path, convert) && read_config(&reader, out, limits))
        return STATUS_OK;
    error_prefix(err, "cannot use the resolver configuration '%s'", path);
    return STATUS_USAGE;
}
