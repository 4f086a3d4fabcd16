#include "warehouse/lake/side_file.h"

#include "base/json_members.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/stored_file.h"

#include <inttypes.h>
#include <stdio.h>

#define OWN_FOLDER "_firn/"

static const struct {
    const char *name, *extension;
} kinds[] = {[SIDE_LEDGER] = {"ledger", "json"},
             [SIDE_STATE] = {"state", "bin"},
             [SIDE_ERASURES] = {"erasures", "json"}};

/* The name does not begin with a digit, so that no reader of a Delta log takes it for a version. */
static struct side_key key_in(const char *protected_folder, enum side_kind kind, int64_t id)
{
    struct side_key key = {0};
    snprintf(key.text, sizeof key.text, "%s%s%c%" PRId64 ".%s",
             protected_folder ? protected_folder : OWN_FOLDER, kinds[kind].name,
             protected_folder ? '-' : '/', id, kinds[kind].extension);
    return key;
}

struct side_key side_file_key(const struct lake *lake, enum side_kind kind, int64_t id)
{
    return key_in(lake->format->protected_folder, kind, id);
}

bool is_side_file(const struct lake *lake, const char *key)
{
    const char *protected_folder = lake->format->protected_folder;
    struct view rest = view_of(key);
    if (!view_skip(&rest, VIEW(OWN_FOLDER)))
        return protected_folder && view_starts(rest, view_of(protected_folder));
    struct view folder;
    view_split(&rest, '/', &folder);
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (rest.data && view_is(folder, kinds[i].name))
            return true;
    return false;
}

enum status side_file_read(const struct lake *lake, enum side_kind kind, int64_t id,
                           struct buf *out, bool *found, struct side_key *key, struct error *err)
{
    *key = side_file_key(lake, kind, id);
    enum status status = read_patiently(lake->store, lake->retry, key->text, out, found, err);
    if (status != STATUS_OK || *found || !lake->format->protected_folder)
        return status;
    /* Release 0.1.0 knew no protected folder. */
    *key = key_in(NULL, kind, id);
    key->is_exposed = true;
    return read_patiently(lake->store, lake->retry, key->text, out, found, err);
}

static void visit_places(const struct lake *lake, enum side_kind kind, int64_t id,
                         struct side_file_visitor visitor)
{
    visitor.visit(visitor.context, side_file_key(lake, kind, id).text);
    visitor.visit(visitor.context, key_in(NULL, kind, id).text);
}

void side_file_visit(const struct lake *lake, enum side_kind kind, int64_t id, const json_t *head,
                     struct side_file_visitor visitor)
{
    const json_t *earlier = json_object_get(head, "earlier");
    for (size_t i = 0; i < json_array_size(earlier); i++)
        visit_places(lake, kind, json_integer_value(json_array_get(earlier, i)), visitor);
    visit_places(lake, kind, id, visitor);
}

static enum status visit_state(const struct lake *lake, int64_t id,
                               struct side_file_visitor visitor, struct error *err)
{
    struct buf bytes = BUF_INIT;
    struct side_key key;
    bool found = false;
    enum status status = side_file_read(lake, SIDE_STATE, id, &bytes, &found, &key, err);
    json_t *head = json_loadb(buf_view(&bytes).data, bytes.len, JSON_DISABLE_EOF_CHECK, NULL);
    if (status == STATUS_OK && found && !json_is_array(json_object_get(head, "earlier"))) {
        status = fail(err, STATUS_FATAL, "the side file '%s' is damaged", key.text);
        error_hint(err, "restore it from a backup, or delete it");
    }
    side_file_visit(lake, SIDE_STATE, id, head, visitor);
    json_decref(head);
    buf_release(&bytes);
    return status;
}

enum status side_files_of_sources(const struct lake *lake, const json_t *marks,
                                  struct side_file_visitor visitor, struct error *err)
{
    json_t *streams = offsets_to_json(marks), *checkpoint;
    const char *stream;
    enum status status = STATUS_OK;
    json_object_foreach (streams, stream, checkpoint) {
        int64_t id = member_number(checkpoint, SIDE_FILE_MEMBER, 0);
        if (id && status == STATUS_OK)
            status = visit_state(lake, id, visitor, err);
    }
    json_decref(streams);
    return status;
}

static enum status write_state(struct warehouse *warehouse, int64_t id, struct view bytes,
                               struct error *err)
{
    const struct lake *lake = (struct lake *)warehouse;
    return lake->store->ops->replace(lake->store, side_file_key(lake, SIDE_STATE, id).text, bytes,
                                     err);
}

static enum status read_state(struct warehouse *warehouse, int64_t id, struct buf *out, bool *found,
                              struct error *err)
{
    struct side_key key;
    return side_file_read((struct lake *)warehouse, SIDE_STATE, id, out, found, &key, err);
}

static void remove_state(struct warehouse *warehouse, int64_t id)
{
    const struct lake *lake = (struct lake *)warehouse;
    remove_unused(lake->store, side_file_key(lake, SIDE_STATE, id).text);
}

static void name_state(struct warehouse *warehouse, int64_t id, struct buf *out)
{
    buf_add_string(out, side_file_key((struct lake *)warehouse, SIDE_STATE, id).text);
}

const struct side_file_ops lake_side_file_ops = {write_state, read_state, remove_state, name_state};
