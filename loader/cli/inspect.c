#include "loader/cli/inspect.h"

#include "base/output.h"
#include "base/utf8.h"
#include "loader/config/setup.h"
#include "loader/replay/records.h"
#include "storage/bucket/bucket.h"

enum { LONGEST_OFFSET = 24 };

const enum option inspect_options[] = {OPTION_TABLE, OPTION_BRANCH, OPTION_CONFIG,
                                       OPTION_SET,   OPTION_JSON,   OPTION_END};

enum status inspect_table(const struct options *options,
                          enum status (*fetch)(struct warehouse *warehouse, json_t **out,
                                               struct error *err),
                          void (*print)(const json_t *report), struct error *err)
{
    struct warehouse *warehouse;
    enum status status = setup_table(options, TABLE_READ, &warehouse, err);
    if (status != STATUS_OK)
        return status;
    json_t *report = NULL;
    status = fetch(warehouse, &report, err);
    if (status == STATUS_OK)
        (option_value(options, OPTION_JSON) ? output_json : print)(report);
    json_decref(report);
    warehouse->ops->close(warehouse);
    return status;
}

void print_distinct_values(const json_t *statistics)
{
    json_t *counts = json_object_get(statistics, "distinct_values"), *count;
    const char *path;
    json_object_foreach (counts, path, count)
        output_line("%12" JSON_INTEGER_FORMAT "  %s", json_integer_value(count), path);
}

/* A checkpoint's values can be long, as Kinesis's sequence numbers are. --json has them whole. */
static void add_offset(struct buf *out, const json_t *offset)
{
    char *text = json_is_null(offset) ? xstrdup("none")
                 : json_is_string(offset)
                     ? xstrdup(json_string_value(offset))
                     : xcheck(json_dumps(offset, JSON_COMPACT | JSON_ENCODE_ANY));
    struct view shown = utf8_head(view_of(text), LONGEST_OFFSET);
    buf_printf(out, "%.*s%s", VIEW_ARG(shown), text[shown.len] ? "..." : "");
    free(text);
}

void buf_add_offsets(struct buf *out, const json_t *offsets, const json_t *moved)
{
    json_t *all = offsets ? json_deep_copy(offsets) : json_object(), *partitions, *offset;
    json_object_update_recursive(all, (json_t *)moved);
    const char *topic, *partition, *separator = "";
    json_object_foreach (all, topic, partitions) {
        buf_printf(out, "%s%s", separator, topic);
        json_object_foreach (partitions, partition, offset) {
            const json_t *move = json_object_get(json_object_get(moved, topic), partition);
            buf_printf(out, " %s:", partition);
            if (move) {
                add_offset(out, json_object_get(move, "from"));
                buf_add_string(out, "->");
            }
            add_offset(out, move ? json_object_get(move, "to") : offset);
        }
        separator = "; ";
    }
    json_decref(all);
}

static const struct {
    const char *records, *intervals, *verb;
} directions[] = {{"records_added", "intervals_added", "adds"},
                  {"records_removed", "intervals_removed", "removes"}};

void state_change_find_intervals(json_t *change)
{
    for (size_t i = 0; i < ARRAY_LEN(directions); i++) {
        const json_t *records = json_object_get(change, directions[i].records);
        json_object_set_new(change, directions[i].intervals,
                            records ? records_to_intervals(records) : json_null());
        json_object_del(change, directions[i].records);
    }
}

void buf_add_interval_changes(struct buf *out, const json_t *change)
{
    for (size_t i = 0; i < ARRAY_LEN(directions); i++) {
        const json_t *intervals = json_object_get(change, directions[i].intervals);
        if (!json_array_size(intervals))
            continue;
        buf_printf(out, "%s%s the replay of ", out->len ? "; " : "", directions[i].verb);
        buf_add_intervals(out, intervals);
    }
    if (json_is_null(json_object_get(change, "intervals_added")))
        buf_printf(out, "%s(%s)", out->len ? " " : "",
                   json_is_null(json_object_get(change, "offsets_moved"))
                       ? "the commit before has expired"
                       : "a ledger cannot be read");
}

bool may_hold_password(const char *url)
{
    const char *host = strstr(url, "://");
    struct buf canonical = BUF_INIT;
    bool is_bucket = bucket_add_canonical_uri(&canonical, url); /* Azure's names have an @. */
    buf_release(&canonical);
    return host && strpbrk(host, is_bucket ? "?" : "@?");
}
