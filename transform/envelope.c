#include "transform/envelope.h"

#include "schemas/types/names.h"
#include "transform/failed_event.h"

static struct view take_scalar(struct lexer *lexer, struct arena *scratch)
{
    char first = lex_peek(lexer);
    if (first == '"')
        return lex_string(lexer, scratch);
    struct view text = lex_skip(lexer);
    return first == '{' || first == '[' || first == 'n' ? VIEW_NONE : text;
}

struct view json_scalar(const struct text_index *index, struct view json, struct arena *scratch)
{
    if (!json.data)
        return VIEW_NONE;
    struct lexer lexer = lexer_over(index, json);
    return take_scalar(&lexer, scratch);
}

struct view json_at(const struct text_index *index, struct view json, const char *path,
                    struct arena *scratch)
{
    for (struct view rest = view_of(path), step; json.data && view_split(&rest, '.', &step);) {
        struct lexer lexer = lexer_over(index, json);
        json = VIEW_NONE;
        for (bool more = lex_first(&lexer, '{'); more; more = lex_next(&lexer, '}')) {
            bool wanted = view_equal(lex_key(&lexer, scratch), step);
            struct view value = lex_skip(&lexer);
            json = wanted ? value : json;
        }
    }
    return json;
}

static size_t split_tsv(struct envelope *out, const struct text_index *index)
{
    _Static_assert(ATOMIC_COUNT <= (int)FIELD_SET_SIZE, "a field_set holds any enriched field");
    return text_index_split(index, out->fields, ATOMIC_COUNT, &out->filled);
}

static enum status read_tsv(struct envelope *out, size_t count, struct failure *failure)
{
    out->form = FORM_TSV;
    if (likely(count == ATOMIC_COUNT))
        return STATUS_OK;
    failure->field_count = count;
    if (count == 1)
        return fail_event(failure, FAILURE_FIELD_COUNT,
                          "the line is neither a JSON object nor tab-separated fields");
    return fail_event(failure, FAILURE_FIELD_COUNT,
                      "the line has %zu tab-separated fields, but an enriched event has %d", count,
                      ATOMIC_COUNT);
}

/* What is unusual about a well-formed object, unless it proves to be mere data. */
struct object_traits {
    int nested_field; /* A plain field that is an object or array, or -1. */
    bool has_columns; /* It has members named like the columns of schemas. */
    bool has_kept;    /* It has UNDECLARED_COLUMN. */
};

static void read_field(struct envelope *out, struct lexer *lexer, int i, struct arena *scratch,
                       struct object_traits *traits)
{
    enum type type = atomic_fields[i].type;
    char first = lex_peek(lexer);
    out->fields[i] =
        type == TYPE_JSON && first != 'n' ? lex_skip(lexer) : take_scalar(lexer, scratch);
    /* Snowplow's loaders write {} for no entities. */
    if (type == TYPE_JSON ? view_is(out->fields[i], "{}")
                          : !out->fields[i].len && type != TYPE_STRING)
        out->fields[i] = VIEW_NONE;
    if (type != TYPE_JSON && (first == '{' || first == '['))
        traits->nested_field = i;
}

static void read_members(struct envelope *out, struct lexer *lexer, struct arena *scratch,
                         struct object_traits *traits)
{
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct view key = lex_key(lexer, scratch);
        int field = atomic_find(key);
        if (field >= 0) {
            read_field(out, lexer, field, scratch, traits);
        } else if (view_is(key, "schema")) {
            out->schema = take_scalar(lexer, scratch);
        } else if (view_is(key, "data")) {
            out->data = lex_skip(lexer);
        } else {
            traits->has_columns |= is_like_schema_column(key);
            traits->has_kept |= view_is(key, UNDECLARED_COLUMN);
            out->drops = (struct drops){out->drops.count + 1, key};
            lex_skip(lexer);
        }
    }
}

static bool has_described_data(const struct envelope *envelope)
{
    const struct view *fields = envelope->fields;
    return envelope->data.data || fields[ATOMIC_UNSTRUCT_EVENT].data ||
           fields[ATOMIC_CONTEXTS].data || fields[ATOMIC_DERIVED_CONTEXTS].data;
}

static enum status judge_object(struct envelope *out, struct object_traits traits,
                                struct failure *failure)
{
    out->form = out->schema.data || out->data.data ? FORM_SELF_DESCRIBING : FORM_ENRICHED_JSON;
    if (out->form == FORM_SELF_DESCRIBING
            ? !out->schema.data || !out->data.data
            : !out->fields[ATOMIC_V_ETL].data && !out->fields[ATOMIC_V_COLLECTOR].data)
        return fail_event(failure, FAILURE_UNREADABLE,
                          "the object has neither 'schema' and 'data' nor the fields of an "
                          "enriched event; for plain objects, give --schema");
    if (out->schema.data && out->fields[ATOMIC_UNSTRUCT_EVENT].data)
        return fail_event(failure, FAILURE_UNREADABLE,
                          "the object has both 'data' and 'unstruct_event'");
    if (traits.has_columns && has_described_data(out))
        return fail_event(failure, FAILURE_UNREADABLE,
                          "the object has both self-describing data and flattened columns");
    if (traits.has_columns || (traits.has_kept && !has_described_data(out)))
        out->form = FORM_FLATTENED;
    if (traits.nested_field >= 0)
        return fail_field(failure, traits.nested_field,
                          "'%s' is an object or array, but must be a plain value",
                          atomic_fields[traits.nested_field].name);
    return STATUS_OK;
}

enum status envelope_read(struct envelope *out, const struct text_index *index,
                          struct view fixed_schema, struct arena *scratch, struct failure *failure)
{
    out->schema = out->data = out->kept = VIEW_NONE;
    out->drops = (struct drops){0};
    out->lone_surrogates = 0;
    struct lexer lexer = lexer_over(index, index->text);
    if (likely(lex_peek(&lexer) != '{'))
        return read_tsv(out, split_tsv(out, index), failure);

    struct object_traits traits = {.nested_field = -1};
    memset(out->fields, 0, sizeof out->fields);
    read_members(out, &lexer, scratch, &traits);
    if (!lex_finish(&lexer)) {
        /* An app_id may begin with a brace. */
        if (split_tsv(out, index) == ATOMIC_COUNT) {
            out->schema = out->data = VIEW_NONE;
            out->drops = (struct drops){0};
            return read_tsv(out, ATOMIC_COUNT, failure);
        }
        failure->problem_at = lexer.problem_at;
        return fail_event(failure, FAILURE_UNREADABLE, "the JSON is broken: %s", lexer.problem);
    }
    if (out->data.data && is_failed_event_schema(out->schema, fixed_schema)) {
        out->form = FORM_FAILED_EVENT;
    } else if (fixed_schema.data && !is_same_failure_kind(out->schema, fixed_schema)) {
        *out = (struct envelope){FORM_SELF_DESCRIBING, .schema = fixed_schema, .data = index->text};
    } else {
        out->lone_surrogates = lexer.lone_surrogates;
        return judge_object(out, traits, failure);
    }
    return STATUS_OK;
}
