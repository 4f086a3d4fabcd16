/* Reads a condition, by recursive descent. */
#include "base/calendar.h"
#include "base/number.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "warehouse/condition/condition.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_DEPTH = 32 };
/* BigQuery's BIGNUMERIC has 38 decimal places, which would leave a value no whole digits. */
enum { WIDE_DECIMAL_SCALE = 18 };

struct parser {
    struct arena *arena;
    struct view rest;
    const struct field *columns;
    enum quoting quoting;
    struct condition *condition;
    struct error *err;
};

/* What stands left of an operator. */
struct operand {
    const struct subject *subject;
    bool by_day;
};

/* The functions that return a pointer return NULL once they have described a failure. */
static void *expected(struct parser *parser, const char *what)
{
    struct view rest = view_trim(parser->rest);
    if (rest.len)
        error_set(parser->err, "expected %s at '%.*s'", what, VIEW_ARG(view_head(rest, 30)));
    else
        error_set(parser->err, "expected %s at the end", what);
    return NULL;
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_.:+-", c)) || c & 0x80;
}

/* Takes a keyword, in any case, or a symbol, if that comes next. */
static bool take(struct parser *parser, const char *token)
{
    struct view rest = view_trim(parser->rest);
    size_t len = strlen(token);
    if (rest.len < len || strncasecmp(rest.data, token, len) != 0 ||
        (is_word_char(*token) && rest.len > len && is_word_char(rest.data[len])))
        return false;
    parser->rest = view_after(rest, len);
    return true;
}

/* Takes a bare word, or text in quotes, within which a quote is doubled. VIEW_NONE if neither. */
static struct view take_text(struct parser *parser)
{
    struct view rest = view_trim(parser->rest);
    size_t len = 0;
    while (len < rest.len && is_word_char(rest.data[len]))
        len++;
    if (len) {
        parser->rest = view_after(rest, len);
        return arena_view(parser->arena, view_head(rest, len));
    }
    if (!rest.len || !*rest.data || !strchr("'\"`", *rest.data))
        return VIEW_NONE;
    struct buf unquoted = BUF_INIT;
    struct view text = VIEW_NONE;
    for (size_t i = 1; i < rest.len; buf_add_char(&unquoted, rest.data[i++])) {
        if (rest.data[i] == *rest.data && (++i == rest.len || rest.data[i] != *rest.data)) {
            parser->rest = view_after(rest, i);
            text = arena_view(parser->arena, buf_view(&unquoted));
            break;
        }
    }
    buf_release(&unquoted);
    return text;
}

bool value_parse(struct arena *arena, const struct field *field, struct view text, struct cell *out)
{
    *out = (struct cell){0};
    switch (field->type) {
    case TYPE_BOOLEAN:
        out->integer = view_is_word(text, "true");
        return out->integer || view_is_word(text, "false");
    case TYPE_INT32:
    case TYPE_INT64:
        return parse_int64(text, &out->integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE: {
        bool is_number = parse_double(text, &out->real);
        out->real = field->type == TYPE_FLOAT ? (float)out->real : out->real;
        return is_number;
    }
    case TYPE_DECIMAL: {
        int scale = field->precision > DECIMAL_MAX_PRECISION ? MIN(field->scale, WIDE_DECIMAL_SCALE)
                                                             : field->scale;
        int128 *unscaled = arena_new(arena, int128, 1);
        *out = (struct cell){.size = (uint32_t)scale, .decimal = unscaled};
        return parse_decimal(text, DECIMAL_MAX_PRECISION, scale, unscaled);
    }
    case TYPE_DATE:
        return parse_date(text, &out->integer);
    case TYPE_TIMESTAMP:
    case TYPE_LOCAL_TIMESTAMP:
        return parse_timestamp(text, TIME_ARGUMENT, &out->integer);
    case TYPE_STRING:
        *out = (struct cell){.size = (uint32_t)text.len, .bytes = text.data};
        return true;
    default:
        return false;
    }
}

void buf_add_condition_text(struct buf *out, struct view text)
{
    buf_add_char(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '\'')
            buf_add_char(out, '\'');
        buf_add_char(out, text.data[i]);
    }
    buf_add_char(out, '\'');
}

enum status subject_find(struct arena *arena, const struct field *columns, struct view path,
                         struct subject *out, struct error *err)
{
    VEC(const struct field *) steps = {0};
    const struct field *field = columns;
    *out = (struct subject){.path = arena_string(arena, path)};
    for (struct view name, rest = path; field && view_split(&rest, '.', &name);) {
        field = field_at(field, name);
        vec_push(&steps, field);
        while (field && field->type == TYPE_LIST) {
            out->is_in_list = true;
            field = field->children[0];
            vec_push(&steps, field);
        }
    }
    out->field = field;
    out->steps = arena_copy(arena, steps.items, steps.count * sizeof *steps.items);
    out->step_count = steps.count;
    vec_release(&steps);
    if (field)
        return STATUS_OK;
    error_set(err, "the table has no column '%.*s'", VIEW_ARG(path));
    error_hint(err, "'firn describe' lists the columns; name a nested field as COLUMN.FIELD");
    return STATUS_USAGE;
}

static struct clause *clause_new(struct parser *parser, enum clause_kind kind,
                                 const struct clause *parts)
{
    struct clause *clause = arena_new(parser->arena, struct clause, 1);
    *clause = (struct clause){.kind = kind, .parts = parts};
    return clause;
}

static struct clause *test_new(struct parser *parser, const struct operand *left,
                               enum clause_kind kind, const struct value_span *spans, size_t count)
{
    struct clause *test = clause_new(parser, kind, NULL);
    test->subject = (size_t)(left->subject - parser->condition->subjects);
    test->spans = count ? arena_copy(parser->arena, spans, count * sizeof *spans) : NULL;
    test->span_count = count;
    return test;
}

/* Whether a value without single quotes was probably not meant as text. */
static bool is_ambiguous(struct parser *parser, struct view text)
{
    struct subject other;
    struct error ignored;
    bool is_null = view_is_word(text, "null");
    if (!is_null &&
        subject_find(parser->arena, parser->columns, text, &other, &ignored) != STATUS_OK)
        return false;
    error_set(parser->err, is_null ? "nothing equals %.*s" : "'%.*s' is a column, not a value",
              VIEW_ARG(text));
    error_hint(parser->err, "%s; text goes in single quotes",
               is_null ? "write IS NULL or IS NOT NULL" : "two columns cannot be compared");
    return true;
}

static struct value_span *parse_value(struct parser *parser, const struct operand *left,
                                      struct value_span *out)
{
    const struct field *field = left->subject->field;
    if (type_is_timestamp(field->type) || field->type == TYPE_DATE)
        (void)(take(parser, "timestamp") || take(parser, "date"));
    bool is_quoted = view_starts(view_trim(parser->rest), VIEW("'"));
    struct view text = take_text(parser);
    if (!text.data)
        return expected(parser, "a value");
    if (parser->quoting == QUOTING_STRICT && !is_quoted && is_ambiguous(parser, text))
        return NULL;
    static const struct field day = {.type = TYPE_DATE};
    const struct field *compared = left->by_day ? &day : field;
    if (!value_parse(parser->arena, compared, text, &out->first)) {
        struct buf type = BUF_INIT;
        buf_add_type_name(&type, compared);
        error_set(parser->err, "cannot compare '%s', of type %s, with '%.*s'", left->subject->path,
                  buf_string(&type), VIEW_ARG(text));
        buf_release(&type);
        return NULL;
    }
    out->last = out->first;
    if (field->type != TYPE_DATE && left->by_day) {
        out->first.integer *= MICROS_PER_DAY;
        out->last.integer = out->first.integer + MICROS_PER_DAY - 1;
    }
    return out;
}

static const struct subject *parse_subject(struct parser *parser)
{
    struct condition *condition = parser->condition;
    struct view path = take_text(parser);
    if (!path.data)
        return expected(parser, "a column");
    for (size_t i = 0; i < condition->subject_count; i++)
        if (view_is(path, condition->subjects[i].path))
            return &condition->subjects[i];
    if (condition->subject_count == CONDITION_MAX_SUBJECTS) {
        error_set(parser->err, "the condition names more than %d columns", CONDITION_MAX_SUBJECTS);
        return NULL;
    }
    struct subject *subject = &condition->subjects[condition->subject_count++];
    enum status status = subject_find(parser->arena, parser->columns, path, subject, parser->err);
    return status == STATUS_OK ? subject : NULL;
}

static const struct operand *parse_left(struct parser *parser, struct operand *out)
{
    struct view start = parser->rest;
    out->by_day = (take(parser, "day") || take(parser, "date")) && take(parser, "(");
    if (!out->by_day)
        parser->rest = start;
    out->subject = parse_subject(parser);
    if (!out->subject)
        return NULL;
    enum type type = out->subject->field->type;
    if (out->by_day && !type_is_timestamp(type) && type != TYPE_DATE) {
        error_set(parser->err, "'%s' is not a date or a timestamp, so it has no day",
                  out->subject->path);
        return NULL;
    }
    return !out->by_day || take(parser, ")") ? out : expected(parser, "')'");
}

static int compare_spans(const void *a, const void *b, void *field)
{
    return cell_compare(((const struct field *)field)->type, &((const struct value_span *)a)->first,
                        &((const struct value_span *)b)->first);
}

static struct clause *parse_list(struct parser *parser, const struct operand *left)
{
    if (!take(parser, "("))
        return expected(parser, "'('");
    VEC(struct value_span) spans = {0};
    bool is_read;
    do
        is_read = parse_value(parser, left, vec_next(&spans)) != NULL;
    while (is_read && take(parser, ","));
    struct clause *test = NULL;
    if (is_read) {
        qsort_r(spans.items, spans.count, sizeof *spans.items, compare_spans,
                (void *)left->subject->field);
        test = take(parser, ")") ? test_new(parser, left, CLAUSE_WITHIN, spans.items, spans.count)
                                 : expected(parser, "')'");
    }
    vec_release(&spans);
    return test;
}

static struct clause *parse_between(struct parser *parser, const struct operand *left)
{
    struct value_span from, to;
    if (!parse_value(parser, left, &from))
        return NULL;
    if (!take(parser, "and"))
        return expected(parser, "AND");
    if (!parse_value(parser, left, &to))
        return NULL;
    return test_new(parser, left, CLAUSE_WITHIN, &(struct value_span){from.first, to.last}, 1);
}

static struct clause *parse_test(struct parser *parser)
{
    static const struct {
        const char *symbol;
        enum clause_kind kind;
    } operators[] = {{"==", CLAUSE_WITHIN},   {"=", CLAUSE_WITHIN},   {"!=", CLAUSE_OUTSIDE},
                     {"<>", CLAUSE_OUTSIDE},  {"<=", CLAUSE_AT_MOST}, {"<", CLAUSE_BELOW},
                     {">=", CLAUSE_AT_LEAST}, {">", CLAUSE_ABOVE}};
    struct operand left;
    struct value_span span;
    if (!parse_left(parser, &left))
        return NULL;
    for (size_t i = 0; i < ARRAY_LEN(operators); i++)
        if (take(parser, operators[i].symbol))
            return parse_value(parser, &left, &span)
                       ? test_new(parser, &left, operators[i].kind, &span, 1)
                       : NULL;
    if (take(parser, "is")) {
        enum clause_kind kind = take(parser, "not") ? CLAUSE_NOT_NULL : CLAUSE_IS_NULL;
        return take(parser, "null") ? test_new(parser, &left, kind, NULL, 0)
                                    : expected(parser, "NULL");
    }
    bool is_negated = take(parser, "not");
    struct clause *test = take(parser, "in")        ? parse_list(parser, &left)
                          : take(parser, "between") ? parse_between(parser, &left)
                          : is_negated              ? expected(parser, "IN or BETWEEN")
                                       : expected(parser, "a comparison, IN, BETWEEN or IS");
    return test && is_negated ? clause_new(parser, CLAUSE_NOT, test) : test;
}

static struct clause *parse_joined(struct parser *parser, enum clause_kind joint, int depth);

static struct clause *parse_operand(struct parser *parser, int depth)
{
    bool is_negated = take(parser, "not");
    if (!is_negated && !take(parser, "("))
        return parse_test(parser);
    if (depth == MAX_DEPTH)
        return expected(parser, "fewer parentheses and NOTs");
    if (is_negated) {
        struct clause *operand = parse_operand(parser, depth + 1);
        return operand ? clause_new(parser, CLAUSE_NOT, operand) : NULL;
    }
    struct clause *inner = parse_joined(parser, CLAUSE_OR, depth + 1);
    return !inner || take(parser, ")") ? inner : expected(parser, "')'");
}

static struct clause *parse_joined(struct parser *parser, enum clause_kind joint, int depth)
{
    struct clause *first = NULL, *last = NULL;
    do {
        struct clause *part = joint == CLAUSE_OR ? parse_joined(parser, CLAUSE_AND, depth)
                                                 : parse_operand(parser, depth);
        if (!part)
            return NULL;
        if (last)
            last->next = part;
        else
            first = part;
        last = part;
    } while (take(parser, joint == CLAUSE_OR ? "or" : "and"));
    return first == last ? first : clause_new(parser, joint, first);
}

/* No stored text equals invalid UTF-8, so such a condition would quietly miss its rows. */
static bool is_utf8(struct view text)
{
    int32_t code = 0;
    while (text.len && code >= 0)
        text = view_after(text, utf8_decode(text, &code));
    return code >= 0;
}

enum status condition_parse(struct arena *arena, struct view text, const struct field *columns,
                            enum quoting quoting, struct condition *out, struct error *err)
{
    struct parser parser = {arena, text, columns, quoting, out, err};
    *out = (struct condition){0};
    if (is_utf8(text))
        out->root = parse_joined(&parser, CLAUSE_OR, 0);
    else
        error_set(err, "it is not valid UTF-8");
    if (out->root && view_trim(parser.rest).len)
        out->root = expected(&parser, "AND or OR");
    if (out->root)
        return STATUS_OK;
    error_prefix(err, "cannot read --where");
    if (!*err->hint)
        error_hint(err,
                   "write it as in SQL: \"load_tstamp >= '2026-01-01' AND event_name = 'order'\"");
    return STATUS_USAGE;
}
