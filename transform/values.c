#include "transform/values.h"

#include "base/json_write.h"

enum { MAX_QUICK_FIELDS = 256 };

static bool cast_value(struct caster *caster, struct lexer *lexer, const struct cast *cast);

void caster_release(struct caster *caster)
{
    vec_release(&caster->members);
    buf_release(&caster->text);
}

static COLD bool reject(struct caster *caster, const struct cast *cast, char found)
{
    caster->cast_error = (struct cast_error){.field = cast->field, .found = found};
    return false;
}

static COLD bool reject_within(struct caster *caster, struct view step)
{
    path_prefix(caster->cast_error.path, sizeof caster->cast_error.path, step);
    return false;
}

static void drop_key(struct caster *caster, struct view name)
{
    caster->drops.count++;
    caster->drops.example = name;
}

/* A JSON null counts as a missing value, unless a required field can hold it as JSON text. */
static ALWAYS_INLINE bool take_null(struct lexer *lexer, const struct cast *cast)
{
    return lex_peek(lexer) == 'n' && !(cast->required && cast->takes_anything) &&
           lex_take_text(lexer, VIEW("null"));
}

/* Handles the commonest cases, a string and a short integer, first and inline. */
static ALWAYS_INLINE bool cast_peeked(struct caster *caster, struct lexer *lexer,
                                      const struct cast *cast, char first)
{
    struct builder *builder = caster->builder;
    int64_t integer;
    if (likely(cast->type == TYPE_STRING && first == '"'))
        builder_add_text(builder, cast->handle, lex_peeked_string(lexer, &builder->scratch));
    else if (cast->type == TYPE_INT64 && lex_take_digits(lexer, &integer))
        builder_add_integer(builder, cast->handle, integer);
    else
        return cast_value(caster, lexer, cast);
    return true;
}

/* Takes the key if it comes next, exactly as it is spelt. */
static ALWAYS_INLINE bool take_spelling(struct lexer *lexer, const struct cast_key *key)
{
    struct view text = lexer->index->text;
    size_t len = key->spelling_len;
    if (unlikely(!len || len > (size_t)(lexer->end - lexer->at) ||
                 sizeof key->spelling > (size_t)(text.data + text.len - lexer->at) ||
                 !words_equal(key->spelling, lexer->at, len, MAX_MASKED_WORDS)))
        return false;
    lexer->at += len;
    return true;
}

/* Reads the key that follows `previous`, a struct or its last key. NULL if the struct lacks it. */
static ALWAYS_INLINE const struct cast_key *take_key(struct caster *caster, struct lexer *lexer,
                                                     const struct cast *cast, const void *previous)
{
    uint8_t *guess = &caster->next_keys[(uintptr_t)previous / sizeof(struct cast_key) %
                                        ARRAY_LEN(caster->next_keys)];
    if (likely(*guess < cast->key_count && take_spelling(lexer, &cast->keys[*guess])))
        return &cast->keys[*guess];
    struct view name = lex_key(lexer, &caster->builder->scratch);
    const struct cast_key *key = cast_find_key(cast, name);
    if (key)
        *guess = (uint8_t)(key - cast->keys);
    else
        drop_key(caster, name);
    return key;
}

static bool cast_members_quickly(struct caster *caster, struct lexer *lexer,
                                 const struct cast *cast)
{
    uint64_t seen[MAX_QUICK_FIELDS / 64] = {0};
    size_t required = 0;
    const void *previous = cast;
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        const struct cast_key *key = take_key(caster, lexer, cast, previous);
        if (unlikely(!key)) {
            lex_skip(lexer);
            continue;
        }
        previous = key;
        const struct cast *child = key->child;
        size_t i = key->child_index;
        if (unlikely(seen[i / 64] >> i % 64 & 1))
            return false;
        seen[i / 64] |= UINT64_C(1) << i % 64;
        char first = lex_peek(lexer);
        if (unlikely(first == 'n') && take_null(lexer, child))
            continue;
        if (unlikely(!cast_peeked(caster, lexer, child, first)))
            return false;
        required += child->required;
    }
    return required == cast->required_count;
}

/* By field, then by the better key, and for a repeated key the last first. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(b->value, a->value);
}

/* Fills a field from the first of its members, on the stack from `from` to `to`, that fits. */
static bool cast_field(struct caster *caster, struct lexer *lexer, size_t from, size_t to,
                       bool *filled)
{
    struct cast_error first = {0};
    int depth = lexer->depth;
    *filled = false;
    for (size_t i = from; i < to; i++) {
        struct member member = caster->members.items[i];
        if (i > from && member.key == caster->members.items[i - 1].key)
            continue;
        lexer->at = member.value;
        if (take_null(lexer, member.key->child))
            continue;
        size_t cell_count = caster->builder->cells.count;
        struct drops drops = caster->drops;
        if (!*filled && cast_value(caster, lexer, member.key->child)) {
            *filled = true;
            continue;
        }
        caster->builder->cells.count = cell_count;
        caster->drops = drops;
        lexer->depth = depth;
        drop_key(caster, member.key->name);
        if (!*filled && !first.field && !member.key->inherited) {
            reject_within(caster, member.key->name);
            first = caster->cast_error;
        }
    }
    caster->cast_error = first;
    return *filled || !first.field;
}

/* Fails on the first required field from `*next` up to `until`, which all have no value. */
static bool pass_over(struct caster *caster, const struct cast *cast, const struct cast **next,
                      const struct cast *until)
{
    for (; cast->required_count && *next < until; ++*next) {
        if ((*next)->required && *next != cast->version) {
            reject(caster, *next, '\0');
            return reject_within(caster, (*next)->field->keys[0]);
        }
    }
    *next = until + 1;
    return true;
}

static bool cast_members_carefully(struct caster *caster, struct lexer *lexer,
                                   const struct cast *cast)
{
    size_t first = caster->members.count;
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct view name = lex_key(lexer, &caster->builder->scratch);
        struct member member = {cast_find_key(cast, name), lex_skip(lexer).data};
        if (member.key)
            vec_push(&caster->members, member);
        else
            drop_key(caster, name);
    }
    const char *after = lexer->at;
    size_t end = caster->members.count;
    if (end > first)
        qsort(caster->members.items + first, end - first, sizeof(struct member), compare_members);

    bool fits = !lexer->problem;
    const struct cast *unchecked = cast->children;
    for (size_t from = first, to = first; fits && from < end; from = to) {
        const struct cast *child = caster->members.items[from].key->child;
        while (to < end && caster->members.items[to].key->child == child)
            to++;
        bool filled;
        fits = cast_field(caster, lexer, from, to, &filled) &&
               (!filled || pass_over(caster, cast, &unchecked, child));
    }
    caster->members.count = first;
    lexer->at = after;
    return fits && pass_over(caster, cast, &unchecked, cast->children + cast->child_count);
}

static bool cast_struct(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    size_t contents = builder_open(caster->builder, cast->handle);
    if (cast->version)
        builder_add_text(caster->builder, cast->version->handle, caster->version);
    bool fits = caster->careful || cast->child_count > MAX_QUICK_FIELDS
                    ? cast_members_carefully(caster, lexer, cast)
                    : cast_members_quickly(caster, lexer, cast);
    builder_close(caster->builder, contents);
    return fits;
}

bool cast_data(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    if (cast->required || !take_null(lexer, cast))
        return cast_value(caster, lexer, cast);
    vec_push(&caster->builder->cells, (struct cell){.handle = cast->handle, .size = CELL_NULL});
    return true;
}

static bool cast_list(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    size_t contents = builder_open(caster->builder, cast->handle);
    for (bool more = lex_first(lexer, '['); more; more = lex_next(lexer, ']'))
        if (!cast_data(caster, lexer, &cast->children[0]))
            return reject_within(caster, VIEW("[]"));
    builder_close(caster->builder, contents);
    return true;
}

static bool has_only_64_bit_numbers(struct lexer *lexer)
{
    char first = lex_peek(lexer);
    if (first != '{' && first != '[') {
        struct view text = lex_skip(lexer);
        return !starts_number(first) || number_fits_64_bits(text);
    }
    for (bool more = lex_first(lexer, first); more;
         more = lex_next(lexer, first == '{' ? '}' : ']')) {
        if (first == '{')
            lex_key(lexer, NULL);
        if (!has_only_64_bit_numbers(lexer))
            return false;
    }
    return true;
}

static bool cast_to_json(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    struct arena *scratch = &caster->builder->scratch;
    if (cast->is_parsed_json) {
        struct lexer ahead = *lexer;
        if (!has_only_64_bit_numbers(&ahead))
            return reject(caster, cast, lex_peek(lexer));
    }
    caster->text.len = 0;
    buf_add_json_compact(&caster->text, lexer, scratch);
    builder_add_text(caster->builder, cast->handle, arena_view(scratch, buf_view(&caster->text)));
    return true;
}

static bool cast_value(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    struct builder *builder = caster->builder;
    char first = lex_peek(lexer);
    struct view text;
    switch (cast->type) {
    case TYPE_STRUCT:
        return first == '{' ? cast_struct(caster, lexer, cast) : reject(caster, cast, first);
    case TYPE_LIST:
        return first == '[' ? cast_list(caster, lexer, cast) : reject(caster, cast, first);
    case TYPE_JSON:
        return cast_to_json(caster, lexer, cast);
    case TYPE_STRING:
        if (first == '"')
            return cast_peeked(caster, lexer, cast, first);
        return cast->takes_anything ? cast_to_json(caster, lexer, cast)
                                    : reject(caster, cast, first);
    case TYPE_BOOLEAN:
        builder_add_integer(builder, cast->handle, first == 't');
        return lex_take_text(lexer, VIEW("true")) || lex_take_text(lexer, VIEW("false")) ||
               reject(caster, cast, first);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        text = first == '"' ? lex_string(lexer, &builder->scratch) : VIEW("");
        break;
    default:
        text = starts_number(first) ? lex_number(lexer) : VIEW("");
    }
    return builder_add_parsed(builder, cast->handle, cast->type, cast->field, text, TIME_RFC3339) ||
           reject(caster, cast, first);
}

static const char *kind_of_value(char first)
{
    switch (first) {
    case '"':
        return "a string";
    case '{':
        return "an object";
    case '[':
        return "an array";
    case 'n':
        return "null";
    default:
        return starts_number(first) ? "a number" : "a boolean";
    }
}

void buf_add_cast_error(struct buf *out, const struct cast_error *cast_error)
{
    if (cast_error->path[0])
        buf_printf(out, "'%s' is ", cast_error->path);
    else
        buf_add_string(out, "the data is ");
    if (!cast_error->found) {
        buf_add_string(out, "required, but missing or null");
        return;
    }
    if (cast_error->field->type == TYPE_JSON) {
        buf_add_string(out, "JSON with a number that the table would refuse or round, because it "
                            "fits neither a 64-bit integer nor a double");
        return;
    }
    buf_printf(out, "%s that does not fit ", kind_of_value(cast_error->found));
    buf_add_type_name(out, cast_error->field);
    if (cast_error->field->type == TYPE_DATE)
        buf_add_string(out, " (as in 2026-01-31)");
    else if (cast_error->field->type == TYPE_TIMESTAMP)
        buf_add_string(out, " (as in 2026-01-31T05:00:00Z, with its offset)");
}
