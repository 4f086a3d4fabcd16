/* Nearly every event gets through in one quick pass, which stops at the first oddity without asking
 * why. Such an event is read again: once to check its JSON, and once with care. */
#include "transform/entities.h"

#include "schemas/types/names.h"
#include "transform/defaults.h"

enum pass { PASS_QUICK, PASS_CHECK, PASS_CAREFUL };

struct reading {
    struct entities *entities;
    const struct envelope *envelope;
    const struct text_index *index;
    struct failure *failure;
    struct builder *builder;
    enum pass pass;
    struct lexer lexer;
    bool validating;
    bool invalid;        /* The latest data that failed fitted its column, but was not valid. */
    const char *refusal; /* Or why an undeclared key of that data fails the event. */
    size_t data_count;   /* Counts the entities that are read, skipped ones too. */
    bool scattered;      /* One column has several lists. */
};

/* An object {"schema": ..., "data": ...} whose data the lexer is about to read. */
struct described {
    struct view uri;
    const char *end; /* NULL if it is yet to be found. */
};

static void find_members(struct lexer *lexer, struct arena *scratch, struct described *out)
{
    const char *data = NULL;
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct view key = lex_key(lexer, scratch);
        if (view_is(key, "schema"))
            out->uri = lex_string(lexer, scratch);
        else if (view_is(key, "data"))
            data = lex_skip(lexer).data;
        else
            lex_skip(lexer);
    }
    if (lexer->problem)
        return;
    out->end = lexer->at;
    if (out->uri.data && data)
        lexer->at = data;
    else
        lex_reject(lexer, "an object lacks 'schema' or 'data'");
}

/* As open_described, for JSON that is not compact or has its members in another order. */
static struct described open_spaced(struct reading *reading)
{
    struct lexer *lexer = &reading->lexer;
    struct described described = {0};
    if (reading->pass == PASS_QUICK) {
        const char *start = lexer->at;
        if (lex_take(lexer, '{') && lex_take_text(lexer, VIEW("\"schema\":"))) {
            struct view uri = lex_string(lexer, &reading->builder->scratch);
            if (lex_take(lexer, ',') && lex_take_text(lexer, VIEW("\"data\":"))) {
                lexer->depth++;
                return (struct described){.uri = uri};
            }
        }
        lexer->at = start;
    }
    find_members(lexer, &reading->builder->scratch, &described);
    return described;
}

static ALWAYS_INLINE struct described open_described(struct reading *reading)
{
    struct lexer *lexer = &reading->lexer;
    struct lexer near = *lexer;
    struct view uri;
    if (likely(reading->pass == PASS_QUICK && lex_take_adjacent(&near, VIEW("{\"schema\":")) &&
               lex_take_plain_string(&near, &uri) &&
               lex_take_adjacent(&near, VIEW(",\"data\":")))) {
        lexer->at = near.at;
        lexer->depth++;
        return (struct described){.uri = uri};
    }
    return open_spaced(reading);
}

static ALWAYS_INLINE void close_described(struct lexer *lexer, struct described described)
{
    if (described.end)
        lexer->at = MIN(described.end, lexer->end);
    else if (lex_next(lexer, '}'))
        lex_fail(lexer, "more members follow"); /* The careful pass handles further members. */
}

/* Entities of one column that follow each other share a list. */
static void enter_list(struct reading *reading, uint32_t handle)
{
    struct entities *entities = reading->entities;
    const struct cell *cells = reading->builder->cells.items;
    if (entities->lists.count && cells[*vec_last(&entities->lists) - 1].handle == handle)
        return;
    for (size_t i = 0; i < entities->lists.count && !reading->scattered; i++)
        reading->scattered = cells[entities->lists.items[i] - 1].handle == handle;
    vec_push(&entities->lists, builder_open(reading->builder, handle));
}

static bool is_valid(struct reading *reading, const struct plan *plan, const struct lexer *data)
{
    const struct rule *rule = plan_rule(plan);
    reading->invalid = !rule || !validator_accepts(reading->entities->validator, rule, data);
    return !reading->invalid;
}

/* Valid data that does not fit its column can still be kept. */
static COLD bool cast_leniently(struct reading *reading, const struct plan *plan,
                                const struct lexer *data, size_t cell_count)
{
    struct caster *caster = &reading->entities->caster;
    if (reading->pass != PASS_CAREFUL || plan->undeclared != UNDECLARED_KEEP)
        return false;
    bool may_be_kept = is_valid(reading, plan, data);
    reading->invalid = false; /* The cast's error says more. */
    if (!may_be_kept)
        return false;
    reading->lexer = *data;
    reading->builder->cells.count = cell_count;
    caster->drops = (struct drops){0};
    return cast_valid_data(caster, &reading->lexer, plan->cast);
}

/* The index that the entity being read will have in the column with this handle. Few events need
 * it, so the uses are only counted here. */
static int64_t next_index(struct entities *entities, uint32_t list_handle)
{
    for (; entities->counted_uses < entities->uses.count; entities->counted_uses++) {
        uint32_t handle = entities->uses.items[entities->counted_uses].schema->plan->list_handle;
        while (entities->list_sizes.count <= handle)
            vec_push(&entities->list_sizes, 0);
        entities->list_sizes.items[handle]++;
    }
    return list_handle < entities->list_sizes.count ? entities->list_sizes.items[list_handle] : 0;
}

/* Returns false if the event must fail because of the caster's drops. */
static bool settle_drops(struct reading *reading, const struct known_schema *schema, enum role role,
                         const struct lexer *data)
{
    struct entities *entities = reading->entities;
    struct caster *caster = &entities->caster;
    if (schema->plan->undeclared == UNDECLARED_DROP || reading->lexer.problem)
        return true;
    if (schema->plan->undeclared == UNDECLARED_FAIL) {
        reading->refusal = "is not declared, and 'undeclaredKeys' is fail";
        return false;
    }
    int64_t index = role == ROLE_ENTITY ? next_index(entities, schema->plan->list_handle) : -1;
    reading->refusal =
        kept_add(&entities->kept, caster, (struct kept_origin){schema, index}, *data);
    if (!reading->refusal)
        caster->drops.count = 0;
    return !reading->refusal;
}

static void add_cached_cells(struct cells *cells, const struct cached_entity *cached)
{
    vec_reserve(cells, cached->cell_count);
    memcpy(cells->items + cells->count, cached->cells, cached->cell_count * sizeof(struct cell));
    cells->count += cached->cell_count;
}

static bool take_cached(struct reading *reading, struct known_schema *schema,
                        struct cached_entity *cached)
{
    if (reading->validating && !cached->is_valid) {
        cached->is_valid = is_valid(reading, schema->plan, &reading->lexer);
        if (!cached->is_valid)
            return false;
    }
    add_cached_cells(&reading->builder->cells, cached);
    reading->entities->caster.drops = cached->drops;
    reading->lexer.at += cached->text.len;
    if (!schema->plan->on_trial && !schema->plan->holds_nothing)
        vec_push(&reading->entities->recalled, (struct known_entity){schema, cached});
    return true;
}

static ALWAYS_INLINE bool cast_and_validate(struct reading *reading, struct known_schema *schema,
                                            enum role role, const struct lexer *data)
{
    struct entities *entities = reading->entities;
    struct caster *caster = &entities->caster;
    if (role == ROLE_ENTITY && reading->pass == PASS_QUICK && !entities->bypasses_cache &&
        cache_is_worth_asking(&schema->cache_debt)) {
        struct cached_entity *cached = entity_cache_find(&entities->cache, schema, caster, data);
        if (cached)
            return take_cached(reading, schema, cached);
    }
    size_t first_cell = reading->builder->cells.count;
    if (unlikely(!cast_data(caster, &reading->lexer, schema->plan->cast)))
        return cast_leniently(reading, schema->plan, data, first_cell);
    return !reading->validating || is_valid(reading, schema->plan, data);
}

/* Casts the data by one plan. If the data does not fit or is not valid, the row is left as it
 * was. */
static ALWAYS_INLINE bool try_plan(struct reading *reading, struct known_schema *schema,
                                   enum role role)
{
    struct entities *entities = reading->entities;
    struct caster *caster = &entities->caster;
    struct cells *cells = &reading->builder->cells;
    const struct plan *plan = schema->plan;
    if (unlikely(!plan->cast)) {
        lex_skip(&reading->lexer);
        return true;
    }
    struct lexer before = reading->lexer;
    size_t cell_count = cells->count, list_count = entities->lists.count;
    bool in_list = role == ROLE_ENTITY && !plan->holds_nothing;
    if (in_list)
        enter_list(reading, plan->list_handle);
    caster->version = plan->version;
    caster->keeps_integers = plan->undeclared == UNDECLARED_KEEP;
    caster->time_syntax = entities_time_syntax(entities, plan);
    caster->drops = (struct drops){0};
    reading->invalid = false;
    reading->refusal = NULL;
    bool fits = cast_and_validate(reading, schema, role, &before);
    if (unlikely(!fits || (caster->drops.count && !settle_drops(reading, schema, role, &before)))) {
        reading->lexer = before;
        cells->count = cell_count;
        entities->lists.count = list_count;
        return false;
    }
    if (in_list)
        builder_close(reading->builder, *vec_last(&entities->lists));
    else if (plan->holds_nothing || cell_is_null(&cells->items[cell_count]))
        cells->count = cell_count;
    vec_push(&entities->uses, (struct use){schema, caster->drops});
    return true;
}

enum status entities_lack_schema(const struct entities *entities, const struct envelope *envelope,
                                 struct failure *failure)
{
    failure->schema_is_missing = true;
    if (!entities->exit_on_missing_schema || is_unenriched(envelope))
        return STATUS_BAD_EVENT;
    error_hint(&failure->cause,
               "add its registry with --iglu or --iglu-config, drop its data with 'skipSchemas', "
               "or let such events fail with 'exitOnMissingIgluSchema=false'");
    return STATUS_FATAL;
}

static COLD enum status missing_schema(struct reading *reading)
{
    return reading->pass == PASS_QUICK
               ? STATUS_BAD_EVENT
               : entities_lack_schema(reading->entities, reading->envelope, reading->failure);
}

static void add_invalidity(struct buf *out, struct reading *reading, const struct plan *plan)
{
    const struct rule *rule = plan_rule(plan);
    if (!rule) {
        buf_printf(out, "the schema is unusable for validation: %s", plan_flaw(plan));
        return;
    }
    struct violations first = {0};
    struct instance data = {reading->lexer, "the data"};
    validator_explain(reading->entities->validator, rule, &data, 1, &first);
    VEC_EACH (violation, &first)
        buf_printf(out, "%s [%s]", violation->message, violation->keyword);
    violations_release(&first);
}

static void add_misfit(struct buf *out, const struct entities *entities)
{
    const struct cast_error *misfit = &entities->caster.cast_error;
    buf_add_cast_error(out, misfit);
    if (misfit->found == '"' && misfit->field->type == TYPE_TIMESTAMP && !entities->assumes_utc)
        buf_add_string(out, "; 'timesWithoutZone = utc' takes a time without an offset as UTC");
}

static COLD enum status cast_error(struct reading *reading, struct view uri,
                                   const struct plan *plan)
{
    if (reading->pass == PASS_QUICK)
        return STATUS_BAD_EVENT;
    struct buf why = BUF_INIT;
    if (reading->invalid)
        add_invalidity(&why, reading, plan);
    else if (reading->refusal)
        buf_printf(&why, "the key '%.*s' %s", VIEW_ARG(reading->entities->caster.drops.example),
                   reading->refusal);
    else
        add_misfit(&why, reading->entities);
    error_set(&reading->failure->cause, "%.*s: %s", VIEW_ARG(uri), buf_string(&why));
    buf_release(&why);
    return STATUS_BAD_EVENT;
}

static enum status check_data(struct reading *reading, struct view uri)
{
    struct schema_key key;
    if (key_parse(uri, &key))
        lex_skip(&reading->lexer);
    else
        lex_reject(&reading->lexer, "a 'schema' is not like iglu:com.acme/name/jsonschema/1-0-0");
    return STATUS_OK;
}

/* Casts the data by the version that supersedes its own, or else by its own. */
static enum status read_superseded(struct reading *reading, struct view uri,
                                   struct known_schema *schema, enum role role)
{
    struct known_schema *successor;
    enum status status = plan_cache_find(&reading->entities->plans, schema->plan->successor, role,
                                         &successor, &reading->failure->cause);
    if (status == STATUS_OK && successor && try_plan(reading, successor, role))
        return STATUS_OK;
    if (status != STATUS_OK && status != STATUS_BAD_EVENT)
        return status;
    if (reading->pass != PASS_QUICK && try_plan(reading, schema, role))
        return STATUS_OK;
    return cast_error(reading, uri, schema->plan);
}

static ALWAYS_INLINE enum status read_data(struct reading *reading, struct view uri, enum role role)
{
    if (unlikely(reading->pass == PASS_CHECK || reading->lexer.problem))
        return reading->lexer.problem ? STATUS_OK : check_data(reading, uri);
    struct plan_cache *plans = &reading->entities->plans;
    struct failure *failure = reading->failure;
    failure->kind = FAILURE_SCHEMA;
    failure->schema = uri;

    struct known_schema *schema;
    enum status status = plan_cache_find(plans, uri, role, &schema, &failure->cause);
    if (unlikely(status != STATUS_OK || !schema))
        return status != STATUS_OK ? status : missing_schema(reading);
    if (unlikely(schema->plan->successor.data))
        return read_superseded(reading, uri, schema, role);
    return likely(try_plan(reading, schema, role)) ? STATUS_OK
                                                   : cast_error(reading, uri, schema->plan);
}

static ALWAYS_INLINE enum status read_described(struct reading *reading, enum role role)
{
    reading->data_count++;
    struct described described = open_described(reading);
    enum status status = read_data(reading, described.uri, role);
    close_described(&reading->lexer, described);
    return status;
}

static enum status read_array(struct reading *reading)
{
    struct lexer *lexer = &reading->lexer;
    for (bool more = lex_first(lexer, '['); more; more = lex_next(lexer, ']')) {
        enum status status = read_described(reading, ROLE_ENTITY);
        if (unlikely(status != STATUS_OK))
            return status;
    }
    return STATUS_OK;
}

static ALWAYS_INLINE bool is_wrapper(struct view uri, struct view family)
{
    if (!view_equal_inline(view_head(uri, family.len), family))
        return false;
    struct view rest = view_after(uri, family.len);
    if (likely(rest.len == 3 && is_digit(rest.data[0]) && rest.data[1] == '-'))
        return is_digit(rest.data[2]);
    /* The version is read from its model on, which ends `family`. */
    struct version version;
    return version_parse(view_after(uri, family.len - 2), &version);
}

static enum status read_wrapped(struct reading *reading, enum role role)
{
    struct lexer *lexer = &reading->lexer;
    if (role == ROLE_ENTITY && reading->envelope->form != FORM_TSV && lex_peek(lexer) == '[')
        return read_array(reading);

    if (unlikely(lex_peek(lexer) == '"'))
        lex_reject(lexer, "it is in quotes, as a spreadsheet or CSV writer leaves it; export the "
                          "events without quoting");
    struct described wrapper = open_described(reading);
    if (role == ROLE_EVENT && !is_wrapper(wrapper.uri, VIEW(EVENT_WRAPPER)))
        lex_reject(lexer, "its 'schema' is not " EVENT_WRAPPER "*-*");
    if (role == ROLE_ENTITY && !is_wrapper(wrapper.uri, VIEW(CONTEXTS_WRAPPER)))
        lex_reject(lexer, "its 'schema' is not " CONTEXTS_WRAPPER "*-*");
    enum status status = role == ROLE_EVENT ? read_described(reading, role) : read_array(reading);
    close_described(lexer, wrapper);
    return status;
}

static enum status read_field(struct reading *reading, int field)
{
    const struct envelope *envelope = reading->envelope;
    enum role role = field == ATOMIC_UNSTRUCT_EVENT ? ROLE_EVENT : ROLE_ENTITY;
    bool bare = role == ROLE_EVENT && envelope->form == FORM_SELF_DESCRIBING;
    struct view text = bare ? envelope->data : envelope->fields[field];
    if (!text.data)
        return STATUS_OK;

    struct lexer *lexer = &reading->lexer;
    lexer_restart(lexer, text);
    enum status status =
        bare ? read_data(reading, envelope->schema, role) : read_wrapped(reading, role);
    reading->entities->lone_surrogates += lexer->lone_surrogates;
    if (status != STATUS_OK || likely(lex_finish(lexer)))
        return status;
    if (reading->pass == PASS_QUICK)
        return STATUS_BAD_EVENT;
    if (bare)
        return fail_event(reading->failure, FAILURE_UNREADABLE, "%s", lexer->problem);
    reading->failure->problem_at = lexer->problem_at;
    return fail_field(reading->failure, field, "'%s' is unreadable: %s", atomic_fields[field].name,
                      lexer->problem);
}

static void add_cached_field(struct reading *reading, const struct cached_field *field)
{
    struct entities *entities = reading->entities;
    for (size_t i = 0; i < field->count; i++) {
        struct known_entity entity = field->entities[i];
        enter_list(reading, entity.schema->plan->list_handle);
        add_cached_cells(&reading->builder->cells, entity.cached);
        builder_close(reading->builder, *vec_last(&entities->lists));
        vec_push(&entities->uses, (struct use){entity.schema, entity.cached->drops});
    }
}

/* As read_field, for a derived_contexts that has a `slot` in the cache. */
static enum status read_repeated_field(struct reading *reading, struct cache_slot *slot)
{
    struct entities *entities = reading->entities;
    struct cached_field field = {reading->envelope->fields[ATOMIC_DERIVED_CONTEXTS],
                                 entities->plans.age, .is_valid = reading->validating};
    const struct cached_field *cached = entity_cache_find_field(&entities->cache, slot, &field);
    if (likely(cached)) {
        add_cached_field(reading, cached);
        return STATUS_OK;
    }
    entities->recalled.count = reading->data_count = 0;
    enum status status = read_field(reading, ATOMIC_DERIVED_CONTEXTS);
    field.entities = entities->recalled.items;
    field.count = entities->recalled.count;
    if (status == STATUS_OK && field.count == reading->data_count &&
        !reading->lexer.lone_surrogates)
        entity_cache_keep_field(&entities->cache, slot, &field);
    return status;
}

static enum status read_fields(struct reading *reading, enum pass pass, size_t first_cell)
{
    struct entities *entities = reading->entities;
    reading->pass = pass;
    reading->scattered = false;
    reading->builder->cells.count = first_cell;
    entities->caster.careful = pass == PASS_CAREFUL;
    /* A row that comes with kept values may lack those in its fields, even if they are required. */
    entities->caster.lenient = reading->envelope->kept.data;
    entities->uses.count = entities->lists.count = entities->lone_surrogates = 0;
    entities->list_sizes.count = entities->counted_uses = entities->recalled.count = 0;
    kept_clear(&entities->kept);

    /* A bare array is not cached, because TSV does not allow one. */
    struct view derived = reading->envelope->fields[ATOMIC_DERIVED_CONTEXTS];
    struct cache_slot *slot =
        pass == PASS_QUICK && !entities->bypasses_cache && view_starts(derived, VIEW("{"))
            ? entity_cache_expect_field(&entities->cache, derived)
            : NULL;
    enum status status = read_field(reading, ATOMIC_UNSTRUCT_EVENT);
    if (status == STATUS_OK)
        status = read_field(reading, ATOMIC_CONTEXTS);
    if (status != STATUS_OK)
        return status;
    return slot ? read_repeated_field(reading, slot) : read_field(reading, ATOMIC_DERIVED_CONTEXTS);
}

/* Gives the event's plans their columns. If any had none, the cells must be made again. */
static enum status adopt_plans(struct entities *entities, bool *again, struct failure *failure)
{
    *again = false;
    VEC_EACH (use, &entities->uses) {
        if (likely(!use->schema->plan->on_trial))
            continue;
        *again = true;
        failure->kind = FAILURE_REFUSED;
        failure->schema = use->schema->uri;
        enum status status =
            planner_adopt(entities->plans.planner, &use->schema->plan, &failure->cause);
        if (status != STATUS_OK)
            return status;
    }
    return STATUS_OK;
}

static int compare_lists(const void *left, const void *right)
{
    const struct cell *const *a = left, *const *b = right;
    return (*a)->handle != (*b)->handle ? COMPARE((*a)->handle, (*b)->handle) : COMPARE(*a, *b);
}

/* Joins the lists of each column into one, in order of arrival. */
static void gather_lists(struct entities *entities, struct builder *builder)
{
    size_t first = entities->lists.items[0] - 1, count = entities->lists.count;
    const struct cell *old = arena_copy(&builder->scratch, builder->cells.items + first,
                                        (builder->cells.count - first) * sizeof *old);
    const struct cell **lists = arena_new(&builder->scratch, const struct cell *, count);
    for (size_t i = 0; i < count; i++)
        lists[i] = old + entities->lists.items[i] - 1 - first;
    qsort(lists, count, sizeof *lists, compare_lists);

    builder->cells.count = first;
    for (size_t i = 0, contents = 0; i < count; i++) {
        if (i == 0 || lists[i]->handle != lists[i - 1]->handle)
            contents = builder_open(builder, lists[i]->handle);
        for (size_t k = 1; k <= lists[i]->size; k++)
            vec_push(&builder->cells, lists[i][k]);
        builder_close(builder, contents);
    }
}

/* Writes the records that a row came with, and after them any that were kept just now. */
static COLD void carry_kept_over(struct entities *entities, struct view records)
{
    struct builder *builder = entities->caster.builder;
    struct kept_values *kept = &entities->kept;
    if (kept->text.len) {
        records = view_of(arena_printf(&builder->scratch, "%.*s,%s]", (int)records.len - 1,
                                       records.data, buf_string(&kept->text) + 1));
        plan_note_kept(kept->plan, kept->example);
    }
    const struct field *columns = planner_columns(entities->plans.planner);
    builder_add_text(builder, field_child(columns, UNDECLARED_COLUMN)->handle, records);
}

enum status entities_cast(struct entities *entities, const struct envelope *envelope,
                          const struct text_index *index, struct failure *failure)
{
    struct reading reading = {entities,
                              envelope,
                              index,
                              failure,
                              .builder = entities->caster.builder,
                              .lexer.index = index};
    reading.validating = entities->validation == VALIDATE_ALL ||
                         (entities->validation == VALIDATE_UNENRICHED && is_unenriched(envelope));
    entity_cache_make_room(&entities->cache);
    size_t first_cell = reading.builder->cells.count;
    for (bool again = true; again;) {
        /* Only the careful pass can be lenient. */
        enum status status = unlikely(envelope->kept.data)
                                 ? STATUS_BAD_EVENT
                                 : read_fields(&reading, PASS_QUICK, first_cell);
        if (unlikely(status == STATUS_BAD_EVENT)) {
            status = read_fields(&reading, PASS_CHECK, first_cell);
            if (status == STATUS_OK)
                status = read_fields(&reading, PASS_CAREFUL, first_cell);
        }
        if (likely(status == STATUS_OK))
            status = adopt_plans(entities, &again, failure);
        if (unlikely(status != STATUS_OK))
            return status;
    }
    if (reading.scattered)
        gather_lists(entities, reading.builder);
    if (unlikely(envelope->kept.data))
        carry_kept_over(entities, envelope->kept);
    else if (unlikely(entities->kept.text.len))
        kept_write(&entities->kept, reading.builder);
    return STATUS_OK;
}

void entities_release(struct entities *entities)
{
    caster_release(&entities->caster);
    validator_free(entities->validator);
    plan_cache_release(&entities->plans);
    entity_cache_release(&entities->cache);
    vec_release(&entities->uses);
    vec_release(&entities->recalled);
    vec_release(&entities->list_sizes);
    kept_release(&entities->kept);
    vec_release(&entities->lists);
}
