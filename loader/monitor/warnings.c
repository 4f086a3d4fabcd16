#include "loader/monitor/warnings.h"

#include "base/calendar.h"
#include "base/hash.h"
#include "model/limits.h"
#include "schemas/types/names.h"

#include <inttypes.h>

/* Of each kind, BURST warnings go out at once, and then one in each INTERVAL. */
#define INTERVAL (10 * MICROS_PER_MINUTE)
/* A condition is news again once it has been absent for this long. */
#define QUIET_TIME MICROS_PER_HOUR

enum { BURST = 5, NAMED_COLUMNS = 4, LEAVES_BETWEEN_WARNINGS = 500 };

static const char *const warning_names[WARNING_KINDS] = {
    [WARNING_RECOVERY_COLUMN] = "FirnNewRecoveryColumn",
    [WARNING_MOST_EVENTS_FAIL] = "FirnMostEventsFail",
    [WARNING_COLUMN_LIMIT] = "FirnNearColumnLimit",
};

/* Subjects share a few slots, so endless subjects soon count as repeats too. */
static bool is_repeat(struct warning_state *state, uint64_t subject, int64_t now)
{
    int64_t *until = &state->repeats_until[subject % WARNING_SUBJECTS];
    bool repeats = now < *until;
    *until = now + QUIET_TIME;
    return repeats;
}

/* The schema whose data went to this recovery column. If no schema of the window fits the column's
 * name, a few words in its place. */
static const char *schema_of_column(const struct schema_stats *schemas, const char *column)
{
    const char *found = "a schema";
    struct arena arena = ARENA_INIT;
    struct column_name parts;
    const struct schema_counts *counts;
    bool is_parsed = column_name_parse(column, &parts);
    for (size_t cursor = 0; is_parsed && (counts = map_next(&schemas->by_name, &cursor));) {
        struct schema_key key;
        if ((counts->events || counts->entities) && key_parse(view_of(counts->schema), &key) &&
            !version_compare(key.version, parts.version) &&
            view_is(parts.family, family_column_name(&arena, &key, parts.role)))
            found = counts->schema;
    }
    arena_release(&arena);
    return found;
}

static void check_recovery_columns(struct warning_state *state, const struct result *window)
{
    struct buf text = BUF_INIT;
    size_t count = 0;
    VEC_EACH (change, &window->changes)
        if (change->is_recovery && count++ < NAMED_COLUMNS)
            buf_printf(&text, "%sthe data of %s goes to the new recovery column '%s'",
                       text.len ? "; " : "", schema_of_column(&window->stats.schemas, change->path),
                       change->path);
    if (count > NAMED_COLUMNS)
        buf_printf(&text, "; and %zu more, which the log names", count - NAMED_COLUMNS);
    if (count) {
        state->unsent++;
        error_set(&state->latest, "%s", buf_string(&text));
        error_hint(&state->latest,
                   "'firn lint' on the schemas says what broke; once a later version supersedes "
                   "the broken one, 'firn repair' moves the values back (docs/runbook.md, \"A "
                   "schema broke\")");
    }
    buf_release(&text);
}

/* Returns how many events failed on the schema that most did. */
static uint64_t find_worst_schema(const struct schema_stats *schemas, const char **schema)
{
    uint64_t most = 0;
    const struct schema_counts *counts;
    *schema = NO_SCHEMA;
    for (size_t cursor = 0; (counts = map_next(&schemas->by_name, &cursor));) {
        uint64_t failed = 0;
        for (size_t i = 0; i < FAILED_CLASS_COUNT; i++)
            failed += counts->failures[i];
        if (failed > most && !is_stand_in(view_of(counts->schema))) {
            most = failed;
            *schema = counts->schema;
        }
    }
    return most;
}

static void check_failed_share(struct warning_state *state, const struct load_stats *stats,
                               int64_t now)
{
    if (stats->failed <= stats->loaded)
        return;
    const char *schema;
    uint64_t failed_on_schema = find_worst_schema(&stats->schemas, &schema);
    if (is_repeat(state, hash_view(view_of(schema)), now))
        return;
    state->unsent++;
    error_set(&state->latest, "%" PRIu64 " of a window's %" PRIu64 " events failed", stats->failed,
              stats->failed + stats->loaded);
    if (failed_on_schema)
        error_append(&state->latest, ", %" PRIu64 " of them on %s", failed_on_schema, schema);
    struct stats_entries causes = stats_sorted(&stats->causes);
    if (causes.count)
        error_append(&state->latest, "; the commonest cause, first at %s: %s",
                     causes.items[0]->first, causes.items[0]->name);
    vec_release(&causes);
    error_hint(&state->latest,
               "they are stored as failed events; 'firn failed --show 3' prints some, and 'firn "
               "failed --retry' loads them once the cause is mended (docs/runbook.md, \"Events are "
               "failing\")");
}

void warnings_check_window(struct warnings *warnings, const struct result *window, int64_t now)
{
    check_recovery_columns(&warnings->kinds[WARNING_RECOVERY_COLUMN], window);
    check_failed_share(&warnings->kinds[WARNING_MOST_EVENTS_FAIL], &window->stats, now);
    warnings_check_columns(warnings, &window->changes.after, false, now);
}

void warnings_check_columns(struct warnings *warnings, const struct census *columns, bool is_silent,
                            int64_t now)
{
    struct warning_state *state = &warnings->kinds[WARNING_COLUMN_LIMIT];
    struct column_counts counts = columns->counts;
    if (!counts.is_near_limit || is_repeat(state, counts.leaves / LEAVES_BETWEEN_WARNINGS, now) ||
        is_silent)
        return;
    state->unsent++;
    error_set(&state->latest,
              "%zu of %d leaf columns are in use, and past that limit the events that need a new "
              "one fail; the widest column is '%s', with %zu",
              counts.leaves, MAX_TABLE_LEAVES, columns->widest, columns->widest_leaves);
    error_hint(&state->latest,
               "'firn status' shows which schemas are in use; 'skipSchemas' leaves schemas out, "
               "and 'firn repair --drop-empty' drops recovery columns (docs/runbook.md, \"A schema "
               "broke\")");
}

bool warnings_take(struct warnings *warnings, int64_t now, bool is_last_chance, struct warning *out)
{
    for (enum warning_kind kind = 0; kind < WARNING_KINDS; kind++) {
        struct warning_state *state = &warnings->kinds[kind];
        if (!state->unsent || (state->paid_until - now > (BURST - 1) * INTERVAL && !is_last_chance))
            continue;
        *out = (struct warning){warning_names[kind], state->latest};
        if (state->unsent > 1)
            error_prefix(&out->message, "the latest of %zu such warnings", state->unsent);
        state->unsent = 0;
        state->paid_until = MAX(state->paid_until, now) + INTERVAL;
        return true;
    }
    return false;
}
