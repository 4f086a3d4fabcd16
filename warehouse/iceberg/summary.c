#include "warehouse/iceberg/summary.h"

#include "base/json_members.h"
#include "base/saturate.h"
#include "warehouse/iceberg/folded.h"
#include "warehouse/iceberg/manifest.h"

#include <inttypes.h>
#include <stdio.h>

#define RESTORED "restore."

static const struct {
    const char *added, *removed, *total;
} keys[] = {
    [COUNT_DATA_FILES] = {"added-data-files", "deleted-data-files", "total-data-files"},
    [COUNT_ROWS] = {"added-records", "deleted-records", "total-records"},
    [COUNT_BYTES] = {"added-files-size", "removed-files-size", "total-files-size"},
    [COUNT_DELETE_FILES] = {"added-delete-files", "removed-delete-files", "total-delete-files"},
    [COUNT_POSITION_FILES] = {"added-position-delete-files", "removed-position-delete-files", NULL},
    [COUNT_POSITIONS] = {"added-position-deletes", "removed-position-deletes",
                         "total-position-deletes"},
    [COUNT_VALUE_FILES] = {"added-equality-delete-files", "removed-equality-delete-files", NULL},
    [COUNT_VALUES] = {"added-equality-deletes", "removed-equality-deletes",
                      "total-equality-deletes"},
};

void totals_add(struct snapshot_totals *totals, const json_t *file)
{
    static const struct {
        enum count files, rows;
    } counts[] = {
        [CONTENT_DATA] = {COUNT_DATA_FILES, COUNT_ROWS},
        [CONTENT_POSITIONS] = {COUNT_POSITION_FILES, COUNT_POSITIONS},
        [CONTENT_VALUES] = {COUNT_VALUE_FILES, COUNT_VALUES},
    };
    enum content content = (enum content)member_number(file, "content", CONTENT_DATA);
    int64_t *rows = &totals->counts[counts[content].rows], *bytes = &totals->counts[COUNT_BYTES];
    totals->counts[counts[content].files]++;
    *rows = saturating_add(*rows, member_number(file, "record_count", 0));
    *bytes = saturating_add(*bytes, member_number(file, "file_size_in_bytes", 0));
    totals->counts[COUNT_DELETE_FILES] += content != CONTENT_DATA;
}

struct key {
    char text[64];
};

static struct key key_of(const char *prefix, const char *name)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "%s%s", prefix, name);
    return key;
}

static void set_count(json_t *summary, const char *key, int64_t count)
{
    json_object_set_new(summary, key, json_sprintf("%" PRId64, count));
}

static void set_changes(json_t *summary, const char *prefix, const struct snapshot_totals *added,
                        const struct snapshot_totals *removed)
{
    for (size_t i = 0; i < COUNTS; i++) {
        if (added->counts[i])
            set_count(summary, key_of(prefix, keys[i].added).text, added->counts[i]);
        if (removed->counts[i])
            set_count(summary, key_of(prefix, keys[i].removed).text, removed->counts[i]);
    }
}

json_t *snapshot_summary(const json_t *snapshot)
{
    json_t *whole = unfold(snapshot), *summary = json_incref(json_object_get(whole, "summary"));
    json_decref(whole);
    return summary;
}

json_t *summary_new(const json_t *parent, const struct snapshot_totals *added,
                    const struct snapshot_totals *removed)
{
    json_t *summary = json_object(), *totals = snapshot_summary(parent);
    set_changes(summary, "", added, removed);
    for (size_t i = 0; i < COUNTS; i++) {
        if (!keys[i].total)
            continue;
        /* A total that the parent lacks stays unknown. */
        int64_t before = parent ? member_number(totals, keys[i].total, -1) : 0;
        if (before >= 0)
            set_count(summary, keys[i].total,
                      saturate((int128)before - removed->counts[i] + added->counts[i]));
    }
    json_decref(totals);
    return summary;
}

void summary_note_restored(json_t *summary, const struct snapshot_totals *added,
                           const struct snapshot_totals *removed)
{
    set_changes(summary, RESTORED, added, removed);
}

static int64_t read_count(const json_t *summary, const char *name)
{
    return member_number(summary, key_of(RESTORED, name).text, member_number(summary, name, 0));
}

void summary_read(const json_t *summary, struct snapshot_totals *added,
                  struct snapshot_totals *removed)
{
    for (size_t i = 0; i < COUNTS; i++) {
        added->counts[i] = read_count(summary, keys[i].added);
        removed->counts[i] = read_count(summary, keys[i].removed);
    }
}
