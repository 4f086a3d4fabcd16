#include "warehouse/lake/rewrite/ordering.h"

#include "base/hash.h"
#include "base/vec.h"

#include <math.h>

enum { SAMPLE_ROWS = 4096, SAMPLED_VALUE_BYTES = 512 };

static bool drop_last_word(struct view *text, const char *word)
{
    size_t len = strlen(word);
    if (text->len <= len || !is_space(text->data[text->len - len - 1]) ||
        !view_is_word(view_after(*text, text->len - len), word))
        return false;
    *text = view_trim(view_head(*text, text->len - len));
    return true;
}

enum status ordering_parse(struct arena *arena, const char *text, enum curve curve,
                           struct ordering *out, struct error *err)
{
    struct sort_field *fields = arena_new(arena, struct sort_field, strlen(text) + 1);
    *out = (struct ordering){.fields = fields, .curve = curve};
    for (struct view rest = view_of(text), name; view_split(&rest, ',', &name);) {
        name = view_trim(name);
        bool descending = !drop_last_word(&name, "asc") && drop_last_word(&name, "desc");
        for (size_t i = 0; i < out->count; i++)
            if (view_is(name, fields[i].value.source))
                return fail(err, STATUS_USAGE, "--by names '%.*s' twice", VIEW_ARG(name));
        fields[out->count++] =
            (struct sort_field){{.source = arena_string(arena, name)}, descending, descending};
    }
    return STATUS_OK;
}

enum status ordering_check(const struct ordering *ordering, const struct field *columns,
                           struct error *err)
{
    if (ordering->curve && ordering->count > CURVE_MAX_DIMENSIONS)
        return fail(err, STATUS_USAGE, "a curve takes %d columns at most, not %zu",
                    CURVE_MAX_DIMENSIONS, ordering->count);
    for (size_t i = 0; i < ordering->count; i++) {
        const char *path = ordering->fields[i].value.source;
        const struct field *source = field_at(columns, view_of(path));
        if (source && field_is_leaf(source))
            continue;
        error_set(err, "cannot order rows by '%s': %s", path,
                  source ? "it holds several values" : "the table has no such column");
        error_hint(err, "name a column, or a field outside any list; 'firn describe' shows them");
        return STATUS_USAGE;
    }
    return STATUS_OK;
}

struct dimension {
    const struct sort_field *field;
    const struct field *source;
    enum type type;
    VEC(struct buf) sample; /* Of encoded values. */
};

struct key_maker {
    enum curve curve;
    VEC(struct dimension) dimensions;
    const struct field *sampled_columns;
    uint64_t sampled_rows;
    bool is_sample_sorted;
    struct buf key;
    struct arena arena, scratch;
};

struct key_maker *key_maker_new(const struct ordering *ordering, const struct field *columns)
{
    struct key_maker *maker = xcalloc(1, sizeof *maker);
    maker->curve = ordering->count > 1 ? ordering->curve : CURVE_NONE;
    struct field *root = field_clone(&maker->arena, columns);
    root->child_count = 0;
    maker->sampled_columns = root;
    for (size_t i = 0; i < ordering->count; i++) {
        const struct sort_field *field = &ordering->fields[i];
        const char *path = field->value.source;
        const struct field *source = field_at(columns, view_of(path));
        const struct field *column = field_at(columns, view_between(path, strchrnul(path, '.')));
        maker->sampled_columns =
            field_with_child(&maker->arena, maker->sampled_columns, column ? column : source);
        vec_push(&maker->dimensions,
                 (struct dimension){.field = field,
                                    .source = source,
                                    .type = partition_type(&field->value, source)});
    }
    return maker;
}

void key_maker_free(struct key_maker *maker)
{
    VEC_EACH (dimension, &maker->dimensions) {
        VEC_EACH (value, &dimension->sample)
            buf_release(value);
        vec_release(&dimension->sample);
    }
    vec_release(&maker->dimensions);
    buf_release(&maker->key);
    arena_release(&maker->arena);
    arena_release(&maker->scratch);
    free(maker);
}

const struct field *key_maker_sampled_columns(const struct key_maker *maker)
{
    return maker->curve ? maker->sampled_columns : NULL;
}

#define SIGN_BIT (UINT64_C(1) << 63)

static void add_big_endian(struct buf *out, uint64_t bits)
{
    bits = __builtin_bswap64(bits);
    buf_add(out, &bits, sizeof bits);
}

/* NaN comes last, as in Spark. */
static uint64_t real_bits(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return isnan(real) ? UINT64_MAX : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* A zero byte becomes 0 1, and 0 0 ends the value. So "a" sorts before "ab", whatever follows. */
static void add_terminated(struct buf *out, struct view bytes)
{
    for (struct view piece; view_split(&bytes, '\0', &piece);) {
        buf_add_view(out, piece);
        buf_add(out, bytes.data ? "\0\1" : "\0\0", 2);
    }
}

static void add_value(struct key_maker *maker, const struct dimension *dimension,
                      const struct row *row)
{
    struct buf *out = &maker->key;
    arena_reset(&maker->scratch);
    struct cell value = partition_apply(&dimension->field->value, dimension->source,
                                        row_find(row, dimension->source->handle), &maker->scratch);
    buf_add_char(out, (char)(cell_is_null(&value) == dimension->field->nulls_last));
    if (cell_is_null(&value))
        return;

    size_t start = out->len;
    if (type_has_bytes(dimension->type)) {
        add_terminated(out, value.size ? cell_view(&value) : VIEW(""));
    } else if (dimension->type == TYPE_DECIMAL) {
        add_big_endian(out, (uint64_t)((uint128)*value.decimal >> 64) ^ SIGN_BIT);
        add_big_endian(out, (uint64_t)*value.decimal);
    } else {
        add_big_endian(out, type_is_real(dimension->type) ? real_bits(value.real)
                                                          : (uint64_t)value.integer ^ SIGN_BIT);
    }
    for (size_t i = start; dimension->field->descending && i < out->len; i++)
        out->data[i] = (char)~out->data[i];
}

static struct view sampled_value(struct key_maker *maker, const struct dimension *dimension,
                                 const struct row *row)
{
    maker->key.len = 0;
    add_value(maker, dimension, row);
    return view_head(buf_view(&maker->key), SAMPLED_VALUE_BYTES);
}

/* A reservoir: every row has the same chance to be in it. */
void key_maker_sample(struct key_maker *maker, const struct row *row)
{
    uint64_t slot = maker->sampled_rows++;
    if (slot >= SAMPLE_ROWS)
        slot = hash_view(VIEW_OF_OBJECT(slot)) % maker->sampled_rows;
    if (slot >= SAMPLE_ROWS)
        return;
    VEC_EACH (dimension, &maker->dimensions) {
        if (slot == dimension->sample.count)
            vec_push(&dimension->sample, BUF_INIT);
        dimension->sample.items[slot].len = 0;
        buf_add_view(&dimension->sample.items[slot], sampled_value(maker, dimension, row));
    }
}

static int compare_values(const void *a, const void *b)
{
    return view_compare(buf_view(a), buf_view(b));
}

static size_t count_before(const struct dimension *dimension, struct view value, bool or_equal)
{
    size_t low = 0, high = dimension->sample.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (view_compare(buf_view(&dimension->sample.items[middle]), value) < or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A common value lies in the middle of the ranks that it fills. */
static uint16_t rank(const struct dimension *dimension, struct view value)
{
    size_t twice = count_before(dimension, value, false) + count_before(dimension, value, true);
    return (uint16_t)(twice * UINT16_MAX / (2 * dimension->sample.count + 1));
}

struct view key_maker_key(struct key_maker *maker, const struct row *row)
{
    uint16_t point[CURVE_MAX_DIMENSIONS];
    for (size_t i = 0; maker->curve && i < maker->dimensions.count; i++) {
        struct dimension *dimension = &maker->dimensions.items[i];
        if (!maker->is_sample_sorted)
            vec_sort(&dimension->sample, compare_values);
        point[i] = rank(dimension, sampled_value(maker, dimension, row));
    }
    maker->is_sample_sorted = true;

    maker->key.len = 0;
    if (maker->curve)
        buf_add_curve_position(&maker->key, maker->curve, point, maker->dimensions.count);
    else
        VEC_EACH (dimension, &maker->dimensions)
            add_value(maker, dimension, row);
    return buf_view(&maker->key);
}
