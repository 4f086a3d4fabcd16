/* Partition specs as people write them. */
#include "model/partition.h"

#include "base/number.h"

#define TYPES_TIMESTAMP (1u << TYPE_TIMESTAMP | 1u << TYPE_LOCAL_TIMESTAMP)
#define TYPES_CALENDAR (TYPES_TIMESTAMP | 1u << TYPE_DATE)
#define TYPES_CUTTABLE                                                                             \
    (1u << TYPE_INT32 | 1u << TYPE_INT64 | 1u << TYPE_DECIMAL | 1u << TYPE_STRING |                \
     1u << TYPE_JSON | 1u << TYPE_BINARY)
#define TYPES_HASHABLE                                                                             \
    (TYPES_CUTTABLE | TYPES_CALENDAR | 1u << TYPE_TIME | 1u << TYPE_UUID | 1u << TYPE_FIXED)
#define TYPES_LEAF (TYPES_HASHABLE | 1u << TYPE_BOOLEAN | 1u << TYPE_FLOAT | 1u << TYPE_DOUBLE)

static const struct {
    const char *name;
    unsigned types; /* A bit for each type that it takes. */
} transforms[] = {
    [TRANSFORM_IDENTITY] = {"identity", TYPES_LEAF},
    [TRANSFORM_YEAR] = {"year", TYPES_CALENDAR},
    [TRANSFORM_MONTH] = {"month", TYPES_CALENDAR},
    [TRANSFORM_DAY] = {"day", TYPES_CALENDAR},
    [TRANSFORM_HOUR] = {"hour", TYPES_TIMESTAMP},
    [TRANSFORM_BUCKET] = {"bucket", TYPES_HASHABLE},
    [TRANSFORM_TRUNCATE] = {"truncate", TYPES_CUTTABLE},
    [TRANSFORM_VOID] = {"void", TYPES_LEAF},
};

const char *transform_name(enum transform transform)
{
    return transforms[transform].name;
}

bool transform_parse(struct view name, enum transform *out)
{
    if (name.len && (name.data[name.len - 1] | ' ') == 's')
        name.len--;
    for (size_t i = 0; i < ARRAY_LEN(transforms); i++) {
        if (view_is_word(name, transforms[i].name)) {
            *out = (enum transform)i;
            return true;
        }
    }
    return false;
}

enum status partition_field_check(const struct partition_field *field, const struct field *columns,
                                  struct error *err)
{
    const struct field *source = field_at(columns, view_of(field->source));
    if (!source) {
        error_set(err, "there is no column '%s'", field->source);
        error_hint(err, "name a column that the table has from the start, such as event_name");
        return STATUS_USAGE;
    }
    if (transforms[field->transform].types & 1u << source->type)
        return STATUS_OK;
    struct buf type = BUF_INIT;
    buf_add_type_name(&type, source);
    error_set(err, "%s does not apply to '%s', which is %s", transform_name(field->transform),
              field->source, buf_string(&type));
    buf_release(&type);
    return STATUS_USAGE;
}

/* Takes the number, from either side of the comma, and leaves the column in `inside`. */
static bool take_argument(struct view *inside, int32_t *out)
{
    struct view first, second = *inside;
    if (!view_split(&second, ',', &first) || !second.data)
        return false;
    int64_t number;
    if (parse_int64(view_trim(first), &number))
        *inside = second;
    else if (parse_int64(view_trim(second), &number))
        *inside = first;
    else
        return false;
    *out = (int32_t)number;
    return number > 0 && number <= INT32_MAX;
}

static enum status parse_field(struct arena *arena, struct view text, struct partition_field *out,
                               struct error *err)
{
    struct view name, source = text;
    if (!view_split(&source, '(', &name) || !source.data) {
        source = text;
    } else if (!transform_parse(view_trim(name), &out->transform)) {
        error_set(err, "'%.*s' has an unknown transform", VIEW_ARG(text));
        error_hint(err, "the transforms are year, month, day, hour, bucket and truncate");
        return STATUS_USAGE;
    } else if (!source.len || source.data[--source.len] != ')') {
        return fail(err, STATUS_USAGE, "'%.*s' does not end in ')'", VIEW_ARG(text));
    }
    if (transform_takes_argument(out->transform) && !take_argument(&source, &out->argument))
        return fail(err, STATUS_USAGE, "'%.*s' needs a positive number, as in %s(16,user_id)",
                    VIEW_ARG(text), transform_name(out->transform));
    out->source = arena_string(arena, view_trim(source));
    return *out->source ? STATUS_OK : fail(err, STATUS_USAGE, "a column's name is missing");
}

/* Up to the next comma outside brackets. */
static size_t field_length(const char *text)
{
    size_t len = 0;
    for (int depth = 0; text[len] && (depth || text[len] != ','); len++)
        depth += (text[len] == '(') - (text[len] == ')');
    return len;
}

static bool is_period(enum transform transform)
{
    return transform >= TRANSFORM_YEAR && transform <= TRANSFORM_HOUR;
}

/* Iceberg's own library refuses a spec with such a pair. */
static bool is_redundant(const struct partition_field *a, const struct partition_field *b)
{
    return !strcmp(a->source, b->source) &&
           (a->transform == b->transform || (is_period(a->transform) && is_period(b->transform)));
}

enum status partition_spec_parse(struct arena *arena, const char *text, const struct field *columns,
                                 struct partition_spec *out, struct error *err)
{
    *out = (struct partition_spec){0};
    if (view_is(view_trim(view_of(text)), "none"))
        return STATUS_OK;
    size_t room = 1;
    for (const char *at = text; *at; at++)
        room += *at == ',';
    struct partition_field *fields = arena_new(arena, struct partition_field, room);
    size_t count = 0;
    do {
        struct partition_field *field = &fields[count++];
        size_t len = field_length(text);
        enum status status = parse_field(arena, view_trim((struct view){text, len}), field, err);
        if (status == STATUS_OK)
            status = partition_field_check(field, columns, err);
        if (status != STATUS_OK)
            return status;
        for (const struct partition_field *earlier = fields; earlier < field; earlier++)
            if (is_redundant(earlier, field))
                return fail(err, STATUS_USAGE, "'%s' is used twice in the same way", field->source);
        text += len;
    } while (*text++);
    *out = (struct partition_spec){fields, count};
    return STATUS_OK;
}

enum status partition_option_parse(struct arena *arena, const char *option, const char *text,
                                   const struct field *columns, struct partition_spec *out,
                                   struct error *err)
{
    enum status status = text ? partition_spec_parse(arena, text, columns, out, err) : STATUS_OK;
    if (status != STATUS_OK)
        error_prefix(err, "%s '%s'", option, text);
    return status;
}

void buf_add_partition_field(struct buf *out, const struct partition_field *field)
{
    const char *name = transform_name(field->transform);
    if (field->transform == TRANSFORM_IDENTITY)
        buf_add_string(out, field->source);
    else if (transform_takes_argument(field->transform))
        buf_printf(out, "%s(%d,%s)", name, field->argument, field->source);
    else
        buf_printf(out, "%s(%s)", name, field->source);
}

void buf_add_partition_spec(struct buf *out, const struct partition_spec *spec)
{
    buf_add_string(out, spec->count ? "" : "none");
    for (size_t i = 0; i < spec->count; i++) {
        buf_add_string(out, i ? "," : "");
        buf_add_partition_field(out, &spec->fields[i]);
    }
}
