#include "loader/backlog/ledger.h"

#include "base/base64.h"
#include "base/hash.h"
#include "base/json_members.h"
#include "base/log.h"
#include "base/uuid.h"
#include "transform/atomic.h"
#include "warehouse/replay.h"

#include <limits.h>

enum { FAILED_LEDGER_VERSION = 1 };

struct row_key failed_identity(struct view mark_or_bytes)
{
    XXH128_hash_t digest = XXH3_128bits(mark_or_bytes.data, mark_or_bytes.len);
    /* A key set takes a high word of 0 for a free slot, and keeps its flags in the lowest byte. */
    return (struct row_key){digest.high64 | 1, digest.low64 << CHAR_BIT};
}

/* Extends the digest of a file's first events, which starts as zeros, by the next event. */
static void digest_add(XXH128_canonical_t *digest, struct row_key identity)
{
    XXH128_canonical_t both[2] = {*digest};
    XXH128_canonicalFromHash(&both[1], (XXH128_hash_t){identity.low, identity.high});
    XXH128_canonicalFromHash(digest, XXH3_128bits(both, sizeof both));
}

static void free_bits(void *bits)
{
    buf_release(bits);
    free(bits);
}

/* `entries` maps the bytes of each digest to the union of its bits. */
static bool add_entry(struct map *entries, const char *digest_text, const json_t *bits_text)
{
    struct buf digest = BUF_INIT, bits = BUF_INIT;
    bool is_valid = json_is_string(bits_text) && base64_decode(view_of(digest_text), &digest) &&
                    base64_decode(view_of(json_string_value(bits_text)), &bits);
    struct buf *all = map_get(entries, buf_view(&digest));
    if (!all)
        map_put(entries, buf_view(&digest), all = xcalloc(1, sizeof *all));
    for (size_t i = 0; i < bits.len; i++) {
        if (i == all->len)
            buf_add_char(all, 0);
        all->data[i] = (char)(all->data[i] | bits.data[i]);
    }
    buf_release(&digest);
    buf_release(&bits);
    return is_valid;
}

static enum status read_entries(const json_t *records, struct map *entries, struct error *err)
{
    size_t i;
    const json_t *record, *bits;
    const char *digest;
    json_array_foreach (records, i, record) {
        const char *missing = member_text(record, "lost");
        if (*missing && json_array_size(records) == 1)
            log_warning("the record of settled failed events is lost, since its file '%s' is "
                        "missing; they count as pending until --retry finds their rows",
                        missing);
        if (*missing)
            continue;
        if (member_number(record, "version", 0) != FAILED_LEDGER_VERSION) {
            error_set(err, "a later version of Firn has recorded which failed events are settled");
            error_hint(err, "upgrade Firn");
            return STATUS_FATAL;
        }
        json_object_foreach (json_object_get(record, "settled"), digest, bits)
            if (!add_entry(entries, digest, bits))
                return fail(err, STATUS_FATAL, "the record of settled failed events is damaged");
    }
    return STATUS_OK;
}

static void apply_to_file(struct backlog *backlog, struct backlog_file file,
                          const struct map *entries)
{
    const struct backlog_item *items = backlog->items.items + file.first;
    XXH128_canonical_t digest = {0};
    for (size_t count = 1; count <= file.count; count++) {
        digest_add(&digest, items[count - 1].identity);
        const struct buf *bits = map_get(entries, VIEW_OF_OBJECT(digest));
        for (size_t i = 0; bits && i < MIN(count, bits->len * CHAR_BIT); i++)
            if ((unsigned char)bits->data[i / CHAR_BIT] >> i % CHAR_BIT & 1)
                backlog_settle(backlog, &items[i]);
    }
}

enum status failed_ledger_apply(struct backlog *backlog, struct warehouse *table, struct error *err)
{
    struct map entries = MAP_INIT;
    json_t *ledgers = NULL;
    enum status status = table->replay->ledgers(table, FAILED_LEDGER, &ledgers, err);
    if (status == STATUS_OK)
        status = read_entries(json_object_get(ledgers, FAILED_LEDGER), &entries, err);
    if (status == STATUS_OK && entries.count)
        VEC_EACH (file, &backlog->files)
            apply_to_file(backlog, *file, &entries);
    map_release(&entries, free_bits);
    json_decref(ledgers);
    return status;
}

static void record_file(json_t *entries, const struct backlog_item *items, size_t count,
                        const struct key_set *identities)
{
    while (count && !key_set_flags(identities, items[count - 1].identity))
        count--;
    if (!count)
        return;
    size_t size = (count + CHAR_BIT - 1) / CHAR_BIT;
    unsigned char *bits = xcalloc(size, 1);
    XXH128_canonical_t digest = {0};
    for (size_t i = 0; i < count; i++) {
        digest_add(&digest, items[i].identity);
        if (key_set_flags(identities, items[i].identity))
            bits[i / CHAR_BIT] |= (unsigned char)(1 << i % CHAR_BIT);
    }
    struct buf key = BUF_INIT, value = BUF_INIT;
    buf_add_base64(&key, VIEW_OF_OBJECT(digest));
    buf_add_base64(&value, (struct view){(const char *)bits, size});
    json_object_set_new(entries, buf_string(&key), json_string(buf_string(&value)));
    buf_release(&key);
    buf_release(&value);
    free(bits);
}

/* Takes over `entries`. */
static json_t *record_of(json_t *entries)
{
    return xcheck(json_pack("{si ss so}", "version", FAILED_LEDGER_VERSION, "id",
                            uuid_random().text, "settled", entries));
}

json_t *failed_ledger_record(const struct backlog *backlog, const struct key_set *identities)
{
    json_t *entries = json_object();
    VEC_EACH (file, &backlog->files)
        if (file->count)
            record_file(entries, backlog->items.items + file->first, file->count, identities);
    return record_of(entries);
}

/* Other retries' records need no check, since the merge by key keeps rows from repeating. */
enum status failed_ledger_give_record(void *record, const json_t *records, json_t **out,
                                      struct error *err)
{
    (void)records, (void)err;
    *out = json_incref(record);
    return STATUS_OK;
}

static enum status commit_record(struct warehouse *table, json_t *record, struct error *err)
{
    const struct replay_batch batch = {
        .strategy = STRATEGY_APPEND,
        .time_column = atomic_fields[ATOMIC_COLLECTOR_TSTAMP].name,
        .ledger = FAILED_LEDGER,
        .record = failed_ledger_give_record,
        .context = record,
        .effect = &(struct replay_effect){0},
        .vacancy = &(struct vacancy){0},
    };
    struct transaction *transaction = NULL;
    enum status status = table->ops->begin(table, &(struct transaction_options){.replay = &batch},
                                           &transaction, err);
    if (status == STATUS_OK)
        status = transaction_commit(transaction, &(struct commit){.operation = "erase"}, err);
    transaction_free(transaction);
    return status;
}

enum status failed_ledger_prepare_purge(const struct backlog *to_purge, struct warehouse *table,
                                        int64_t *commits, struct error *err)
{
    if (!to_purge->settled.count)
        return STATUS_OK;
    struct backlog by_table = *to_purge; /* It borrows all but `settled`. */
    by_table.settled = (struct key_set){0};
    enum status status = failed_ledger_apply(&by_table, table, err);
    json_t *entries = json_object();
    VEC(struct backlog_item) left = {0};
    VEC_EACH (file, &to_purge->files) {
        left.count = 0;
        for (size_t i = file->first; i < file->first + file->count; i++)
            if (!backlog_is_settled(to_purge, &to_purge->items.items[i]))
                vec_push(&left, to_purge->items.items[i]);
        if (left.count < file->count)
            record_file(entries, left.items, left.count, &by_table.settled);
    }
    bool is_needed = status == STATUS_OK && json_object_size(entries);
    json_t *record = record_of(entries);
    if (is_needed)
        status = commit_record(table, record, err);
    *commits += is_needed && status == STATUS_OK;
    json_decref(record);
    vec_release(&left);
    key_set_release(&by_table.settled);
    return status;
}
