#include "transform/flattened.h"

#include "base/log.h"
#include "base/utf8.h"
#include "schemas/types/names.h"

#include <stdatomic.h>

enum { MAX_SHOWN_NAME = 200 };

struct reading {
    struct unflattener *unflattener;
    struct entities *entities;
    struct envelope *envelope;
    const struct text_index *index;
    struct failure *failure;
    struct arena *scratch;
    struct restorer *restorer;
};

/* One entity or event in a column. */
struct datum {
    struct view column;
    enum role role;
    struct lexer lexer;
};

/* How well data fits a version, as a sum. Losing no key counts for more than being valid. */
enum { FITS_TYPES = 1, IS_VALID = 2, HAS_ALL_FIELDS = 4 };
enum { FITS_WHOLLY = FITS_TYPES + IS_VALID + HAS_ALL_FIELDS };

static bool is_in_column_of_successor(struct reading *reading, struct datum datum,
                                      const struct plan *plan)
{
    struct schema_key key;
    return plan->successor.data && key_parse(plan->successor, &key) &&
           view_is(datum.column, family_column_name(reading->scratch, &key, datum.role));
}

/* Appends the data as the version `uri` has it. `*plan` is NULL if that version is missing. */
static enum status add_data(struct reading *reading, struct datum datum, struct view uri,
                            const struct plan **plan)
{
    struct plan_cache *plans = &reading->entities->plans;
    struct error *err = &reading->failure->cause;
    struct known_schema *schema;
    reading->failure->kind = FAILURE_SCHEMA;
    reading->failure->schema = uri;
    enum status status = plan_cache_find(plans, uri, datum.role, &schema, err);
    *plan = status == STATUS_OK && schema ? schema->plan : NULL;
    /* A row's event_version is the one that was sent, but its fields may be the successor's. */
    if (*plan && is_in_column_of_successor(reading, datum, *plan)) {
        status = plan_cache_find(plans, (*plan)->successor, datum.role, &schema, err);
        *plan = status == STATUS_OK && schema ? schema->plan : *plan;
        status = status == STATUS_BAD_EVENT ? STATUS_OK : status;
    }
    restore_data(reading->restorer, &datum.lexer, *plan ? (*plan)->cast : NULL);
    return status;
}

static int fitness_of(struct reading *reading, struct view data, const struct plan *plan)
{
    struct entities *entities = reading->entities;
    struct caster *caster = &entities->caster;
    if (!plan || !plan->cast)
        return 0;
    text_index_build(&reading->unflattener->index, data);
    struct lexer start = lexer_over(&reading->unflattener->index, data), lexer = start;
    lex_skip(&lexer);
    if (lexer.problem)
        return 0;
    size_t cell_count = caster->builder->cells.count;
    lexer = start;
    caster->careful = true;
    caster->lenient = caster->keeps_integers = false;
    caster->drops = (struct drops){0};
    caster->time_syntax = entities_time_syntax(entities, plan);
    bool fits = cast_data(caster, &lexer, plan->cast);
    caster->builder->cells.count = cell_count;
    if (!fits)
        return 0;
    const struct rule *rule = plan_rule(plan);
    bool is_valid = rule && validator_accepts(entities->validator, rule, &start);
    return FITS_TYPES + (is_valid ? IS_VALID : 0) + (caster->drops.count ? 0 : HAS_ALL_FIELDS);
}

/* Chooses the first of the candidates that the data fits best. */
static enum status choose(struct reading *reading, struct datum datum, struct candidates candidates,
                          struct view *out)
{
    struct buf *text = &reading->restorer->text;
    size_t start = text->len;
    int best = 0;
    *out = candidates.uris[0];
    for (size_t i = 0; i < candidates.count && candidates.count > 1 && best != FITS_WHOLLY; i++) {
        const struct plan *plan;
        enum status status = add_data(reading, datum, candidates.uris[i], &plan);
        if (status != STATUS_OK && status != STATUS_BAD_EVENT)
            return status;
        int fitness = fitness_of(reading, view_after(buf_view(text), start), plan);
        text->len = start;
        if (fitness > best) {
            best = fitness;
            *out = candidates.uris[i];
        }
    }
    return STATUS_OK;
}

static struct column_clues clues_of(struct reading *reading, struct datum datum)
{
    struct view data = lex_skip(&datum.lexer);
    struct view version = json_at(reading->index, data, SCHEMA_VERSION_FIELD, reading->scratch);
    struct column_clues clues = {datum.column,
                                 .version = json_scalar(reading->index, version, reading->scratch)};
    if (datum.role == ROLE_EVENT) {
        clues.event_vendor = reading->envelope->fields[ATOMIC_EVENT_VENDOR];
        clues.event_name = reading->envelope->fields[ATOMIC_EVENT_NAME];
        clues.event_version = reading->envelope->fields[ATOMIC_EVENT_VERSION];
    }
    return clues;
}

static enum status lack_schema(struct reading *reading, struct column_clues clues)
{
    struct failure *failure = reading->failure;
    struct version version;
    failure->kind = FAILURE_SCHEMA;
    failure->schema = utf8_head(clues.column, MAX_SHOWN_NAME);
    error_set(&failure->cause, "no registry has a schema for the column '%.*s'",
              VIEW_ARG(failure->schema));
    if (clues.version.len && version_parse(clues.version, &version))
        error_append(&failure->cause, " in version " VERSION_FORMAT, VERSION_ARG(version));
    return entities_lack_schema(reading->entities, reading->envelope, failure);
}

/* Appends {"schema": ..., "data": ...} for the lexer's next value. */
static enum status add_described(struct reading *reading, struct view column, enum role role,
                                 struct lexer *lexer)
{
    struct buf *out = &reading->restorer->text;
    struct datum datum = {column, role, *lexer};
    struct column_clues clues = clues_of(reading, datum);
    struct candidates candidates;
    struct view uri = VIEW_NONE;
    const struct plan *plan;
    lex_skip(lexer);
    reading->failure->kind = FAILURE_UNREADABLE;
    enum status status =
        column_schemas_find(&reading->unflattener->schemas, reading->entities->plans.planner, clues,
                            &candidates, &reading->failure->cause);
    if (status == STATUS_OK)
        status = candidates.count ? choose(reading, datum, candidates, &uri)
                                  : lack_schema(reading, clues);
    if (status != STATUS_OK)
        return status;
    buf_add_string(out, "{\"schema\":\"");
    buf_add_view(out, uri);
    buf_add_string(out, "\",\"data\":");
    status = add_data(reading, datum, uri, &plan);
    buf_add_char(out, '}');
    return status;
}

static enum status add_entities(struct reading *reading, struct view column, struct lexer lexer)
{
    struct buf *out = &reading->restorer->text;
    enum status status = STATUS_OK;
    if (lex_peek(&lexer) != '[')
        return fail_event(reading->failure, FAILURE_UNREADABLE,
                          "'%.*s' is not an array of entities",
                          VIEW_ARG(utf8_head(column, MAX_SHOWN_NAME)));
    for (bool more = lex_first(&lexer, '['); more && status == STATUS_OK;
         more = lex_next(&lexer, ']')) {
        buf_add_string(out, out->len > 1 ? "," : "");
        status = add_described(reading, column, ROLE_ENTITY, &lexer);
    }
    return status;
}

static enum status carry_kept(struct reading *reading, struct lexer lexer)
{
    struct buf *text = &reading->restorer->text;
    struct envelope *envelope = reading->envelope;
    size_t start = text->len;
    restore_json(reading->restorer, &lexer);
    struct view records = arena_view(reading->scratch, view_after(buf_view(text), start));
    text->len = start;
    enum undeclared undeclared = planner_rules(reading->entities->plans.planner)->undeclared;
    if (view_is(records, "[]"))
        return STATUS_OK;
    if (undeclared == UNDECLARED_FAIL)
        return fail_event(reading->failure, FAILURE_UNREADABLE,
                          "the row has '" UNDECLARED_COLUMN "', and 'undeclaredKeys' is fail");
    if (undeclared == UNDECLARED_DROP)
        envelope->drops = (struct drops){envelope->drops.count + 1, VIEW(UNDECLARED_COLUMN)};
    else if (view_starts(records, VIEW("[")))
        envelope->kept = records;
    else
        return fail_event(reading->failure, FAILURE_UNREADABLE,
                          "'" UNDECLARED_COLUMN "' is not a JSON array");
    return STATUS_OK;
}

/* Whether a member only repeats plain fields: the SDKs' geo_location, or the day that a Delta table
 * is partitioned by. */
static bool is_derived(struct view name)
{
    struct view stem = view_head(name, name.len - MIN(name.len, strlen("_date")));
    if (!view_is(view_after(name, stem.len), "_date"))
        return view_is(name, "geo_location");
    int field = atomic_find(stem);
    return field >= 0 ? atomic_fields[field].type == TYPE_TIMESTAMP : view_is(stem, LOAD_TSTAMP);
}

/* Lists the columns that have a value, counts the members that are dropped, and tells which kind
 * of program wrote the event. */
static enum flattener find_columns(struct reading *reading, struct flat_members *out)
{
    struct envelope *envelope = reading->envelope;
    struct lexer lexer = lexer_over(reading->index, reading->index->text);
    bool is_row = false;
    envelope->drops = (struct drops){0};
    for (bool more = lex_first(&lexer, '{'); more; more = lex_next(&lexer, '}')) {
        struct view name = lex_key(&lexer, reading->scratch);
        bool is_null = lex_peek(&lexer) == 'n';
        struct flat_member member = {name, lexer};
        lex_skip(&lexer);
        if (is_like_schema_column(name) || view_is(name, UNDECLARED_COLUMN)) {
            /* An SDK writes only the columns that the event has, and only those of schemas. */
            is_row |= is_null || view_is(name, UNDECLARED_COLUMN);
            if (!is_null)
                vec_push(out, member);
        } else if (view_is(name, LOAD_TSTAMP)) {
            is_row = true;
        } else if (!is_null && atomic_find(name) < 0 && !is_derived(name)) {
            envelope->drops = (struct drops){envelope->drops.count + 1, name};
        }
    }
    struct view time = envelope->fields[ATOMIC_COLLECTOR_TSTAMP];
    if (memmem(time.data, time.len, " UTC", strlen(" UTC")))
        return FLATTENED_BY_BIGQUERY;
    return is_row ? FLATTENED_BY_TABLE : FLATTENED_BY_SDK;
}

/* Writes the array of entities, and after it the wrapped event. */
static enum status wrap_columns(struct reading *reading, const struct flat_members *columns)
{
    struct buf *out = &reading->restorer->text;
    struct flat_member *event = NULL, *kept = NULL;
    enum status status = STATUS_OK;
    out->len = 0;
    buf_add_char(out, '[');
    for (size_t i = 0; i < columns->count && status == STATUS_OK; i++) {
        struct flat_member *column = &columns->items[i];
        if (view_is(column->name, UNDECLARED_COLUMN))
            kept = column;
        else if (view_starts(column->name, VIEW("contexts_")))
            status = add_entities(reading, column->name, column->value);
        else if (!event)
            event = column;
        else
            status = fail_event(reading->failure, FAILURE_UNREADABLE,
                                "several 'unstruct_event_' columns have a value");
    }
    buf_add_char(out, ']');
    size_t entities_len = out->len;
    if (status == STATUS_OK && event) {
        buf_add_string(out, "{\"schema\":\"" EVENT_WRAPPER "0-0\",\"data\":");
        status = add_described(reading, event->name, ROLE_EVENT, &event->value);
        buf_add_char(out, '}');
    }
    if (status == STATUS_OK && kept)
        status = carry_kept(reading, kept->value);

    struct view text = buf_view(out), *fields = reading->envelope->fields;
    fields[ATOMIC_CONTEXTS] = view_head(text, entities_len);
    fields[ATOMIC_UNSTRUCT_EVENT] = event ? view_after(text, entities_len) : VIEW_NONE;
    return status;
}

static void warn_of_possible_rows(void)
{
    static atomic_bool has_warned;
    if (has_warned || atomic_exchange(&has_warned, true))
        return;
    log_warning("flattened events without '" LOAD_TSTAMP
                "' are read as an SDK's, but some look like a table's rows; JSON text in their "
                "fields is stored as a string, in quotes");
    log_hint("if they come from 'firn scan --columns' or a query, select '" LOAD_TSTAMP "' too");
}

enum status flattened_cast(struct unflattener *unflattener, struct entities *entities,
                           struct envelope *envelope, const struct text_index *index,
                           struct failure *failure)
{
    struct restorer *restorer = &unflattener->restorer;
    restorer->scratch = &entities->caster.builder->scratch;
    struct reading reading = {unflattener, entities,          envelope, index,
                              failure,     restorer->scratch, restorer};
    column_schemas_tick(&unflattener->schemas, entities->plans.planner);
    unflattener->columns.count = 0;
    restorer->flattener = find_columns(&reading, &unflattener->columns);
    enum status status = wrap_columns(&reading, &unflattener->columns);
    if (status != STATUS_OK)
        return status;
    if (restorer->may_be_row)
        warn_of_possible_rows();
    text_index_build(&unflattener->index, buf_view(&restorer->text));
    status = entities_cast(entities, envelope, &unflattener->index, failure);
    failure->problem_at = NULL; /* It points into the rewrapped text, not into the event. */
    return status;
}

void unflattener_release(struct unflattener *unflattener)
{
    column_schemas_release(&unflattener->schemas);
    restorer_release(&unflattener->restorer);
    text_index_release(&unflattener->index);
    vec_release(&unflattener->columns);
}
