#include "formats/parquet/bounds.h"

#include "base/utf8.h"
#include "base/words.h"
#include "formats/parquet/plain.h"

#include <math.h>

enum { USUAL_LENGTH = 64 }; /* The length of bounds in footers, whatever the options say. */

static ALWAYS_INLINE int128 integer_of(struct stored_type type, struct view value)
{
    if (type.physical == PHYSICAL_INT64) {
        int64_t wide;
        memcpy(&wide, value.data, sizeof wide);
        return wide;
    }
    if (type.physical == PHYSICAL_INT32) {
        int32_t narrow;
        memcpy(&narrow, value.data, sizeof narrow);
        return narrow;
    }
    /* A boolean, or a big-endian decimal. */
    uint128 bits = value.data[0] & 0x80 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < value.len; i++)
        bits = bits << 8 | (unsigned char)value.data[i];
    return (int128)bits;
}

static double real_of(struct view value)
{
    float narrow;
    double wide;
    if (value.len == sizeof narrow)
        return *(float *)memcpy(&narrow, value.data, sizeof narrow);
    return *(double *)memcpy(&wide, value.data, sizeof wide);
}

static ALWAYS_INLINE bool is_less(struct stored_type type, struct view a, struct view b)
{
    if (type.order == ORDER_TEXT || type.order == ORDER_BYTES)
        return a.len && b.len && a.data[0] != b.data[0]
                   ? (unsigned char)a.data[0] < (unsigned char)b.data[0]
                   : view_compare(a, b) < 0;
    return type.order == ORDER_REAL ? real_of(a) < real_of(b)
                                    : integer_of(type, a) < integer_of(type, b);
}

/* A value of a fixed size stays whole. */
static struct view shorten(struct stored_type type, struct view value, size_t length)
{
    if (type.width || value.len <= length)
        return value;
    return type.order == ORDER_TEXT ? utf8_head(value, length) : view_head(value, length);
}

static void keep(const struct bounds *bounds, struct buf *bound, struct stored_type type,
                 struct view value)
{
    /* One character more than a bound has, to tell that the string went on. */
    size_t length = MIN(MAX(bounds->length, USUAL_LENGTH), value.len) + 1;
    bound->len = 0;
    buf_add_view(bound, shorten(type, value, length));
}

static void widen(struct bounds *bounds, struct stored_type type, struct view least,
                  struct view greatest)
{
    if (!bounds->known || is_less(type, least, buf_view(&bounds->least)))
        keep(bounds, &bounds->least, type, least);
    if (!bounds->known || is_less(type, buf_view(&bounds->greatest), greatest))
        keep(bounds, &bounds->greatest, type, greatest);
    bounds->known = true;
}

static ALWAYS_INLINE void add_plain(struct bounds *bounds, struct stored_type type,
                                    struct view plain)
{
    struct view least = plain_at(plain.data, type.width), greatest = least;
    for (const char *at = plain.data; at < plain.data + plain.len;) {
        struct view value = plain_at(at, type.width);
        if (is_less(type, greatest, value))
            greatest = value;
        else if (is_less(type, value, least))
            least = value;
        at = value.data + value.len;
    }
    widen(bounds, type, least, greatest);
}

/* Times mostly rise, but not always, so a branch on each would often be mispredicted. */
static void add_int64s(struct bounds *bounds, struct stored_type type, struct view plain)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t at = 0; at < plain.len; at += sizeof least) {
        int64_t value = (int64_t)word_at(plain.data + at);
        least = MIN(least, value);
        greatest = MAX(greatest, value);
    }
    widen(bounds, type, VIEW_OF_OBJECT(least), VIEW_OF_OBJECT(greatest));
}

static void add_booleans(struct bounds *bounds, struct stored_type type, struct view plain)
{
    bool least = !memchr(plain.data, false, plain.len);
    bool greatest = memchr(plain.data, true, plain.len);
    widen(bounds, type, VIEW_OF_OBJECT(least), VIEW_OF_OBJECT(greatest));
}

void bounds_add_plain(struct bounds *bounds, struct stored_type type, struct view plain)
{
    /* Once there is a number to compare it with, a NaN is neither less nor greater. */
    while (plain.len && type.order == ORDER_REAL && isnan(real_of(view_head(plain, type.width))))
        plain = view_after(plain, type.width);
    if (!plain.len)
        return;
    /* The commonest types have code of their own. */
    if (type.physical == PHYSICAL_INT64)
        add_int64s(bounds, type, plain);
    else if (type.physical == PHYSICAL_BOOLEAN)
        add_booleans(bounds, type, plain);
    else if (type.physical == PHYSICAL_INT32)
        add_plain(bounds, (struct stored_type){PHYSICAL_INT32, 4, ORDER_INTEGER}, plain);
    else if (type.order == ORDER_TEXT)
        add_plain(bounds, (struct stored_type){type.physical, 0, ORDER_TEXT}, plain);
    else
        add_plain(bounds, type, plain);
}

void bounds_merge(struct bounds *bounds, struct stored_type type, const struct bounds *other)
{
    bounds->length = other->length;
    if (other->known)
        widen(bounds, type, buf_view(&other->least), buf_view(&other->greatest));
}

void bounds_release(struct bounds *bounds)
{
    buf_release(&bounds->least);
    buf_release(&bounds->greatest);
}

bool bounds_have_less(struct stored_type type, const struct bounds *a, const struct bounds *b)
{
    return is_less(type, buf_view(&a->least), buf_view(&b->least)) ||
           is_less(type, buf_view(&a->greatest), buf_view(&b->greatest));
}

size_t count_nans(struct stored_type type, struct view plain)
{
    size_t count = 0;
    for (size_t at = 0; type.order == ORDER_REAL && at < plain.len; at += type.width)
        count += isnan(real_of(plain_at(plain.data + at, type.width))) != 0;
    return count;
}

/* Appends bytes that are greater than all that begin with `head`. False if there are none. */
static bool add_successor(struct buf *out, struct view head)
{
    while (head.len && head.data[head.len - 1] == '\xFF')
        head.len--;
    buf_add_view(out, head);
    if (head.len)
        ((unsigned char *)out->data)[out->len - 1]++;
    return head.len;
}

/* Appends a bound as readers need it. False if there is none. */
static bool add_bound(struct buf *out, const struct bounds *bounds, struct stored_type type,
                      bool upper, size_t length)
{
    if (!bounds->known)
        return false;
    struct view whole = buf_view(upper ? &bounds->greatest : &bounds->least);
    struct view value = shorten(type, whole, length);
    if (upper && value.len < whole.len)
        return type.order == ORDER_TEXT ? utf8_add_upper_bound(out, whole, length)
                                        : add_successor(out, value);
    /* -0.0 and +0.0 compare as equal here, so a bound of zero must cover both. */
    bool is_zero = type.order == ORDER_REAL && real_of(value) == 0;
    value.len -= is_zero;
    buf_add_view(out, value);
    if (is_zero)
        buf_add_char(out, upper ? '\x00' : '\x80'); /* The byte with the sign. */
    return true;
}

struct bounds bounds_as_stored(const struct bounds *bounds, struct stored_type type)
{
    struct bounds stored = {0};
    stored.known = add_bound(&stored.least, bounds, type, false, USUAL_LENGTH) &&
                   add_bound(&stored.greatest, bounds, type, true, USUAL_LENGTH);
    return stored;
}

void bounds_put_statistics(struct buf *out, const struct bounds *bounds, struct stored_type type,
                           int64_t null_count, int64_t nan_count)
{
    enum { NULL_COUNT = 3, MAX_VALUE = 5, MIN_VALUE, MAX_IS_EXACT, MIN_IS_EXACT, NAN_COUNT };
    struct bounds stored = bounds_as_stored(bounds, type);
    struct view lower = buf_view(&stored.least), upper = buf_view(&stored.greatest);
    struct thrift_out statistics = {.out = out};
    thrift_put_i64(&statistics, NULL_COUNT, null_count);
    /* A chunk with a NaN gets no bounds. Some readers sort NaN highest and know no NaN count, so
     * they would wrongly skip the chunk. */
    if (stored.known && !nan_count) {
        thrift_put_binary(&statistics, MAX_VALUE, upper);
        thrift_put_binary(&statistics, MIN_VALUE, lower);
        thrift_put_bool(&statistics, MAX_IS_EXACT, view_equal(upper, buf_view(&bounds->greatest)));
        thrift_put_bool(&statistics, MIN_IS_EXACT, view_equal(lower, buf_view(&bounds->least)));
    }
    if (type.order == ORDER_REAL)
        thrift_put_i64(&statistics, NAN_COUNT, nan_count);
    thrift_put_end(&statistics);
    bounds_release(&stored);
}

static struct cell cell_of(const struct bounds *bounds, const struct field *leaf, bool upper,
                           struct arena *arena)
{
    struct stored_type type = parquet_stored_type(leaf);
    struct buf bound = BUF_INIT;
    struct cell cell = {0};
    int128 decimal;
    if (!add_bound(&bound, bounds, type, upper, bounds->length ? bounds->length : USUAL_LENGTH)) {
        cell.size = CELL_NULL;
    } else if (type_has_bytes(leaf->type)) {
        cell = (struct cell){.size = (uint32_t)bound.len, .bytes = buf_string(&bound)};
    } else if (type.order == ORDER_REAL) {
        cell.real = real_of(buf_view(&bound));
    } else if (leaf->type == TYPE_DECIMAL) {
        decimal = integer_of(type, buf_view(&bound));
        cell.decimal = &decimal;
    } else {
        cell.integer = (int64_t)integer_of(type, buf_view(&bound));
    }
    cell = cell_copy(arena, leaf->type, &cell);
    buf_release(&bound);
    return cell;
}

void bounds_to_cells(const struct bounds *bounds, const struct field *leaf, struct arena *arena,
                     struct cell *lower, struct cell *upper)
{
    *lower = cell_of(bounds, leaf, false, arena);
    *upper = cell_of(bounds, leaf, true, arena);
}
