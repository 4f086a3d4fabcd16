#include "warehouse/bigquery/replay/ledger.h"

#include "base/clock.h"
#include "base/log.h"
#include "warehouse/bigquery/jobs.h"

#include <inttypes.h>
#include <stdio.h>

#define LABEL_FORMAT "firn-ledger"
#define FORMAT "1"
#define LABEL_OWNER "firn-owner"
#define NOBODY "void"
/* BigQuery forgets a job after six months. */
#define JOBS_REMEMBERED (150 * MICROS_PER_DAY)

/* An epoch is voided if its change job has not begun this many retry delays after its claim. */
enum { PATIENCE = 30, MAX_DOUBLINGS = 5 };

struct job_id {
    char text[96];
};

static struct job_id job_id(const struct ledger *ledger, int64_t epoch, const char *step)
{
    struct job_id id;
    snprintf(id.text, sizeof id.text, "firn_replay_%s_%" PRId64 "_%s", ledger->scope.text, epoch,
             step);
    return id;
}

static json_t *ledger_to_json(void)
{
    static const char *const columns[][3] = {
        {"table_uuid", "STRING", "The table of events. One that is made anew has another."},
        {"turn", "INTEGER", "The order of the records."},
        {"state", "STRING", "claimed; then, in another row, done or void."},
        {"written_at", "TIMESTAMP"},
        {"ledger", "STRING"},
        {"record", "STRING", "What the turn loaded, if it is done."},
    };
    json_t *fields = json_array();
    for (size_t i = 0; i < ARRAY_LEN(columns); i++)
        json_array_append_new(fields, json_pack("{ss ss ss*}", "name", columns[i][0], "type",
                                                columns[i][1], "description", columns[i][2]));
    return xcheck(json_pack("{ss s{ss} s{so}}", "description", "What 'firn replay' has loaded.",
                            "labels", LABEL_FORMAT, FORMAT, "schema", "fields", fields));
}

/* The scope changes with either table, so that no old job is taken for one of a new epoch. */
static enum status adopt(struct ledger *ledger, struct rest_answer *answer, struct error *err)
{
    struct bigquery *table = ledger->table;
    const char *format = member_text(json_object_get(answer->json, "labels"), LABEL_FORMAT);
    if (strcmp(format, FORMAT) != 0) {
        error_set(err, "its label '" LABEL_FORMAT "' is '%s', not '" FORMAT "'", format);
        error_hint(err, *format ? "use a newer Firn" : "if that table is not a ledger, rename it");
        return STATUS_SETUP;
    }
    struct uuid scope = uuid_derive(view_of(table->warehouse.identity),
                                    view_of(member_text(answer->json, "creationTime")));
    /* A dataset's default must not end the ledger before the events. */
    enum status status = table->access == TABLE_WRITE
                             ? bigquery_keep_for_ever(table, &ledger->address, answer, err)
                             : STATUS_OK;
    if (status == STATUS_OK)
        ledger->scope = scope;
    return status;
}

static enum status find(struct ledger *ledger, bool creates, struct error *err)
{
    struct bigquery *table = ledger->table;
    if (!ledger->records) {
        /* With the table's name last, no wildcard for that takes the ledger in. */
        const char *name = arena_printf(&ledger->arena, "firn_ledger_%s", table->address.name);
        ledger->address = bigquery_address(table, &ledger->arena, name);
        ledger->records = json_object();
    }
    if (ledger->scope.text[0] || (table->access == TABLE_PREVIEW && table->warehouse.created))
        return STATUS_OK;
    struct rest_answer answer = {0};
    enum status status =
        creates ? bigquery_create(table, &ledger->address, ledger_to_json(), &answer, err)
                : rest_get(table, ledger->address.url, &answer, err);
    if (status == STATUS_OK)
        status = adopt(ledger, &answer, err);
    else if (answer.code == 404 && !creates)
        status = STATUS_OK;
    answer_release(&answer);
    return status;
}

static enum status in_ledger(const struct ledger *ledger, enum status status, struct error *err)
{
    if (status != STATUS_OK)
        error_prefix(err, "cannot use the ledger '%s'", ledger->address.name);
    return status;
}

enum status ledger_create(struct ledger *ledger, struct error *err)
{
    return in_ledger(ledger, find(ledger, true, err), err);
}

struct ledger *ledger_new(struct bigquery *table)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);
    ledger->table = table;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    json_decref(ledger->records);
    arena_release(&ledger->arena);
    free(ledger);
}

/* `rest` is the SQL for the ledger's name and the record. */
static char *insertion(const struct ledger *ledger, int64_t epoch, const char *state,
                       const char *rest)
{
    return xasprintf("INSERT INTO %s (table_uuid, turn, state, written_at, ledger, record) "
                     "VALUES ('%s', %" PRId64 ", '%s', CURRENT_TIMESTAMP(), %s)",
                     ledger->address.sql, ledger->table->warehouse.identity, epoch, state, rest);
}

/* An epoch may get several marks, which agree. */
static enum status mark(struct ledger *ledger, int64_t epoch, bool is_done, struct error *err)
{
    char *sql = insertion(ledger, epoch, is_done ? "done" : "void", "NULL, NULL");
    enum status status = bigquery_query(ledger->table, sql, NULL, NULL, err);
    free(sql);
    return status;
}

/* Leaves the job of this id in `answer` once it has ended, whoever submitted it. */
static enum status run(struct bigquery *table, struct job_id id, const char *owner,
                       json_t *configuration, struct rest_answer *answer, struct error *err)
{
    json_object_set_new(configuration, "labels", json_pack("{ss}", LABEL_OWNER, owner));
    enum status status = job_submit(table, id.text, configuration, answer, err);
    struct error ignored;
    /* BigQuery can answer with the error of a job that it has made all the same. */
    if (status != STATUS_OK && status != STATUS_RETRY &&
        job_fetch(table, id.text, answer, &ignored) == STATUS_OK)
        status = STATUS_OK;
    if (status == STATUS_OK && !job_has_ended(answer->json))
        status = job_await(table, id.text, answer, err);
    if (status != STATUS_OK)
        error_prefix(err, "cannot run the job %s", id.text);
    return status;
}

static bool is_owned_by(const json_t *job, const char *owner)
{
    const json_t *labels = json_object_get(json_object_get(job, "configuration"), "labels");
    return !strcmp(member_text(labels, LABEL_OWNER), owner);
}

/* An epoch, as the ledger's table tells of it. */
struct entry {
    struct ledger *ledger;
    int64_t number, age;
    char *name;
    json_t *record; /* NULL if it is damaged. */
};

static void close_entry(struct entry *entry, bool is_done)
{
    json_t *records = entry->ledger->records;
    if (is_done && !json_object_get(records, entry->name))
        json_object_set_new(records, entry->name, json_array());
    if (is_done)
        json_array_append(json_object_get(records, entry->name), entry->record);
    entry->ledger->read = entry->number;
    json_decref(entry->record);
    free(entry->name);
    *entry = (struct entry){.ledger = entry->ledger};
}

/* Stops at an epoch that it cannot close, and leaves that in the entry. */
static bool read_entry(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    enum { TURN, STATE, AGE, NAME, RECORD, COLUMNS };
    const char *texts[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        texts[i] = bigquery_cell(cells, i) ? bigquery_cell(cells, i) : "";
    struct entry *entry = context;
    entry->name = xstrdup(texts[NAME]);
    if (parse_int64(view_of(texts[TURN]), &entry->number) &&
        parse_int64(view_of(texts[AGE]), &entry->age))
        entry->record = json_loads(texts[RECORD], JSON_ALLOW_NUL, NULL);
    entry->ledger->claimed = MAX(entry->ledger->claimed, entry->number);
    bool is_done = entry->record && !strcmp(texts[STATE], "done");
    if (is_done || !strcmp(texts[STATE], "void"))
        close_entry(entry, is_done);
    return !entry->name;
}

static enum status fail_forgotten(const struct entry *entry, struct error *err)
{
    char *sql = insertion(entry->ledger, entry->number, "done", "NULL, NULL");
    error_set(err,
              "a replay was cut short in turn %" PRId64 ", so long ago that BigQuery no "
              "longer knows whether it loaded its rows",
              entry->number);
    error_hint(err, "look at that turn's record, and run this with 'done' or 'void': %s", sql);
    free(sql);
    return STATUS_SETUP;
}

/* Leaves the change of an unmarked epoch in `answer`. Only a writer waits for it to end. */
static enum status follow(const struct entry *entry, struct rest_answer *answer, struct error *err)
{
    struct ledger *ledger = entry->ledger;
    struct bigquery *table = ledger->table;
    struct job_id id = job_id(ledger, entry->number, "change");
    bool writes = table->access == TABLE_WRITE;
    /* The patience grows, so that slow replays cannot void each other's epochs for ever. */
    int64_t patience = PATIENCE * table->retry.delay_micros << MIN(ledger->voided, MAX_DOUBLINGS);
    int64_t deadline = clock_monotonic() + patience - MAX(entry->age, 0);
    for (;;) {
        enum status status = job_fetch(table, id.text, answer, err);
        if (answer->code != 404)
            return status == STATUS_OK && writes ? job_await(table, id.text, answer, err) : status;
        if (entry->age > JOBS_REMEMBERED)
            return fail_forgotten(entry, err);
        if (!writes)
            return STATUS_OK;
        if (clock_monotonic() >= deadline)
            break;
        clock_sleep(table->retry.delay_micros);
    }
    ledger->voided++;
    return run(table, id, NOBODY, query_configuration("SELECT 1"), answer, err);
}

static enum status settle(struct entry *entry, struct error *err)
{
    if (!entry->record) {
        error_set(err, "the record of turn %" PRId64 " is missing or is not JSON", entry->number);
        error_hint(err, "restore the ledger from BigQuery's time travel, or drop it to start anew");
        return STATUS_SETUP;
    }
    struct rest_answer answer = {0};
    struct error ignored;
    enum status status = follow(entry, &answer, err);
    if (status == STATUS_OK && job_has_ended(answer.json)) {
        bool is_done =
            !is_owned_by(answer.json, NOBODY) && job_result(answer.json, &ignored) == STATUS_OK;
        if (entry->ledger->table->access == TABLE_WRITE)
            status = mark(entry->ledger, entry->number, is_done, err);
        if (status == STATUS_OK)
            close_entry(entry, is_done);
    }
    answer_release(&answer);
    return status;
}

enum status ledger_read(struct ledger *ledger, struct error *err)
{
    enum status status = find(ledger, false, err);
    if (status != STATUS_OK || !ledger->scope.text[0])
        return in_ledger(ledger, status, err);
    /* Of the states, "claimed" sorts first. */
    char *sql =
        xasprintf("SELECT turn, MAX(state) AS latest, "
                  "TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), MIN(written_at), MICROSECOND) AS age, "
                  "MAX(ledger) AS name, MAX(record) AS text FROM %s "
                  "WHERE table_uuid = '%s' AND turn > %" PRId64 " GROUP BY turn ORDER BY turn",
                  ledger->address.sql, ledger->table->warehouse.identity, ledger->read);
    struct entry entry = {.ledger = ledger};
    status = bigquery_query(ledger->table, sql, read_entry, &entry, err);
    if (status == STATUS_OK && entry.name)
        status = settle(&entry, err);
    json_decref(entry.record);
    free(entry.name);
    free(sql);
    return in_ledger(ledger, status, err);
}

struct epoch ledger_next_epoch(const struct ledger *ledger, const char *name, char *record,
                               char *sql)
{
    return (struct epoch){ledger->claimed + 1, uuid_random(), name, record, sql};
}

void epoch_release(struct epoch *epoch)
{
    free(epoch->record);
    free(epoch->sql);
    *epoch = (struct epoch){0};
}

static json_t *parameter(const char *name, const char *value)
{
    return json_pack("{ss s{ss} s{ss}}", "name", name, "parameterType", "type", "STRING",
                     "parameterValue", "value", value);
}

/* A record can be longer than the text of a query may be. */
static json_t *claim_of(const struct ledger *ledger, const struct epoch *epoch)
{
    char *sql = insertion(ledger, epoch->number, epoch->sql ? "claimed" : "done", "@name, @text");
    json_t *configuration = query_configuration(sql);
    json_object_update_new(
        json_object_get(configuration, "query"),
        xcheck(json_pack("{ss s[oo]}", "parameterMode", "NAMED", "queryParameters",
                         parameter("name", epoch->name), parameter("text", epoch->record))));
    free(sql);
    return configuration;
}

static enum status outcome_of(const json_t *job, const struct epoch *epoch, struct error *err)
{
    if (!is_owned_by(job, epoch->owner.text))
        return fail(err, STATUS_CONFLICT, "another replay took turn %" PRId64, epoch->number);
    enum status status = job_result(job, err);
    if (status != STATUS_OK)
        error_prefix(err, "the job %s failed, and changed nothing",
                     member_text(json_object_get(job, "jobReference"), "jobId"));
    return status;
}

enum status ledger_play(struct ledger *ledger, struct epoch *epoch, json_t **job, struct error *err)
{
    struct rest_answer answer = {0};
    enum status status = run(ledger->table, job_id(ledger, epoch->number, "claim"),
                             epoch->owner.text, claim_of(ledger, epoch), &answer, err);
    if (status != STATUS_OK)
        goto out;
    ledger->claimed = MAX(ledger->claimed, epoch->number);
    status = outcome_of(answer.json, epoch, err);
    if (status == STATUS_OK && epoch->sql) {
        status = run(ledger->table, job_id(ledger, epoch->number, "change"), epoch->owner.text,
                     query_configuration(epoch->sql), &answer, err);
        if (status != STATUS_OK)
            goto out;
        status = outcome_of(answer.json, epoch, err);
        *job = json_incref(answer.json);
        struct error unmarked;
        if (mark(ledger, epoch->number, status == STATUS_OK, &unmarked) != STATUS_OK)
            log_warning("cannot record this batch's outcome in the ledger; the next replay will "
                        "record it: %s",
                        unmarked.text);
    }
    epoch_release(epoch);
out:
    answer_release(&answer);
    return status;
}
