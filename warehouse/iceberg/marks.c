#include "warehouse/iceberg/marks.h"

#include "net/http.h"
#include "warehouse/iceberg/branch.h"
#include "warehouse/iceberg/folded.h"
#include "warehouse/iceberg/metadata.h"
#include "warehouse/iceberg/summary.h"
#include "warehouse/lake/marks.h"

#include <inttypes.h>

#define SUMMARY_PACKED "firn.state"
#define SUMMARY_COPY "firn.marks" /* Says that the summary has a member for each mark. */

/* The name of the mark that a property is, or NULL. */
static const char *mark_named(const json_t *properties, const char *key)
{
    bool is_mark = view_starts(view_of(key), VIEW(MARK_PREFIX)) &&
                   strcmp(key, PROPERTY_MAX_WRITE_AGE) != 0 &&
                   member_number(properties, key, -1) >= 0;
    return is_mark ? key + strlen(MARK_PREFIX) : NULL;
}

json_t *marks_among(const json_t *properties)
{
    json_t *marks = json_object(), *value;
    const char *key, *name;
    json_object_foreach ((json_t *)properties, key, value)
        if ((name = mark_named(properties, key)))
            json_object_set_new(marks, name, json_integer(member_number(properties, key, 0)));
    return marks;
}

/* Replaces `out` with a name whose final number is moved by `step`. False if the name has none. */
static bool find_neighbour(const char *name, int step, struct buf *out)
{
    const char *dot = strrchr(name, '.');
    int64_t number;
    if (!dot || !parse_int64(view_of(dot + 1), &number) || number < 0 || number > INT32_MAX)
        return false;
    out->len = 0;
    buf_printf(out, "%.*s.%" PRId64, (int)(dot - name), name, number);
    bool is_plain = view_is(buf_view(out), name); /* "t.01" is not "t.1". */
    out->len = (size_t)(dot + 1 - name);
    buf_printf(out, "%" PRId64, number + step);
    return is_plain && number + step >= 0 && number + step <= INT32_MAX;
}

/* Moves `name` on to the next number. */
static bool step_name(struct buf *name)
{
    char *current = buf_detach(name);
    bool has_next = find_neighbour(current, 1, name);
    free(current);
    return has_next;
}

static json_t *pack(const json_t *marks)
{
    struct buf text = BUF_INIT, name = BUF_INIT;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)marks, key, value) {
        if (find_neighbour(key, -1, &name) && json_object_get(marks, buf_string(&name)))
            continue; /* It is written behind that one. */
        buf_add(&text, " ", text.len > 0);
        buf_add_url_escaped(&text, view_of(key));
        name.len = 0;
        buf_add_string(&name, key);
        for (char separator = '='; value; separator = ',') {
            buf_printf(&text, "%c%" JSON_INTEGER_FORMAT, separator, json_integer_value(value));
            value = step_name(&name) ? json_object_get(marks, buf_string(&name)) : NULL;
        }
    }
    json_t *packed = json_string(buf_string(&text));
    buf_release(&name);
    buf_release(&text);
    return packed;
}

static void unpack(struct view text, json_t *marks)
{
    struct buf name = BUF_INIT;
    for (struct view values, escaped, digits; view_split(&text, ' ', &values);) {
        bool has_name = view_split(&values, '=', &escaped);
        name.len = 0;
        buf_add_url_unescaped(&name, escaped);
        for (int64_t value; has_name && view_split(&values, ',', &digits);) {
            if (parse_int64(digits, &value) && value >= 0)
                json_object_set_new(marks, buf_string(&name), json_integer(value));
            has_name = step_name(&name);
        }
    }
    buf_release(&name);
}

json_t *marks_in_summary(const json_t *summary)
{
    json_t *marks = marks_among(summary);
    unpack(view_of(member_text(summary, SUMMARY_PACKED)), marks);
    return marks;
}

/* A new reference to the snapshot's summary if it has a copy of the marks; or else NULL. Some of
 * Firn's snapshots in old tables have none, because they moved no offset. */
static json_t *summary_with_copy(const json_t *snapshot)
{
    if (folded_text(snapshot).data && !folded_mentions(snapshot, VIEW(MARK_PREFIX)))
        return NULL;
    json_t *summary = snapshot_summary(snapshot), *value;
    const char *key;
    json_object_foreach (summary, key, value)
        if (!strcmp(key, SUMMARY_PACKED) || !strcmp(key, SUMMARY_COPY) || mark_named(summary, key))
            return summary;
    json_decref(summary);
    return NULL;
}

/* The same for main's latest snapshot that has a copy, among those after a sequence number. */
static json_t *latest_copy_after(const json_t *metadata, int64_t sequence)
{
    struct snapshots snapshots = metadata_snapshots_in_order(metadata);
    json_t *summary = NULL;
    for (size_t i = snapshots.count;
         !summary && i-- && snapshot_sequence(snapshots.items[i]) > sequence;)
        if (!snapshot_is_of_branch(snapshots.items[i]))
            summary = summary_with_copy(snapshots.items[i]);
    vec_release(&snapshots);
    return summary;
}

bool marks_are_unpacked(const json_t *metadata)
{
    json_t *summary = summary_with_copy(metadata_current_snapshot(metadata));
    summary = summary ? summary : latest_copy_after(metadata, 0);
    bool is_unpacked = summary && !json_object_get(summary, SUMMARY_PACKED);
    json_decref(summary);
    return is_unpacked;
}

/* The summary of `snapshot`, or of its nearest ancestor, that has a copy. Without one, `*oldest` is
 * the sequence number of the oldest ancestor that is left. */
static json_t *inherited_copy(const json_t *metadata, const json_t *snapshot, int64_t *oldest)
{
    json_t *summary = summary_with_copy(snapshot);
    struct map by_id = summary ? MAP_INIT : metadata_snapshots_by_id(metadata);
    /* Counted, so that damaged parent ids cannot make it go round for ever. */
    for (size_t left = by_id.count; snapshot && !summary && left; left--) {
        *oldest = snapshot_sequence(snapshot);
        snapshot = snapshot_named_in(&by_id, snapshot, "parent-snapshot-id");
        summary = summary_with_copy(snapshot);
    }
    map_release(&by_id, NULL);
    return summary;
}

json_t *marks_of_snapshot(const json_t *metadata, const json_t *snapshot, bool *is_known)
{
    int64_t oldest = 0;
    json_t *summary = inherited_copy(metadata, snapshot, &oldest), *marks;
    *is_known = true;
    if (summary || oldest <= 1) { /* Back to sequence 1, no ancestor has expired. */
        marks = marks_in_summary(summary);
    } else {
        /* The properties are those of the newest copy: an expired ancestor, or a later snapshot. */
        summary = latest_copy_after(metadata, oldest);
        *is_known = !summary;
        marks = marks_among(*is_known ? metadata_properties(metadata) : NULL);
    }
    json_decref(summary);
    return marks;
}

static void add_one_by_one(json_t *object, const json_t *marks)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)marks, name, value) {
        char *key = xasprintf(MARK_PREFIX "%s", name);
        json_object_set_new(object, key,
                            json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
        free(key);
    }
}

void marks_store_in_summary(json_t *summary, const json_t *marks, bool packs)
{
    json_object_set_new(summary, packs ? SUMMARY_PACKED : SUMMARY_COPY,
                        packs ? pack(marks) : json_string("all"));
    if (!packs)
        add_one_by_one(summary, marks);
}

void marks_store_in_properties(json_t *next, const json_t *marks)
{
    json_t *properties = metadata_edit_object(next, "properties"), *value;
    const char *key;
    void *after;
    json_object_foreach_safe (properties, after, key, value)
        if (mark_named(properties, key))
            json_object_del(properties, key);
    add_one_by_one(properties, marks);
}
