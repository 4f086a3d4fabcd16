#include "transform/transformer.h"

#include "base/utf8.h"
#include "transform/defaults.h"
#include "transform/entities.h"
#include "transform/failed_event.h"
#include "transform/flattened.h"
#include "transform/plain.h"
#include "transform/schema_field.h"

/* Failed events get wrapped in others only by mistakes, such as a loader reading its own topic. */
enum { MAX_RELOADS = 8 };
enum { MAX_DETAIL_BYTES = 400 };

/* The collector_tstamp of events that have none. */
struct default_time {
    int64_t micros;
    struct view text; /* In `room`, or VIEW_NONE at first. */
    char room[TIMESTAMP_SIZE];
};

struct transformer {
    const struct transform_rules *rules;
    drop_listener *on_drop;
    void *context;
    int64_t load_time;
    struct plain_columns plain;

    struct text_index index;
    struct envelope envelope;
    struct builder builder;
    struct entities entities;
    struct unflattener unflattener;
    struct adjustments adjustments;
    struct failure failure;
    bool is_reloaded; /* The event came out of a failed one. */
    struct uuid derived_id;
    struct default_time default_time;
    /* If not 0, the envelope's fields and this many of the builder's cells hold only defaults. They
     * point to nothing of the last event's, so the next event can keep them. */
    size_t default_cells;
    struct buf text; /* For repairing an event, and for its mark. */
    struct buf failed_event;
};

static void prepare_plain_columns(struct plain_columns *plain, const struct field *columns,
                                  const struct transform_rules *rules)
{
    plain_columns_init(plain, columns);
    plain->adjusts = rules->adjusts_plain_fields;
    /* A replay finds rows by these fields as the event has them. */
    if (rules->placing_field)
        plain->is_exact[rules->placing_field] = true;
    for (size_t i = 0; i < rules->naming_count; i++)
        plain->is_exact[rules->naming_fields[i]] = true;
}

struct transformer *transformer_new(struct planner *planner, const struct transform_rules *rules,
                                    drop_listener *on_drop, void *context)
{
    struct transformer *transformer = xcalloc(1, sizeof *transformer);
    transformer->rules = rules;
    transformer->on_drop = on_drop;
    transformer->context = context;
    transformer->entities.caster.builder = &transformer->builder;
    transformer->entities.plans.planner = planner;
    transformer->entities.validator = validator_new();
    transformer->entities.validation = rules->validation;
    transformer->entities.exit_on_missing_schema = rules->exit_on_missing_schema;
    transformer->entities.assumes_utc = rules->assumes_utc;
    transformer->entities.bypasses_cache = rules->bypasses_cache;
    if (planner)
        prepare_plain_columns(&transformer->plain, planner_columns(planner), rules);
    return transformer;
}

void transformer_free(struct transformer *transformer)
{
    if (!transformer)
        return;
    text_index_release(&transformer->index);
    vec_release(&transformer->builder.cells);
    arena_release(&transformer->builder.scratch);
    entities_release(&transformer->entities);
    unflattener_release(&transformer->unflattener);
    vec_release(&transformer->adjustments);
    buf_release(&transformer->text);
    buf_release(&transformer->failed_event);
    free(transformer);
}

void transformer_begin(struct transformer *transformer, int64_t load_time)
{
    transformer->load_time = load_time;
    transformer->default_cells = 0;
    plan_cache_tick(&transformer->entities.plans);
}

/* Returns whether the text had to be repaired. */
static bool index_text(struct transformer *transformer, struct view text)
{
    text_index_build(&transformer->index, text);
    if (likely(text_index_is_utf8(&transformer->index)))
        return false;
    transformer->text.len = 0;
    utf8_add_repaired(&transformer->text, text);
    text_index_build(&transformer->index,
                     arena_view(&transformer->builder.scratch, buf_view(&transformer->text)));
    return true;
}

/* Another program's failed event may hold anything. If that is no event, the wrapper is what fails,
 * because only the wrapper says where the payload came from. */
static COLD enum status fail_wrapper(struct transformer *transformer, struct view wrapper,
                                     struct view kind)
{
    struct failure *failure = &transformer->failure;
    transformer->index.text = wrapper;
    failure->kind = FAILURE_UNREADABLE;
    failure->problem_at = NULL;
    error_prefix(&failure->cause, "the payload of a failed event of the kind '%.*s' is no event",
                 VIEW_ARG(kind));
    return STATUS_BAD_EVENT;
}

/* Reads the event's envelope; of a failed event, that of its payload. */
static enum status unwrap(struct transformer *transformer, struct view text, struct outcome *out)
{
    struct arena *scratch = &transformer->builder.scratch;
    struct failure *failure = &transformer->failure;
    const char *schema = transformer->rules->schema;
    struct view wrapper = VIEW_NONE;
    struct reloaded reloaded = {0};
    for (int reloads = 0; reloads < MAX_RELOADS; reloads++) {
        out->repaired |= index_text(transformer, text);
        enum status status = envelope_read(&transformer->envelope, &transformer->index,
                                           schema ? view_of(schema) : VIEW_NONE, scratch, failure);
        const char *path = schema ? transformer->rules->schema_field : NULL;
        if (path && status == STATUS_OK && transformer->envelope.form == FORM_SELF_DESCRIBING)
            status = schema_field_read(&transformer->envelope, path, &transformer->index, scratch,
                                       failure);
        if (unlikely(status != STATUS_OK && reloaded.kind.data))
            return fail_wrapper(transformer, wrapper, reloaded.kind);
        if (status != STATUS_OK || likely(transformer->envelope.form != FORM_FAILED_EVENT))
            return status;

        wrapper = transformer->index.text;
        transformer->is_reloaded = true;
        status = failed_event_read(&transformer->envelope, &transformer->index, scratch, &reloaded,
                                   failure);
        out->mark = reloaded.mark;
        if (status != STATUS_OK)
            return status;
        text = reloaded.payload;
        if (!reloaded.is_raw)
            schema = NULL;
    }
    return fail_event(failure, FAILURE_UNREADABLE, "failed events are nested in each other");
}

static int64_t arrival_time(const struct transformer *transformer, const struct event *event)
{
    return event->origin.time ? event->origin.time : transformer->load_time;
}

static struct view default_time_text(struct default_time *time, int64_t micros)
{
    if (!time->text.data || time->micros != micros) {
        time->micros = micros;
        time->text = format_timestamp(micros, time->room);
    }
    return time->text;
}

static enum status fill_defaults(struct transformer *transformer, const struct event *event,
                                 struct outcome *out)
{
    struct view mark = out->mark;
    transformer->derived_id = derive_event_id(&event->origin, event->bytes);
    struct defaults defaults = {
        .id_field = transformer->rules->id_field,
        .time_field = transformer->rules->time_field,
        .id = mark.data ? mark_id(mark) : view_of(transformer->derived_id.text),
        .time = default_time_text(&transformer->default_time, arrival_time(transformer, event)),
        .needs_own_id = transformer->rules->needs_own_id,
        .needs_own_time = transformer->rules->needs_own_time,
    };
    return defaults_fill(&transformer->envelope, &defaults, &transformer->index,
                         &transformer->builder.scratch, &out->lacks, &transformer->failure);
}

static void start_event(struct transformer *transformer, const struct event *event,
                        struct outcome *out)
{
    *out = (struct outcome){0};
    transformer->builder.cells.count = 0;
    arena_reset(&transformer->builder.scratch);
    transformer->failure.problem_at = NULL;
    transformer->failure.schema_is_missing = false;
    transformer->is_reloaded = false;
    transformer->index.text = event->bytes;
}

static enum status read_envelope(struct transformer *transformer, const struct event *event,
                                 struct outcome *out)
{
    transformer->default_cells = 0;
    enum status status = unwrap(transformer, event->bytes, out);
    if (status == STATUS_OK && transformer->envelope.form == FORM_SELF_DESCRIBING)
        return fill_defaults(transformer, event, out);
    /* --id-field and --time-field do not apply to an enriched event. For a reloaded event they were
     * applied the first time. */
    if (!transformer->is_reloaded)
        out->lacks = (struct lacks){transformer->rules->id_field, transformer->rules->time_field};
    return status;
}

static enum status cast_plain_fields(struct transformer *transformer)
{
    struct builder *builder = &transformer->builder;
    const struct envelope *envelope = &transformer->envelope;
    struct failure *failure = &transformer->failure;

    /* load_tstamp comes first, since most tables are partitioned by it, and writers search a row
     * from the start. */
    builder_add_integer(builder, transformer->plain.load_tstamp->handle, transformer->load_time);
    enum status status =
        plain_cast(&transformer->plain, envelope, builder, &transformer->adjustments, failure);
    if (status != STATUS_OK)
        return status;
    int placing = transformer->rules->placing_field;
    if (unlikely(placing && !envelope->fields[placing].data))
        return fail_field(failure, placing, "'%s', the --time-column, is empty",
                          atomic_fields[placing].name);
    if (unlikely(lacks_naming_fields(transformer->rules, envelope->fields))) {
        int first = transformer->rules->naming_fields[0];
        return fail_field(failure, first,
                          "'%s' is empty, so --unique-key cannot tell the event from others",
                          atomic_fields[first].name);
    }
    return STATUS_OK;
}

static enum status build_row(struct transformer *transformer, const struct event *event,
                             struct outcome *out)
{
    const struct envelope *envelope = &transformer->envelope;
    struct failure *failure = &transformer->failure;
    enum status status = read_envelope(transformer, event, out);
    if (status == STATUS_OK)
        status = cast_plain_fields(transformer);
    if (status != STATUS_OK)
        return status;
    if (unlikely(envelope->form == FORM_FLATTENED))
        return flattened_cast(&transformer->unflattener, &transformer->entities,
                              &transformer->envelope, &transformer->index, failure);
    return entities_cast(&transformer->entities, envelope, &transformer->index, failure);
}

/* Makes the envelope and the plain cells of an event that is only data. If all of them are
 * defaults, two events of the same time differ only in `derived_id`, to which the id's cell points.
 */
static enum status wrap_data(struct transformer *transformer, const struct event *event,
                             struct outcome *out)
{
    const struct transform_rules *rules = transformer->rules;
    out->repaired = index_text(transformer, event->bytes);
    if (transformer->default_cells &&
        transformer->default_time.micros == arrival_time(transformer, event)) {
        transformer->derived_id = derive_event_id(&event->origin, event->bytes);
        transformer->envelope.data = transformer->index.text;
        transformer->builder.cells.count = transformer->default_cells;
        return STATUS_OK;
    }
    transformer->envelope = (struct envelope){
        FORM_SELF_DESCRIBING, .schema = view_of(rules->schema), .data = transformer->index.text};
    enum status status = fill_defaults(transformer, event, out);
    if (status == STATUS_OK)
        status = cast_plain_fields(transformer);
    bool has_only_defaults = status == STATUS_OK && !rules->id_field && !rules->time_field;
    transformer->default_cells = has_only_defaults ? transformer->builder.cells.count : 0;
    return status;
}

/* Casting checks the JSON too, so an event that can only be data need not be read twice. If it
 * fails, the usual way finds the cause. */
static enum status build_row_quickly(struct transformer *transformer, const struct event *event,
                                     struct outcome *out)
{
    const struct transform_rules *rules = transformer->rules;
    if (rules->schema && !rules->schema_field && view_starts(event->bytes, VIEW("{")) &&
        !may_be_failed_event(event->bytes)) {
        enum status status = wrap_data(transformer, event, out);
        if (likely(status == STATUS_OK))
            status = entities_cast(&transformer->entities, &transformer->envelope,
                                   &transformer->index, &transformer->failure);
        if (likely(status != STATUS_BAD_EVENT))
            return status;
        start_event(transformer, event, out);
    }
    return build_row(transformer, event, out);
}

static void report_drops(const struct transformer *transformer, struct view schema,
                         struct drops drops)
{
    if (unlikely(drops.count))
        transformer->on_drop(transformer->context, schema, drops.count, drops.example);
}

static int64_t collector_time(const struct transformer *transformer)
{
    const struct field *column = transformer->plain.fields[ATOMIC_COLLECTOR_TSTAMP];
    const struct cell *cell = transformer->builder.cells.items;
    while (cell->handle != column->handle)
        cell++;
    return column->type == TYPE_STRING ? 0 : cell->integer;
}

static COLD void write_failed_event(struct transformer *transformer, const struct event *event,
                                    size_t size, size_t size_limit, struct outcome *out)
{
    transformer->text.len = transformer->failed_event.len = 0;
    buf_add_mark(&transformer->text, &event->origin, event->bytes);
    struct failed_event failed = {
        .failure = &transformer->failure,
        .envelope = &transformer->envelope,
        .text = transformer->index.text,
        .full_len = size,
        .max_event_bytes = size_limit,
        .mark = out->mark.data ? out->mark : buf_view(&transformer->text),
    };
    failed_event_write(&transformer->failed_event, &failed);
    out->failed_event = buf_view(&transformer->failed_event);
    out->cause = transformer->failure.cause.text;
    out->failure_kind = transformer->failure.kind;
    if (out->failure_kind == FAILURE_SCHEMA || out->failure_kind == FAILURE_REFUSED)
        out->schema = transformer->failure.schema;
    if (transformer->failure.schema_is_missing)
        out->missing_schema = transformer->failure.schema;
}

static enum status check_whole(const struct event *event, size_t limit, struct failure *failure)
{
    if (unlikely(event->damage))
        return fail_event(failure, FAILURE_UNREADABLE, "%s", event->damage);
    if (unlikely(event->full_len > event->bytes.len))
        return fail_event(failure, FAILURE_TOO_LARGE,
                          "the event is larger than 'decompression.maxBytesSinglePayload' (%zu)",
                          limit);
    return STATUS_OK;
}

enum status transformer_run(struct transformer *transformer, const struct event *event,
                            struct outcome *out, struct error *err)
{
    struct builder *builder = &transformer->builder;
    const struct entities *entities = &transformer->entities;
    start_event(transformer, event, out);

    enum status status =
        check_whole(event, transformer->rules->max_event_bytes, &transformer->failure);
    if (likely(status == STATUS_OK))
        status = build_row_quickly(transformer, event, out);
    if (unlikely(status != STATUS_OK)) {
        if (status == STATUS_BAD_EVENT)
            write_failed_event(transformer, event, event->full_len,
                               transformer->rules->max_event_bytes, out);
        else
            *err = transformer->failure.cause;
        return status;
    }
    report_drops(transformer, VIEW("event"), transformer->envelope.drops);
    VEC_EACH (use, &entities->uses)
        report_drops(transformer, use->schema->uri, use->drops);
    out->repaired |= transformer->envelope.lone_surrogates || entities->lone_surrogates;
    out->adjustments = transformer->adjustments.items;
    out->adjustment_count = transformer->adjustments.count;
    out->uses = entities->uses.items;
    out->use_count = entities->uses.count;
    out->collector_time = collector_time(transformer);
    out->row = (struct row){planner_columns(entities->plans.planner), builder->cells.items,
                            .cell_count = builder->cells.count, .text = transformer->index.text};
    return STATUS_OK;
}

const struct view *transformer_peek(struct transformer *transformer, const struct event *event,
                                    size_t count)
{
    struct envelope *envelope = &transformer->envelope;
    struct view rest = event->bytes;
    transformer->default_cells = 0;
    if (likely(!view_starts(view_trim(rest), VIEW("{")))) {
        for (struct view *field = envelope->fields; field < envelope->fields + count; field++)
            if (!view_split(&rest, '\t', field) || !field->len)
                *field = VIEW_NONE;
        return envelope->fields;
    }
    struct outcome outcome;
    start_event(transformer, event, &outcome);
    if (unwrap(transformer, event->bytes, &outcome) != STATUS_OK)
        return NULL;
    struct defaults defaults = {.id_field = transformer->rules->id_field,
                                .time_field = transformer->rules->time_field,
                                .needs_own_time = true};
    if (outcome.mark.data && !transformer->rules->placing_field)
        defaults.id = mark_id(outcome.mark);
    if (envelope->form == FORM_SELF_DESCRIBING &&
        defaults_fill(envelope, &defaults, &transformer->index, &transformer->builder.scratch,
                      &outcome.lacks, &transformer->failure) != STATUS_OK)
        envelope->fields[ATOMIC_COLLECTOR_TSTAMP] = VIEW_NONE;
    return envelope->fields;
}

void transformer_refuse(struct transformer *transformer, const struct event *event,
                        const struct row_rejection *rejection, struct outcome *out)
{
    struct failure *failure = &transformer->failure;
    start_event(transformer, event, out);
    if (read_envelope(transformer, event, out) == STATUS_OK) {
        struct buf *detail = &transformer->text;
        detail->len = 0;
        utf8_add_repaired(detail, view_head(rejection->detail, MAX_DETAIL_BYTES));
        failure->kind = rejection->size_limit ? FAILURE_TOO_LARGE : FAILURE_REFUSED;
        error_set(&failure->cause, "%s%s%s", rejection->cause, detail->len ? ": " : "",
                  buf_string(detail));
    }
    write_failed_event(transformer, event, rejection->size, rejection->size_limit, out);
    out->cause = rejection->cause;
    out->schema = VIEW_NONE;
}
