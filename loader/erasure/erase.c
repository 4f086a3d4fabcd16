#include "loader/erasure/erase.h"

#include "base/clock.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/number.h"
#include "loader/backlog/ledger.h"
#include "loader/erasure/failed_events.h"
#include "loader/erasure/unmatched.h"
#include "loader/failed/sink.h"
#include "schemas/types/names.h"
#include "warehouse/condition/condition.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* Within this time, erasing the same people again changes nothing unless it finds events of theirs.
 * After it, the erasure is a new request, and also keeps out the events collected in between. */
#define REPEAT_PERIOD MICROS_PER_HOUR

enum { MAX_READINGS = 10 };

/* The list of erased people spells each integer in one way, so 007 fits no integer field. */
static bool fits(const struct field *field, const char *value)
{
    int64_t number;
    char digits[sizeof "-9223372036854775808"] = "";
    if (field->type != TYPE_STRING && parse_int64(view_of(value), &number))
        snprintf(digits, sizeof digits, "%" PRId64, number);
    return field->type == TYPE_STRING || !strcmp(digits, value);
}

/* A field may hold the value as JSON text, with its quotes (see quoted_person). */
static void add_as_json(struct buf *where, const char *value)
{
    struct buf json = BUF_INIT;
    buf_add_json_string(&json, view_of(value));
    buf_add_char(where, ',');
    buf_add_condition_text(where, buf_view(&json));
    buf_release(&json);
}

/* Appends "`PATH` IN (...)" with the values that the field can hold, and returns their number. */
static size_t add_test(struct buf *where, const struct person_field *named,
                       const struct strings *values)
{
    size_t count = 0;
    VEC_EACH (value, values) {
        if (!fits(named->field, *value))
            continue;
        if (count++)
            buf_add_char(where, ',');
        else
            buf_printf(where, "%s`%s` IN (", where->len ? " OR " : "", named->path);
        buf_add_condition_text(where, view_of(*value));
        if (named->field->type == TYPE_STRING && named->field != named->column)
            add_as_json(where, *value);
    }
    buf_add_string(where, count ? ")" : "");
    return count;
}

static enum status write_condition(struct erasure *erasure, struct error *err)
{
    const struct person_fields *fields = &erasure->fields;
    const char *column = option_value(erasure->options, OPTION_COLUMN);
    struct buf where = BUF_INIT;
    size_t most = 0;
    bool has_usable = false;
    VEC_EACH (named, fields) {
        if (type_can_name_person(named->field->type)) {
            size_t count = add_test(&where, named, &erasure->values.texts);
            most = MAX(most, count);
            has_usable = true;
        }
    }
    erasure->job.request.where = arena_string(&erasure->arena, buf_view(&where));
    buf_release(&where);
    if (!has_usable)
        return fail(err, STATUS_USAGE, "--column must hold text or integers, and '%s' does not",
                    column);
    size_t unfit = erasure->values.texts.count - most;
    if (unfit)
        return fail(err, STATUS_USAGE,
                    "'%s' holds integers, but %zu of the values %s not written in plain digits, "
                    "without leading zeros",
                    column, unfit, unfit == 1 ? "is" : "are");
    return STATUS_OK;
}

static bool lies_beside_other_keys(struct arena *arena, const struct field *columns,
                                   const char *path)
{
    const char *dot = strrchr(path, '.');
    struct person_fields found = {0};
    if (dot)
        person_fields_find(arena, columns,
                           arena_printf(arena, "%.*s." OTHER_KEYS_FIELD, (int)(dot - path), path),
                           &found);
    bool has_any = found.count;
    vec_release(&found);
    return has_any;
}

static enum status choose_rows(struct erasure *erasure, const char *path, struct error *err)
{
    struct warehouse *table = erasure->job.table;
    struct arena *arena = &erasure->arena;
    const struct field *columns;
    struct person_fields *fields = &erasure->fields;
    fields->count = 0;
    enum status status = table->ops->columns(table, arena, &columns, err);
    if (status == STATUS_OK) {
        person_fields_find(arena, columns, path, fields);
        erasure->may_be_in_kept_keys = strchr(path, '.') && field_child(columns, UNDECLARED_COLUMN);
        erasure->may_be_in_other_keys = lies_beside_other_keys(arena, columns, path);
    }
    if (status == STATUS_OK && !fields->count) /* subject_find then fails, and says why. */
        status = subject_find(arena, columns, view_of(path), &(struct subject){0}, err);
    if (status == STATUS_OK)
        status = write_condition(erasure, err);
    return status;
}

struct search {
    struct backlog backlog;
    const struct erasure_list *people;
};

static enum status pick_event(void *context, size_t item, const struct chunk *chunk, size_t event,
                              struct error *err)
{
    (void)err;
    struct search *search = context;
    if (is_failed_event_erased(search->people, chunk_event_at(chunk, event).bytes, UNKNOWN_TIME))
        backlog_settle(&search->backlog, &search->backlog.items.items[item]);
    return STATUS_OK;
}

/* `place` is NULL for the table's usual one. */
static enum status purge_place(struct erasure *erasure, const struct erasure_list *people,
                               const char *place, bool dry_run, struct purge_result *result,
                               struct error *err)
{
    struct search search = {.people = people};
    struct backlog *backlog = &search.backlog;
    enum status status = STATUS_CONFLICT;
    int64_t kept_before = result->kept;
    for (int readings = 0; status == STATUS_CONFLICT && readings < MAX_READINGS; readings++) {
        result->kept = kept_before;
        status = backlog_read_files(backlog, erasure->options, place, erasure->job.table, err);
        for (size_t i = 0; status == STATUS_OK && i < backlog->files.count; i++)
            status = backlog_visit_file(backlog, i, pick_event, &search, err);
        if (status == STATUS_OK && !dry_run)
            status = failed_ledger_prepare_purge(backlog, erasure->job.table,
                                                 &erasure->job.result.commits, err);
        if (status == STATUS_OK)
            status = backlog_purge(backlog, "erased", dry_run, result, err);
    }
    backlog_release(backlog);
    return status;
}

/* Whether --bad names the usual place, which a dry run must not count twice. */
static bool is_usual_place(const struct warehouse *table, const char *place)
{
    const char *usual = table->failed_to ? table->failed_to : DEFAULT_FAILED_FILE;
    char *real_place = realpath(place, NULL), *real_usual = realpath(usual, NULL);
    bool is_within =
        uri_after_folder(real_place ? real_place : place, real_usual ? real_usual : usual) != NULL;
    free(real_place);
    free(real_usual);
    return is_within;
}

static enum status purge_failed_events(struct erasure *erasure, const char *path, bool dry_run,
                                       struct purge_result *result, struct error *err)
{
    /* As with rows, all of a person's failed events go, whatever their time. */
    struct erasure_list people = {0};
    json_t *records = json_pack(
        "[o]", erasure_record_new(&people, NULL, path, &erasure->values.texts, INT64_MAX));
    const char *named = option_value(erasure->options, OPTION_BAD);
    enum status status = erasure_list_add(&people, records, NULL, err);
    if (status == STATUS_OK)
        status = purge_place(erasure, &people, NULL, dry_run, result, err);
    if (status == STATUS_OK && named && !is_usual_place(erasure->job.table, named))
        status = purge_place(erasure, &people, named, dry_run, result, err);
    erasure_list_release(&people);
    json_decref(records);
    return status;
}

/* The time up to which the list has all these people erased, or 0. */
static int64_t remembered_until(const struct erasure_list *list, const char *path,
                                const struct strings *values)
{
    int64_t earliest = INT64_MAX;
    for (size_t i = 0; i < values->count && earliest; i++) {
        int64_t latest = 0;
        VEC_EACH (column, list) {
            int64_t time =
                strcmp(column->path, path) ? 0 : erased_at(column, view_of(values->items[i]));
            latest = MAX(latest, time);
        }
        earliest = MIN(earliest, latest);
    }
    return earliest;
}

static enum status find_any_event(struct erasure *erasure, const char *path, bool *found,
                                  struct error *err)
{
    struct warehouse *table = erasure->job.table;
    struct row_request request = erasure->job.request;
    struct row_result rows = {0};
    struct purge_result failed = {0};
    request.dry_run = true;
    enum status status = table->deletion->delete_rows(table, &request, &rows, err);
    if (status == STATUS_OK && !rows.rows)
        status = purge_failed_events(erasure, path, true, &failed, err);
    *found = rows.rows || failed.events;
    free(rows.sql);
    return status;
}

static enum status remember(struct erasure *erasure, const char *path, struct error *err)
{
    struct warehouse *table = erasure->job.table;
    struct erasure_list list = {0};
    enum status status = erasure_list_update(&list, table, err);
    int64_t earlier = remembered_until(&list, path, &erasure->values.texts);
    bool is_due = clock_now() - earlier > REPEAT_PERIOD;
    if (status == STATUS_OK && !is_due)
        status = find_any_event(erasure, path, &is_due, err);
    erasure->is_repeat = !is_due;
    erasure->time = is_due ? clock_now() : earlier;
    if (status == STATUS_OK && !erasure->job.request.dry_run) {
        json_t *record = is_due ? erasure_record_new(&list, table->erasure_key, path,
                                                     &erasure->values.texts, erasure->time)
                                : NULL;
        status = table->erasure->remember(table, record, err);
        json_decref(record);
    }
    erasure_list_release(&list);
    return status;
}

/* A repair may have moved a value to a field that the table lacked when the rows were chosen. */
static enum status check_same_fields(struct erasure *erasure, const char *path, struct error *err)
{
    const char *searched = erasure->job.request.where;
    enum status status = choose_rows(erasure, path, err);
    if (status == STATUS_OK && strcmp(searched, erasure->job.request.where) != 0)
        return fail(err, STATUS_FATAL, "another writer changed which columns have '%s'", path);
    return status;
}

static enum status delete_events(struct erasure *erasure, const char *path, struct error *err)
{
    struct row_job *job = &erasure->job;
    struct warehouse *table = job->table;
    /* A loader may have added a recovery column before it learned of the erasure. */
    enum status status = choose_rows(erasure, path, err);
    VEC_EACH (named, &erasure->fields)
        if (!type_can_name_person(named->field->type))
            log_warning("'%s' holds neither text nor integers, so it is not searched", named->path);
    const struct erasure_values *values = &erasure->values;
    if (status == STATUS_OK && values->texts.count > 1)
        status = find_unmatched(table, &erasure->fields, job->request.where, values,
                                &erasure->unmatched, err);
    if (status == STATUS_OK)
        status = table->deletion->delete_rows(table, &job->request, &job->result, err);
    if (status == STATUS_OK && !job->request.dry_run)
        status = check_same_fields(erasure, path, err);
    if (values->texts.count == 1 && !job->result.rows) /* One value needs no find_unmatched. */
        vec_push(&erasure->unmatched, values->places.items[0]);
    if (status == STATUS_OK)
        status = purge_failed_events(erasure, path, job->request.dry_run, &erasure->purged, err);
    if (status == STATUS_OK && table->erasure->conclude)
        status = table->erasure->conclude(table, &erasure->remains, err);
    return status;
}

/* Tries --column as it is written, and then in lower case, which is how a table that ignores case
 * gives its names. The list of erased people must have the name by which loaders know the field. */
static enum status choose_path(struct erasure *erasure, const char **path, struct error *err)
{
    struct arena *arena = &erasure->arena;
    char *column = arena_string(arena, view_of(option_value(erasure->options, OPTION_COLUMN)));
    *path = erasure_path(arena, column);
    enum status status = choose_rows(erasure, *path, err);
    if (status != STATUS_USAGE || erasure->fields.count)
        return status;
    for (char *at = column; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    *path = erasure_path(arena, column);
    *err = ERROR_INIT;
    return choose_rows(erasure, *path, err);
}

enum status erasure_run(struct erasure *erasure, struct error *err)
{
    struct row_job *job = &erasure->job;
    const char *path;
    job->request.rewrites_files = true;
    enum status status = choose_path(erasure, &path, err);
    if (status == STATUS_OK)
        status = remember(erasure, path, err);
    if (status != STATUS_OK)
        return status;
    status = delete_events(erasure, path, err);
    if (job->request.dry_run)
        return status;
    job->result.commits += !erasure->is_repeat + erasure->remains.commits;
    if (status != STATUS_OK)
        error_prefix(err, "the erasure is recorded but not finished, so run it again");
    return status;
}

void erasure_release(struct erasure *erasure)
{
    row_job_close(&erasure->job);
    json_decref(erasure->remains.refs);
    vec_release(&erasure->values.texts);
    vec_release(&erasure->values.places);
    vec_release(&erasure->fields);
    vec_release(&erasure->unmatched);
    arena_release(&erasure->arena);
}
