#include "transform/values.h"

#include "base/json_write.h"

static bool cast_value(struct caster *caster, struct lexer *lexer, const struct cast *cast);

void caster_release(struct caster *caster)
{
    vec_release(&caster->members);
    vec_release(&caster->dropped);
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

static void drop_key(struct caster *caster, struct view name, const char *value)
{
    caster->dropped.count = caster->drops.count++; /* A failed attempt may have left more. */
    vec_push(&caster->dropped, value);
    caster->drops.example = name;
}

/* A JSON null counts as a missing value, unless a required field can hold it as JSON text. */
static ALWAYS_INLINE bool take_null(struct lexer *lexer, const struct cast *cast)
{
    return lex_peek(lexer) == 'n' && !(cast->required && cast->takes_anything) &&
           lex_take_text(lexer, VIEW("null"));
}

/* How far the quick pass has come in one object. */
struct progress {
    uint8_t *guess; /* For the next key. */
    uint64_t seen[MAX_QUICK_FIELDS / 64];
    size_t required; /* The required fields that have a value. */
};

/* The index of the key that last followed `previous`, which is a struct or one of its keys. */
static ALWAYS_INLINE uint8_t *guess_after(struct caster *caster, const void *previous)
{
    enum { SPACING = 64 };
    _Static_assert(sizeof(struct cast_key) >= SPACING, "each key of a struct has its own guess");
    return &caster->next_keys[(uintptr_t)previous / SPACING % ARRAY_LEN(caster->next_keys)];
}

/* Returns false if the key's field has been seen already. */
static ALWAYS_INLINE bool note_key(struct progress *progress, const struct cast_key *key)
{
    uint64_t *word = &progress->seen[key->seen_word];
    bool is_new = !(*word & key->seen_bit);
    *word |= key->seen_bit;
    return is_new;
}

/* The bytes that must be readable at a simple member's start: its key, and any value but a string.
 */
enum { MEMBER_MARGIN = MAX_SPELLING_BYTES + 24 };

/* Casts the commonest values: a string without escapes, a short number or a boolean. Returns the
 * value's end, or NULL for any other value. The caller checks what follows. */
static ALWAYS_INLINE const char *cast_simple_value(const struct text_index *index, const char *at,
                                                   enum type type, struct cell *out)
{
    if (likely(type == TYPE_STRING)) {
        if (unlikely(*at != '"'))
            return NULL;
        const char *stop = text_index_next_stop(index, ++at);
        out->size = (uint32_t)(stop - at);
        out->bytes = at;
        return likely(stop < index->text.data + index->text.len && *stop == '"') ? stop + 1 : NULL;
    }
    struct view text = {at, MEMBER_MARGIN - MAX_SPELLING_BYTES};
    out->size = 0;
    if (type == TYPE_BOOLEAN) {
        out->integer = view_skip(&text, VIEW("true"));
        return out->integer || view_skip(&text, VIEW("false")) ? text.data : NULL;
    }
    size_t len = 0;
    if (type == TYPE_DOUBLE)
        len = leading_short_double(text, &out->real);
    else if (type == TYPE_INT64 || type == TYPE_INT32)
        len = leading_digits(text, &out->integer);
    if (type == TYPE_INT32 && out->integer > INT32_MAX)
        return NULL;
    return len && !has_leading_zero(at) ? at + len : NULL;
}

/* Where cast_simple_members has left the lexer. */
enum stop { BEFORE_KEY, BEFORE_VALUE, AFTER_VALUE };

/* Casts members for as long as they have the guessed key, a simple value or null, and no white
 * space. Nearly all members are read here, so the loop keeps its state in registers. */
static enum stop cast_simple_members(struct caster *caster, struct lexer *lexer,
                                     const struct cast *cast, struct progress *progress)
{
    const struct text_index index = *lexer->index;
    const char *at = lexer->at, *end = lexer->end, *text_end = index.text.data + index.text.len;
    struct cells *cells = &caster->builder->cells;
    vec_reserve(cells, cast->child_count + 1);
    struct cell *cell = cells->items + cells->count;
    uint8_t *guess = progress->guess;
    enum stop stop = BEFORE_KEY;
    while (likely(*guess < cast->key_count && text_end - at >= MEMBER_MARGIN)) {
        const struct cast_key *key = &cast->keys[*guess];
        if (unlikely(!key->spelling_len ||
                     !words_equal(key->spelling, at, key->spelling_len, MAX_MASKED_WORDS)))
            break;
        const char *value = at + key->spelling_len;
        const char *after = cast_simple_value(&index, value, key->type, cell);
        bool is_null = !after && !key->required && !memcmp(value, "null", strlen("null"));
        after = is_null ? value + strlen("null") : after;
        if (unlikely(!after || after >= end || (*after != ',' && *after != '}') ||
                     !note_key(progress, key))) {
            stop = value <= end ? BEFORE_VALUE : BEFORE_KEY;
            at = value <= end ? value : at;
            break;
        }
        cell->handle = key->handle;
        cell += !is_null;
        progress->required += key->required;
        guess = guess_after(caster, key);
        at = after + 1;
        if (*after == '}') {
            stop = AFTER_VALUE;
            at = after;
            break;
        }
    }
    cells->count = (size_t)(cell - cells->items);
    progress->guess = guess;
    lexer->at = at;
    return stop;
}

/* Reads a key. If the struct lacks the key, drops its value and returns NULL. */
static const struct cast_key *take_key(struct caster *caster, struct lexer *lexer,
                                       const struct cast *cast, uint8_t *guess)
{
    struct view name = lex_key(lexer, &caster->builder->scratch);
    if (likely(*guess < cast->key_count && view_equal_inline(cast->keys[*guess].name, name)))
        return &cast->keys[*guess];
    const struct cast_key *key = cast_find_key(cast, name);
    if (key)
        *guess = (uint8_t)(key - cast->keys);
    else
        drop_key(caster, name, lex_skip(lexer).data);
    return key;
}

static bool cast_members_quickly(struct caster *caster, struct lexer *lexer,
                                 const struct cast *cast)
{
    struct progress progress = {.guess = guess_after(caster, cast)};
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        enum stop stop = cast_simple_members(caster, lexer, cast, &progress);
        if (likely(stop == AFTER_VALUE))
            continue;
        const struct cast_key *key = stop == BEFORE_VALUE
                                         ? &cast->keys[*progress.guess]
                                         : take_key(caster, lexer, cast, progress.guess);
        if (unlikely(!key))
            continue;
        progress.guess = guess_after(caster, key);
        if (unlikely(!note_key(&progress, key)))
            return false;
        if (take_null(lexer, key->child))
            continue;
        if (unlikely(!cast_value(caster, lexer, key->child)))
            return false;
        progress.required += key->required;
    }
    return progress.required == cast->required_count;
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

bool parsed_json_holds(struct lexer lexer)
{
    return has_only_64_bit_numbers(&lexer);
}

/* Appends the next value to the caster's text. */
static bool add_json(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    if (cast->is_parsed_json && !parsed_json_holds(*lexer))
        return reject(caster, cast, lex_peek(lexer));
    buf_add_json_compact(&caster->text, lexer, &caster->builder->scratch);
    return true;
}

static void add_text_cell(struct caster *caster, const struct cast *cast)
{
    builder_add_text(caster->builder, cast->handle,
                     arena_view(&caster->builder->scratch, buf_view(&caster->text)));
}

static bool cast_to_json(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    caster->text.len = 0;
    if (!add_json(caster, lexer, cast))
        return false;
    add_text_cell(caster, cast);
    return true;
}

/* Sorts a map's entries first, by name. The fields follow in order, each with its preferred key
 * first. If a key is repeated, its last occurrence comes first. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = a->key || b->key ? COMPARE((uintptr_t)a->key, (uintptr_t)b->key)
                                 : view_compare(a->name, b->name);
    return order ? order : COMPARE(b->value, a->value);
}

/* Reads an object, and pushes its members in that order. Without `cast`, all are entries. */
static void push_members(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    size_t first = caster->members.count;
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct view name = lex_key(lexer, &caster->builder->scratch);
        struct member member = {cast ? cast_find_key(cast, name) : NULL, name,
                                lex_skip(lexer).data};
        if (member.key || !cast || cast->others)
            vec_push(&caster->members, member);
        else
            drop_key(caster, name, member.value);
    }
    size_t count = caster->members.count - first;
    if (count)
        qsort(caster->members.items + first, count, sizeof(struct member), compare_members);
}

/* Whether the object has the key of member `i` again, later on. */
static bool is_overridden(const struct caster *caster, size_t first, size_t i)
{
    return i > first &&
           view_equal(caster->members.items[i].name, caster->members.items[i - 1].name);
}

/* What to go back to if a value does not fit. */
struct savepoint {
    size_t cell_count;
    struct drops drops;
    int depth;
};

static struct savepoint save(const struct caster *caster, const struct lexer *lexer)
{
    return (struct savepoint){caster->builder->cells.count, caster->drops, lexer->depth};
}

/* Undoes the casting of a member, and drops the member. */
static void give_up(struct caster *caster, struct lexer *lexer, struct savepoint savepoint,
                    struct member member)
{
    caster->builder->cells.count = savepoint.cell_count;
    caster->drops = savepoint.drops;
    lexer->depth = savepoint.depth;
    drop_key(caster, member.name, member.value);
}

/* Fills a field from the first of its members, on the stack from `from` to `to`, that fits. */
static bool cast_field(struct caster *caster, struct lexer *lexer, size_t from, size_t to,
                       bool *filled)
{
    struct cast_error first = {0};
    *filled = false;
    for (size_t i = from; i < to; i++) {
        struct member member = caster->members.items[i];
        lexer->at = member.value;
        if (is_overridden(caster, from, i) || take_null(lexer, member.key->child))
            continue;
        struct savepoint savepoint = save(caster, lexer);
        if (!*filled && cast_value(caster, lexer, member.key->child)) {
            *filled = true;
            continue;
        }
        give_up(caster, lexer, savepoint, member);
        if (!*filled && !first.field && !member.key->is_tentative && !caster->lenient) {
            reject_within(caster, member.name);
            first = caster->cast_error;
        }
    }
    caster->cast_error = first;
    return *filled || !first.field;
}

static bool cast_entry(struct caster *caster, struct lexer *lexer, const struct cast *map,
                       struct member member)
{
    struct builder *builder = caster->builder;
    const struct cast *pair = cast_pair(map);
    const struct cast *value = &pair->children[1];
    size_t contents = pair == map ? 0 : builder_open(builder, pair->handle);
    builder_add_text(builder, pair->children[0].handle, member.name);
    lexer->at = member.value;
    bool fits = (!value->required && take_null(lexer, value)) || cast_value(caster, lexer, value);
    if (contents)
        builder_close(builder, contents);
    return fits;
}

/* Fills a map from the entries on the stack from `from` to `to`. */
static bool cast_entries(struct caster *caster, struct lexer *lexer, const struct cast *map,
                         size_t from, size_t to)
{
    size_t contents = builder_open(caster->builder, map->handle);
    for (size_t i = from; i < to; i++) {
        struct member member = caster->members.items[i];
        struct savepoint savepoint = save(caster, lexer);
        if (is_overridden(caster, from, i) || cast_entry(caster, lexer, map, member))
            continue;
        if (!caster->lenient)
            return reject_within(caster, VIEW("*")); /* A map's keys are data, too. */
        give_up(caster, lexer, savepoint, member);
    }
    builder_close(caster->builder, contents);
    return true;
}

static bool cast_map(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    size_t first = caster->members.count;
    push_members(caster, lexer, NULL);
    const char *after = lexer->at;
    bool fits = !lexer->problem && cast_entries(caster, lexer, cast, first, caster->members.count);
    caster->members.count = first;
    lexer->at = after;
    return fits;
}

/* As cast_entries, for a field that may also hold them as one JSON object. */
static bool cast_others(struct caster *caster, struct lexer *lexer, const struct cast *cast,
                        size_t from, size_t to)
{
    if (cast->type == TYPE_MAP) {
        struct cells *cells = &caster->builder->cells;
        size_t before = cells->count;
        bool fits = cast_entries(caster, lexer, cast, from, to);
        if (cells->count == before + 1) /* No entry fitted, so the field is null, not empty. */
            cells->count = before;
        return fits;
    }
    caster->text.len = 0;
    for (size_t i = from; i < to; i++) {
        if (is_overridden(caster, from, i))
            continue;
        buf_add_char(&caster->text, i == from ? '{' : ',');
        buf_add_json_string(&caster->text, caster->members.items[i].name);
        buf_add_char(&caster->text, ':');
        lexer->at = caster->members.items[i].value;
        if (!add_json(caster, lexer, cast))
            return reject_within(caster, VIEW("*"));
    }
    buf_add_char(&caster->text, '}');
    add_text_cell(caster, cast);
    return true;
}

/* Fails on the first required field from `*next` up to `until`, which all have no value. */
static bool pass_over(struct caster *caster, const struct cast *cast, const struct cast **next,
                      const struct cast *until)
{
    for (; cast->required_count && *next < until; ++*next) {
        bool is_needed = caster->lenient ? (*next)->is_required_by_table : (*next)->required;
        if (is_needed && (*next)->field->key_count) {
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
    size_t first = caster->members.count, keyed = first;
    push_members(caster, lexer, cast);
    const char *after = lexer->at;
    size_t end = caster->members.count;
    while (keyed < end && !caster->members.items[keyed].key)
        keyed++;

    bool fits = !lexer->problem &&
                (keyed == first || cast_others(caster, lexer, cast->others, first, keyed));
    const struct cast *unchecked = cast->children;
    for (size_t from = keyed, to = keyed; fits && from < end; from = to) {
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
    bool fits = caster->careful || cast->needs_care ? cast_members_carefully(caster, lexer, cast)
                                                    : cast_members_quickly(caster, lexer, cast);
    builder_close(caster->builder, contents);
    return fits;
}

bool cast_data(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    if (likely(cast->type == TYPE_STRUCT && lex_peek(lexer) == '{'))
        return cast_struct(caster, lexer, cast);
    if (cast->required || !take_null(lexer, cast))
        return cast_value(caster, lexer, cast);
    vec_push(&caster->builder->cells, (struct cell){.handle = cast->handle, .size = CELL_NULL});
    return true;
}

bool cast_valid_data(struct caster *caster, struct lexer *lexer, const struct cast *cast)
{
    struct savepoint savepoint = save(caster, lexer);
    struct lexer start = *lexer;
    caster->lenient = true;
    bool fits = cast_data(caster, lexer, cast);
    caster->lenient = false;
    if (fits || cast->is_required_by_table)
        return fits;
    *lexer = start;
    give_up(caster, lexer, savepoint, (struct member){NULL, VIEW(""), lex_skip(lexer).data});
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
    case TYPE_MAP:
        return first == '{' ? cast_map(caster, lexer, cast) : reject(caster, cast, first);
    case TYPE_JSON:
        return cast_to_json(caster, lexer, cast);
    case TYPE_STRING:
        if (first == '"') {
            builder_add_text(builder, cast->handle, lex_string(lexer, &builder->scratch));
            return true;
        }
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
        if (cast->type == TYPE_DOUBLE && caster->keeps_integers && double_rounds_integer(text))
            return reject(caster, cast, first);
    }
    return builder_add_parsed(builder, cast->handle, cast->type, cast->field, text,
                              caster->time_syntax) ||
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
