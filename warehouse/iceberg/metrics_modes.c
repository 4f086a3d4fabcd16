/* Choosing the leaves that get statistics: not all, or a wide table's manifests would outgrow its
 * data. */
#include "warehouse/iceberg/metadata.h"
#include "warehouse/iceberg/metrics.h"

#include <strings.h>

#define PROPERTY "write.metadata.metrics."

enum { DEFAULT_LEAVES = 100, DEFAULT_BOUND_LENGTH = 16 };

struct choice {
    const json_t *metadata, *properties;
    struct metrics_modes *modes;
    bool has_default;
    struct metrics_mode fallback;
    int64_t leaves_left; /* That get the fallback although the table sets no default. */
    struct buf key;      /* Of the property for the field at hand. */
};

static const struct metrics_mode usual = {true, DEFAULT_BOUND_LENGTH};

static bool parse_mode(const char *text, struct metrics_mode *out)
{
    static const char truncate[] = "truncate(";
    size_t len = strlen(text), start = strlen(truncate);
    int64_t length;
    *out = (struct metrics_mode){strcasecmp(text, "none") != 0,
                                 strcasecmp(text, "full") ? 0 : SIZE_MAX};
    if (!out->has_counts || out->bound_length || !strcasecmp(text, "counts"))
        return true;
    if (len <= start || strncasecmp(text, truncate, start) != 0 || text[len - 1] != ')' ||
        !parse_int64(view_between(text + start, text + len - 1), &length) || length <= 0)
        return false;
    out->bound_length = (size_t)length;
    return true;
}

static bool is_source(const json_t *layout, const struct field *leaf)
{
    return member_item(layout, "fields", "source-id", leaf->id) != NULL;
}

static struct metrics_mode mode_of(struct choice *choice, const struct field *leaf)
{
    /* Replays and maintenance find their files by time. */
    if (type_is_timestamp(leaf->type))
        return usual;
    struct metrics_mode mode;
    const char *key = buf_string(&choice->key);
    if (parse_mode(member_text(choice->properties, key), &mode))
        return mode;
    if (is_source(metadata_sort_order(choice->metadata), leaf))
        return choice->fallback.bound_length ? choice->fallback : usual;
    bool is_chosen = choice->has_default || choice->leaves_left > 0 ||
                     is_source(metadata_partition_spec(choice->metadata), leaf) ||
                     !strcmp(key, PROPERTY "column.event_name");
    return is_chosen ? choice->fallback : (struct metrics_mode){0};
}

static void choose_within(struct choice *choice, const struct field *parent)
{
    size_t start = choice->key.len;
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *child = parent->children[i];
        buf_add_char(&choice->key, '.');
        buf_add_string(&choice->key, child->name);
        if (child->type == TYPE_STRUCT) {
            choose_within(choice, child);
        } else if (field_is_leaf(child)) {
            struct metrics_mode mode = mode_of(choice, child);
            choice->leaves_left -= choice->leaves_left > 0;
            if (mode.has_counts)
                map_put(&choice->modes->by_id, VIEW_OF_OBJECT(child->id),
                        arena_copy(&choice->modes->arena, &mode, sizeof mode));
        }
        choice->key.len = start;
    }
}

enum status metrics_modes_choose(const json_t *metadata, const struct field *columns,
                                 struct metrics_modes *out, struct error *err)
{
    json_t *properties = metadata_properties(metadata), *value;
    struct choice choice = {
        .metadata = metadata,
        .properties = properties,
        .modes = out,
        .fallback = usual,
        .leaves_left =
            member_number(properties, PROPERTY "max-inferred-column-defaults", DEFAULT_LEAVES),
    };
    *out = (struct metrics_modes){.longest_bound = DEFAULT_BOUND_LENGTH};
    const char *key;
    json_object_foreach (properties, key, value) {
        bool is_default = !strcmp(key, PROPERTY "default");
        struct metrics_mode mode;
        if (!is_default && !view_starts(view_of(key), VIEW(PROPERTY "column.")))
            continue;
        if (!parse_mode(member_text(properties, key), &mode))
            return fail(err, STATUS_USAGE,
                        "the property '%s' is '%s', but must be none, counts, truncate(N) or full",
                        key, member_text(properties, key));
        out->longest_bound = MAX(out->longest_bound, mode.bound_length);
        choice.has_default = choice.has_default || is_default;
        choice.fallback = is_default ? mode : choice.fallback;
    }
    buf_add_string(&choice.key, PROPERTY "column");
    choose_within(&choice, columns);
    buf_release(&choice.key);
    return STATUS_OK;
}

void metrics_modes_release(struct metrics_modes *modes)
{
    map_release(&modes->by_id, NULL);
    arena_release(&modes->arena);
}
