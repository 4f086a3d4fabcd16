#include "warehouse/delta/paths.h"

#include "base/uri.h"
#include "base/uuid.h"
#include "warehouse/lake/deletion_vector.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

/* Decodes into the empty `room`. An absolute path within the table becomes relative. */
static struct view decode(const struct store *store, const char *path, struct buf *room,
                          bool *is_outside)
{
    buf_add_percent_decoded(room, view_of(path));
    size_t first = strcspn(path, ":/=");
    bool is_absolute = *path == '/' || view_starts(view_of(path + first), VIEW(":/"));
    const char *rest = is_absolute ? uri_after_folder(buf_string(room), store->uri) : NULL;
    bool is_within = rest && *rest;
    *is_outside = is_absolute && !is_within;
    return is_within ? view_between(rest + 1, room->data + room->len) : buf_view(room);
}

enum status delta_path_to_key(const struct store *store, const char *path, struct arena *arena,
                              const char **out, struct error *err)
{
    struct buf room = BUF_INIT;
    bool is_outside;
    struct view key = decode(store, path, &room, &is_outside);
    /* A vacuum would take a file with a second spelling for an orphan. */
    bool is_usable = !is_outside && path_is_plain(key);
    *out = arena_string(arena, key);
    buf_release(&room);
    if (is_usable)
        return STATUS_OK;
    error_set(err, "the file '%s' does not lie plainly within the table's folder", path);
    error_hint(err, "have the engine that added it rewrite it, as a deep clone or OPTIMIZE does");
    return STATUS_FATAL;
}

json_t *delta_vector_of(const json_t *file)
{
    json_t *vector = json_object_get(file, "deletionVector");
    return json_is_object(vector) ? vector : NULL;
}

/* Five characters of Z85 are four bytes. */
static const char z85_digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 ".-:+=^!/*?&<>()[]{}@%$#";
enum { ENCODED_UUID_LEN = 20 };

/* VIEW_NONE if it is malformed. */
static struct view decode_z85(struct view text, struct arena *arena)
{
    if (text.len % 5)
        return VIEW_NONE;
    char *bytes = arena_alloc(arena, text.len + 1), *at = bytes;
    uint64_t word = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char *digit = strchr(z85_digits, text.data[i]);
        if (!digit)
            return VIEW_NONE;
        word = word * 85 + (uint64_t)(digit - z85_digits);
        if (i % 5 < 4)
            continue;
        for (int shift = 24; shift >= 0; shift -= 8)
            *at++ = (char)(word >> shift);
        word = 0;
    }
    return view_between(bytes, at);
}

/* A folder, if any, and then a UUID. NULL if it is malformed. */
static const char *relative_vector_path(struct view text, struct arena *arena)
{
    struct view folder = {text.data, text.len - MIN(text.len, ENCODED_UUID_LEN)};
    struct view id = decode_z85(view_after(text, folder.len), arena);
    if (id.len != UUID_BYTES)
        return NULL;
    struct uuid uuid = uuid_from_bytes((const unsigned char *)id.data);
    return arena_printf(arena, "%.*s%s" VECTOR_FILE_PREFIX "%s.bin", VIEW_ARG(folder),
                        folder.len ? "/" : "", uuid.text);
}

enum status delta_vector_locate(const struct store *store, const json_t *vector,
                                struct arena *arena, struct deletion *out, struct error *err)
{
    const char *kind = member_text(vector, "storageType");
    const char *text = member_text(vector, "pathOrInlineDv");
    *out = (struct deletion){.kind = DELETION_VECTOR,
                             .size_bytes = member_number(vector, "sizeInBytes", -1),
                             .offset = member_number(vector, "offset", 0),
                             .row_count = member_number(vector, "cardinality", 0)};
    if (!strcmp(kind, "i")) {
        out->vector = view_head(decode_z85(view_of(text), arena), (size_t)out->size_bytes);
        if (out->vector.data && (int64_t)out->vector.len == out->size_bytes)
            return STATUS_OK;
    }
    const char *path = !strcmp(kind, "u")   ? relative_vector_path(view_of(text), arena)
                       : !strcmp(kind, "p") ? text
                                            : NULL;
    if (!path || out->size_bytes < 0 || out->offset < 0)
        return fail(err, STATUS_FATAL, "a deletion vector of the type '%s' is malformed", kind);
    return delta_path_to_key(store, path, arena, &out->key, err);
}

static json_t *uuid_to_z85(const char *uuid)
{
    char text[ENCODED_UUID_LEN];
    for (char *group = text; group < text + sizeof text; group += 5) {
        char hex[9] = "";
        for (size_t len = 0; len < 8; uuid++)
            if (*uuid != '-')
                hex[len++] = *uuid;
        unsigned long word = strtoul(hex, NULL, 16);
        for (size_t i = 5; i--; word /= 85)
            group[i] = z85_digits[word % 85];
    }
    return json_stringn(text, sizeof text);
}

json_t *delta_vector_describe(const struct data_file *mask)
{
    /* clang-format off */
    return xcheck(json_pack(
        "{s:s, s:o, s:i, s:I, s:I}",
        "storageType", "u",
        "pathOrInlineDv", uuid_to_z85(mask->key + strlen(VECTOR_FILE_PREFIX)),
        "offset", VECTOR_FIRST_OFFSET,
        "sizeInBytes", (json_int_t)(mask->size_bytes - VECTOR_FIRST_OFFSET - VECTOR_FRAME_BYTES),
        "cardinality", (json_int_t)mask->row_count));
    /* clang-format on */
}

enum status delta_visit_keys(const struct store *store, const json_t *file,
                             delta_key_visitor *visit, void *context, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct deletion vector = {0};
    const char *key;
    enum status status = delta_path_to_key(store, member_text(file, "path"), &arena, &key, err);
    if (status == STATUS_OK)
        status = visit(context, key, err);
    if (status == STATUS_OK && delta_vector_of(file))
        status = delta_vector_locate(store, delta_vector_of(file), &arena, &vector, err);
    if (status == STATUS_OK && vector.key)
        status = visit(context, vector.key, err);
    arena_release(&arena);
    return status;
}

struct view delta_file_identity(const struct store *store, const json_t *file, struct buf *out)
{
    const json_t *vector = delta_vector_of(file);
    bool is_outside;
    out->len = 0;
    size_t len = decode(store, member_text(file, "path"), out, &is_outside).len;
    size_t root_len = out->len - len;
    if (vector)
        buf_printf(out, "\n%s%s@%" PRId64, member_text(vector, "storageType"),
                   member_text(vector, "pathOrInlineDv"), member_number(vector, "offset", 0));
    return view_after(buf_view(out), root_len);
}

/* Any other folder may be another table's. */
static bool is_data_folder(struct view name)
{
    enum { RANDOM_PREFIX_LEN = 2 };
    return view_is(name, "data") || view_is(name, "_change_data") ||
           memchr(name.data, '=', name.len) ||
           (name.len == RANDOM_PREFIX_LEN && isalnum((unsigned char)name.data[0]));
}

bool delta_key_is_data(const char *key)
{
    struct view rest = view_of(key), step;
    while (view_split(&rest, '/', &step) && rest.data)
        if (!is_data_folder(step))
            return false;
    return !fnmatch("[!._]*.parquet", step.data, 0) ||
           !fnmatch(VECTOR_FILE_PREFIX "*.bin", step.data, 0);
}
