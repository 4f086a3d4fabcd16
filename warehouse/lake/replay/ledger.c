#include "warehouse/lake/replay/ledger.h"

#include "base/clock.h"
#include "base/json_members.h"
#include "base/thread.h"
#include "warehouse/replay.h"

enum { SIDE_FILE_VERSION = 1 };

/* `*out` is NULL if the file is missing. Otherwise it gets the members "id" and, if it has yet to
 * be moved to the protected folder, "exposed". */
static enum status read_side_file(struct lake *lake, int64_t id, json_t **out, struct error *err)
{
    struct side_key key;
    struct buf text = BUF_INIT;
    bool found = false;
    enum status status = side_file_read(lake, SIDE_LEDGER, id, &text, &found, &key, err);
    *out = status == STATUS_OK ? json_loadb(buf_view(&text).data, text.len, 0, NULL) : NULL;
    buf_release(&text);
    if (status != STATUS_OK || !found)
        return status;
    int64_t version = member_number(*out, "version", 0);
    if (version == SIDE_FILE_VERSION && json_is_array(json_object_get(*out, "earlier")) &&
        json_is_array(json_object_get(*out, "records"))) {
        json_object_set_new(*out, "id", json_integer(id));
        json_object_set_new(*out, "exposed", json_boolean(key.is_exposed));
        return STATUS_OK;
    }

    json_decref(*out);
    *out = NULL;
    bool is_newer = version > SIDE_FILE_VERSION;
    error_set(err, "the ledger file '%s' is %s", key.text,
              is_newer ? "of a later version of Firn" : "damaged");
    error_hint(err, is_newer ? "upgrade Firn"
                             : "restore it from a backup; or delete it, and a replay with the "
                               "strategy merge starts the ledger anew");
    return STATUS_FATAL;
}

static enum status find_side_file(struct lake *lake, const json_t *cached, int64_t id, json_t **out,
                                  struct error *err)
{
    *out = json_incref(member_item(cached, "files", "id", id));
    return *out ? STATUS_OK : read_side_file(lake, id, out, err);
}

/* Stands in for all the side files of the ledger whose newest is `id`. The next side file keeps its
 * record. */
static json_t *lost_side_file(const struct lake *lake, int64_t id, int64_t missing)
{
    return json_pack("{sI s[{sI ss sI}]}", "id", (json_int_t)id, "records", "id", (json_int_t)id,
                     "lost", side_file_key(lake, SIDE_LEDGER, missing).text, "noticed_at",
                     (json_int_t)clock_now());
}

/* Borrows the array of a ledger's side files, oldest first, from the lake's cache. */
static enum status load_side_files(struct lake *lake, const json_t *marks, const char *mark,
                                   json_t **out, struct error *err)
{
    const json_t *cached = json_object_get(lake->ledgers, mark);
    json_t *files = *out = json_array(), *newest = NULL, *file;
    int64_t id = member_number(marks, mark, 0);
    enum status status = id ? find_side_file(lake, cached, id, &newest, err) : STATUS_OK;
    int64_t missing = newest ? 0 : id;
    const json_t *earlier = json_object_get(newest, "earlier");
    for (size_t i = 0; i < json_array_size(earlier) && status == STATUS_OK && !missing; i++) {
        int64_t earlier_id = json_integer_value(json_array_get(earlier, i));
        status = find_side_file(lake, cached, earlier_id, &file, err);
        missing = file ? 0 : earlier_id;
        json_array_append_new(files, file);
    }
    json_array_append_new(files, newest);
    if (status == STATUS_OK && missing) {
        json_array_clear(files);
        json_array_append_new(files, lost_side_file(lake, id, missing));
    }
    lake->ledgers = lake->ledgers ? lake->ledgers : json_object();
    json_object_set_new(lake->ledgers, mark, json_pack("{so}", "files", files));
    return status;
}

static json_t *records_of(const json_t *files, size_t i)
{
    return json_object_get(json_array_get(files, i), "records");
}

static json_t *records_from(const json_t *files, size_t first)
{
    json_t *records = json_array();
    for (size_t i = first; i < json_array_size(files); i++)
        json_array_extend(records, records_of(files, i));
    return records;
}

enum status lake_ledgers_read(struct lake *lake, const char *name, json_t **out, struct error *err)
{
    ASSERT_LOCKED(&lake->lock);
    const char *mark;
    json_t *id, *files;
    *out = json_object();
    json_object_foreach (lake->marks, mark, id) {
        struct view its_name = view_of(mark);
        if (!view_skip(&its_name, VIEW(LEDGER_MARK_PREFIX)) || (name && !view_is(its_name, name)))
            continue;
        enum status status = load_side_files(lake, lake->marks, mark, &files, err);
        if (status != STATUS_OK) {
            json_decref(*out);
            *out = NULL;
            return status;
        }
        json_object_set_new(*out, its_name.data, records_from(files, 0));
    }
    return STATUS_OK;
}

static json_t *id_at(const json_t *items, size_t i)
{
    return json_object_get(json_array_get(items, i), "id");
}

/* For records or for side files. Ledgers only grow at their ends, so two that share an item share
 * all before it. */
static size_t count_shared(const json_t *a, const json_t *b)
{
    size_t shared = MIN(json_array_size(a), json_array_size(b));
    while (shared && !json_equal(id_at(a, shared - 1), id_at(b, shared - 1)))
        shared--;
    return shared;
}

static json_t *records_after(const json_t *records, size_t count)
{
    json_t *rest = json_array();
    for (size_t i = count; i < json_array_size(records); i++)
        json_array_append(rest, json_array_get(records, i));
    return rest;
}

enum status lake_ledger_compare(struct lake *lake, const char *mark, const json_t *before,
                                const json_t *after, json_t **added, json_t **removed,
                                struct error *err)
{
    ASSERT_LOCKED(&lake->lock);
    json_t *old_files, *new_files = NULL;
    enum status status = load_side_files(lake, before, mark, &old_files, err);
    json_incref(old_files); /* The next load takes their place in the cache. */
    if (status == STATUS_OK)
        status = load_side_files(lake, after, mark, &new_files, err);
    /* A history compares once for each commit, so the shared files are not gone through. */
    size_t shared = count_shared(old_files, new_files);
    json_t *old = records_from(old_files, shared), *new = records_from(new_files, shared);
    json_decref(old_files);
    shared = count_shared(old, new);
    *added = records_after(new, shared);
    *removed = records_after(old, shared);
    json_decref(new);
    json_decref(old);
    return status;
}

/* The cache remembers that a ledger was checked, but does not keep its records for that. */
static enum status warn_if_lost(struct lake *lake, const char *mark, struct error *err)
{
    json_t *files;
    if (json_object_get(lake->ledgers, mark))
        return STATUS_OK;
    enum status status = load_side_files(lake, lake->marks, mark, &files, err);
    if (status == STATUS_OK && json_array_size(files) == 1)
        ledger_warn_if_lost(records_of(files, 0));
    json_object_set_new(lake->ledgers, mark, json_object());
    return status;
}

enum status lake_ledger_files(struct lake *lake, const json_t *marks,
                              struct side_file_visitor visitor, struct error *err)
{
    ASSERT_LOCKED(&lake->lock);
    const char *mark;
    json_t *id, *newest = NULL;
    json_object_foreach ((json_t *)marks, mark, id) {
        if (!view_starts(view_of(mark), VIEW(LEDGER_MARK_PREFIX)))
            continue;
        enum status status = warn_if_lost(lake, mark, err);
        if (status == STATUS_OK)
            status = read_side_file(lake, json_integer_value(id), &newest, err);
        if (status != STATUS_OK)
            return status;
        side_file_visit(lake, SIDE_LEDGER, json_integer_value(id), newest, visitor);
        json_decref(newest);
    }
    return STATUS_OK;
}

static json_t *next_side_file(const json_t *files, json_t *added)
{
    /* Exposed files are the oldest, so taking in all of them means taking in the first. */
    bool moves = json_is_true(json_object_get(json_array_get(files, 0), "exposed"));
    size_t kept = moves ? 0 : json_array_size(files);
    for (size_t count = json_array_size(added);
         kept && json_array_size(records_of(files, kept - 1)) <= count;)
        count += json_array_size(records_of(files, --kept));
    json_t *earlier = json_array(), *records = records_from(files, kept);
    for (size_t i = 0; i < kept; i++)
        json_array_append(earlier, json_object_get(json_array_get(files, i), "id"));
    json_array_extend(records, added);
    return json_pack("{si so so}", "version", SIDE_FILE_VERSION, "earlier", earlier, "records",
                     records);
}

enum status lake_ledger_extend(struct lake *lake, const char *mark, json_t *records, json_t *marks,
                               int64_t *id, struct error *err)
{
    json_t *files;
    enum status status = load_side_files(lake, lake->marks, mark, &files, err);
    if (status == STATUS_OK) {
        json_t *file = next_side_file(files, records);
        char *text = json_text(file);
        *id = side_file_new_id();
        status = lake->store->ops->replace(lake->store, side_file_key(lake, SIDE_LEDGER, *id).text,
                                           view_of(text), err);
        json_object_set_new(marks, mark, json_integer(*id));
        json_object_set_new(file, "id", json_integer(*id));
        json_array_append_new(files, file);
        free(text);
    }
    return status;
}

enum status lake_ledger_append(struct lake *lake, const char *name, json_t *record, json_t *marks,
                               int64_t *id, struct error *err)
{
    char *mark = xasprintf(LEDGER_MARK_PREFIX "%s", name);
    json_t *records = json_pack("[O]", record);
    enum status status = lake_ledger_extend(lake, mark, records, marks, id, err);
    json_decref(records);
    free(mark);
    return status;
}

void lake_ledger_discard(struct lake *lake, int64_t id)
{
    remove_unused(lake->store, side_file_key(lake, SIDE_LEDGER, id).text);
}
