#include "transform/defaults.h"

#include "base/uuid.h"
#include "base/version.h"
#include "transform/data_time.h"

#define SIGNATURE "firn-"

static void fill(struct envelope *envelope, int field, struct view text)
{
    if (!envelope->fields[field].data)
        envelope->fields[field] = text;
}

static struct view timestamp_text(int64_t micros, struct arena *scratch)
{
    char text[TIMESTAMP_SIZE];
    return arena_view(scratch, format_timestamp(micros, text));
}

static enum status take_time(struct envelope *envelope, struct view text, const char *path,
                             struct arena *scratch, struct failure *failure)
{
    int64_t micros;
    enum data_time found = parse_data_time(text, &micros);
    if (found == DATA_TIME_AMBIGUOUS)
        return fail_event(failure, FAILURE_UNREADABLE,
                          "'%s', the --time-field, is ambiguous: its digits may be a date or a "
                          "count since 1970; write it like 2026-01-31T05:00:00Z",
                          path);
    if (found == DATA_TIME_UNREADABLE)
        return fail_event(failure, FAILURE_UNREADABLE,
                          "'%s', the --time-field, is neither an ISO 8601 time nor a count of "
                          "seconds, milliseconds or microseconds",
                          path);
    envelope->fields[ATOMIC_COLLECTOR_TSTAMP] = timestamp_text(micros, scratch);
    return STATUS_OK;
}

static enum status fail_for_lack(const char *what, const char *path, struct failure *failure)
{
    if (path)
        return fail_event(failure, FAILURE_UNREADABLE,
                          "the event has no %s at '%s', the --%s-field, and a replay cannot make "
                          "one up",
                          what, path, what);
    return fail_event(failure, FAILURE_UNREADABLE,
                      "the event has no %s, and a replay cannot make one up; --time-field and "
                      "--id-field say where in its data they are",
                      what);
}

/* VIEW_NONE if the value is absent or null, and empty if it is no scalar. */
static struct view find_in_data(const struct envelope *envelope, const char *path,
                                const struct text_index *index, struct arena *scratch)
{
    struct view json = path ? json_at(index, envelope->data, path, scratch) : VIEW_NONE;
    if (!json.data || view_is(json, "null"))
        return VIEW_NONE;
    struct view text = json_scalar(index, json, scratch);
    return text.data ? text : VIEW("");
}

static void fill_from_key(struct envelope *envelope)
{
    struct view rest = envelope->schema, part;
    view_skip(&rest, VIEW("iglu:"));
    /* These four lie in the order of a key's parts. */
    for (int i = ATOMIC_EVENT_VENDOR; i <= ATOMIC_EVENT_VERSION && view_split(&rest, '/', &part);)
        fill(envelope, i++, part);
}

enum status defaults_fill(struct envelope *envelope, const struct defaults *defaults,
                          const struct text_index *index, struct arena *scratch,
                          struct lacks *lacks, struct failure *failure)
{
    struct view id = find_in_data(envelope, defaults->id_field, index, scratch);
    if (is_uuid(id)) {
        envelope->fields[ATOMIC_EVENT_ID] = id;
    } else if (id.len) {
        struct uuid hashed = uuid_derive(VIEW("id"), id);
        envelope->fields[ATOMIC_EVENT_ID] = arena_view(scratch, view_of(hashed.text));
    }
    bool has_id = envelope->fields[ATOMIC_EVENT_ID].data;
    fill(envelope, ATOMIC_EVENT_ID, defaults->id);
    fill(envelope, ATOMIC_EVENT, VIEW("unstruct"));
    fill(envelope, ATOMIC_V_COLLECTOR, VIEW(SIGNATURE FIRN_VERSION));
    fill(envelope, ATOMIC_V_ETL, VIEW(SIGNATURE FIRN_VERSION));
    fill_from_key(envelope);

    struct view time = find_in_data(envelope, defaults->time_field, index, scratch);
    *lacks = (struct lacks){defaults->id_field && !id.len, defaults->time_field && !time.data};
    enum status status =
        time.data ? take_time(envelope, time, defaults->time_field, scratch, failure) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    bool has_time = envelope->fields[ATOMIC_COLLECTOR_TSTAMP].data;
    if (defaults->needs_own_time && !has_time)
        return fail_for_lack("time", defaults->time_field, failure);
    if (defaults->needs_own_id && !has_id)
        return fail_for_lack("id", defaults->id_field, failure);
    if (!has_time)
        envelope->fields[ATOMIC_COLLECTOR_TSTAMP] = timestamp_text(defaults->time, scratch);
    return STATUS_OK;
}

bool is_unenriched(const struct envelope *envelope)
{
    /* An unenriched event that failed is loaded again as enriched JSON. */
    return envelope->form == FORM_SELF_DESCRIBING ||
           view_starts(envelope->fields[ATOMIC_V_ETL], VIEW(SIGNATURE));
}
