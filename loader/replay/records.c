#include "loader/replay/records.h"

#include "base/json_members.h"
#include "loader/replay/ledger.h"

static void add_spans(struct spans *spans, const json_t *record)
{
    const json_t *interval;
    size_t i;
    json_array_foreach (json_object_get(record, "intervals"), i, interval)
        if (record_span(interval).from != NO_HOUR)
            spans_add(spans, record_span(interval));
}

static bool is_of_same_ledger(const json_t *a, const json_t *b)
{
    return !strcmp(member_text(a, "archive"), member_text(b, "archive")) &&
           !strcmp(member_text(a, "time_column"), member_text(b, "time_column"));
}

json_t *records_to_intervals(const json_t *records)
{
    json_t *intervals = json_array();
    struct spans spans = {0};
    const json_t *record;
    size_t i;
    json_array_foreach (records, i, record) {
        add_spans(&spans, record);
        if (is_of_same_ledger(record, json_array_get(records, i + 1)))
            continue;
        VEC_EACH (span, &spans)
            json_array_append_new(
                intervals, json_pack("{ss ss so so}", "archive", member_text(record, "archive"),
                                     "time_column", member_text(record, "time_column"), "from",
                                     hour_to_json(span->from), "to", hour_to_json(span->to)));
        spans.count = 0;
    }
    vec_release(&spans);
    return intervals;
}

void buf_add_intervals(struct buf *out, const json_t *intervals)
{
    struct spans spans = {0};
    const json_t *interval;
    size_t i;
    json_array_foreach (intervals, i, interval)
        spans_add(&spans, (struct span){hour_from_json(json_object_get(interval, "from")),
                                        hour_from_json(json_object_get(interval, "to"))});
    buf_add_spans(out, &spans);
    vec_release(&spans);
}

static struct spans spans_of(const json_t *records)
{
    struct spans spans = {0};
    for (size_t i = 0; i < json_array_size(records); i++)
        add_spans(&spans, json_array_get(records, i));
    return spans;
}

static enum status check_spans(const json_t *of_branch, const json_t *of_main, struct error *err)
{
    struct spans ours = spans_of(of_branch), theirs = spans_of(of_main);
    struct buf text = BUF_INIT;
    VEC_EACH (span, &ours)
        if (!text.len && spans_overlap(&theirs, *span))
            buf_add_span(&text, *span);
    enum status status = STATUS_OK;
    if (text.len)
        status = fail(err, STATUS_CONFLICT, "main has since replayed the same archive within %s",
                      buf_string(&text));
    buf_release(&text);
    vec_release(&theirs);
    vec_release(&ours);
    return status;
}

/* The name of a file that this record of the branch saw differently than main last did, or NULL.
 * `indexes` has main's new file indexes by name, and loses those that the branch has too. */
static const char *find_changed_file(const json_t *record, struct map *indexes)
{
    const json_t *item, *name;
    size_t i, k;
    json_array_foreach (json_object_get(record, "files"), i, item) {
        const json_t *index = map_remove(indexes, view_of(member_text(item, "name")));
        if (index && !json_equal(index, item))
            return member_text(item, "name");
    }
    /* After main's newer index, the interval would claim events that the branch has not read. */
    json_array_foreach (json_object_get(record, "intervals"), i, item)
        json_array_foreach (json_object_get(item, "files"), k, name)
            if (json_is_string(name) && map_get(indexes, view_of(json_string_value(name))))
                return json_string_value(name);
    return NULL;
}

static enum status check_files(const json_t *of_branch, const json_t *of_main, struct error *err)
{
    struct map indexes = MAP_INIT;
    json_t *record, *index;
    size_t i, k;
    json_array_foreach (of_main, i, record)
        json_array_foreach (json_object_get(record, "files"), k, index)
            map_put(&indexes, view_of(member_text(index, "name")), index);
    const char *changed = NULL;
    for (i = 0; i < json_array_size(of_branch) && !changed; i++)
        changed = find_changed_file(json_array_get(of_branch, i), &indexes);
    map_release(&indexes, NULL);
    if (!changed)
        return STATUS_OK;
    return fail(err, STATUS_CONFLICT,
                "the branch and main have replayed different contents of '%s'", changed);
}

static bool are_understood(const json_t *records)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (member_number(json_array_get(records, i), "version", 0) != LEDGER_VERSION)
            return false;
    return true;
}

enum status records_check_independent(const json_t *of_branch, const json_t *of_main,
                                      struct error *err)
{
    if (!are_understood(of_branch) || !are_understood(of_main))
        return fail(err, STATUS_CONFLICT,
                    "a ledger has been lost, or was written by a later version of Firn");
    enum status status = check_spans(of_branch, of_main, err);
    return status == STATUS_OK ? check_files(of_branch, of_main, err) : status;
}
