#include "warehouse/delta/clustering.h"

#include "base/uuid.h"
#include "warehouse/delta/protocol.h"
#include "warehouse/delta/schema.h"
#include "warehouse/delta/statistics.h"

#define DOMAIN "delta.clustering"
#define PROVIDER "liquid"
#define TAG_KEYS "ZCUBE_ZORDER_BY"
enum { MAX_KEYS = 4 };

/* The dotted path for a list of stored names, or for one alone. NULL if it leads to no leaf. */
static const char *resolve(struct arena *arena, const json_t *steps, const struct field *field)
{
    const char *path = "";
    size_t count = json_is_array(steps) ? json_array_size(steps) : 1;
    for (size_t i = 0; field && i < count; i++) {
        const char *name =
            json_string_value(json_is_array(steps) ? json_array_get(steps, i) : steps);
        field = name ? delta_stored_child(field, name) : NULL;
        path = field ? arena_printf(arena, "%s%s%s", path, i ? "." : "", field->name) : NULL;
    }
    return field && field_is_leaf(field) ? path : NULL;
}

struct partition_spec delta_clustering_read(struct arena *arena, const struct snapshot *snapshot,
                                            const struct field *columns)
{
    const char *text = member_text(json_object_get(snapshot->domains, DOMAIN), "configuration");
    json_t *domain =
        delta_protocol_has(snapshot->protocol, "clustering") ? json_loads(text, 0, NULL) : NULL;
    const json_t *list = json_object_get(domain, "clusteringColumns");
    struct partition_field *keys = arena_new(arena, struct partition_field, json_array_size(list));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        keys[count].source = resolve(arena, json_array_get(list, i), columns);
        count += keys[count].source != NULL;
    }
    json_decref(domain);
    return (struct partition_spec){keys, count};
}

static enum status check_key(const struct partition_field *key, const struct delta_layout *layout,
                             const json_t *properties, struct error *err)
{
    enum type type = field_at(layout->columns, view_of(key->source))->type;
    if (key->transform != TRANSFORM_IDENTITY)
        return fail(err, STATUS_USAGE, "Delta clusters by whole columns, not by their %s",
                    transform_name(key->transform));
    if (type == TYPE_BOOLEAN || type == TYPE_BINARY)
        return fail(err, STATUS_USAGE, "Delta cannot cluster by '%s', which is %s", key->source,
                    type == TYPE_BOOLEAN ? "boolean" : "binary");
    if (delta_statistics_cover(properties, layout, key->source))
        return STATUS_OK;
    error_set(err, "Delta cannot cluster by '%s', which has no statistics", key->source);
    error_hint(err, "choose among the columns in the table's 'delta.dataSkippingStatsColumns'");
    return STATUS_USAGE;
}

enum status delta_clustering_check(const struct partition_spec *keys,
                                   const struct delta_layout *layout, const json_t *properties,
                                   struct error *err)
{
    if (keys->count > MAX_KEYS)
        return fail(err, STATUS_USAGE, "Delta clusters by at most %d columns", MAX_KEYS);
    if (keys->count && layout->spec.count) {
        error_set(err, "Delta cannot cluster a table that is partitioned");
        error_hint(err, "cluster a new table, or use 'firn optimize --strategy zorder'");
        return STATUS_USAGE;
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < keys->count; i++)
        status = check_key(&keys->fields[i], layout, properties, err);
    return status;
}

/* The protocol's example has a flat list, but Spark takes only a list of paths. */
void delta_clustering_set(const struct partition_spec *keys, const struct field *columns,
                          json_t **protocol, json_t *actions)
{
    json_t *paths = json_array();
    for (size_t i = 0; i < keys->count; i++) {
        json_t *steps = json_array();
        const struct field *field = columns;
        for (struct view step, rest = view_of(keys->fields[i].source);
             view_split(&rest, '.', &step);) {
            field = field_at(field, step);
            json_array_append_new(steps, json_string(field_stored_name(field)));
        }
        json_array_append_new(paths, steps);
    }
    json_t *configuration = json_as_string(json_pack("{s:o}", "clusteringColumns", paths));
    delta_action_add(actions, "domainMetadata",
                     json_pack("{s:s, s:o, s:b}", "domain", DOMAIN, "configuration", configuration,
                               "removed", false));
    delta_protocol_add(protocol, "domainMetadata");
    delta_protocol_add(protocol, "clustering");
}

json_t *delta_clustering_names(const struct partition_spec *keys)
{
    json_t *names = json_array();
    for (size_t i = 0; i < keys->count; i++)
        json_array_append_new(names, json_string(keys->fields[i].source));
    return names;
}

void delta_clustering_tag(json_t *add, const struct partition_spec *keys, int64_t commit_id)
{
    struct uuid cube =
        uuid_derive(VIEW("cube"), (struct view){(const char *)&commit_id, sizeof commit_id});
    json_object_set_new(add, "clusteringProvider", json_string(PROVIDER));
    json_object_update_new(json_object_get(add, "tags"),
                           json_pack("{s:s, s:o, s:s}", "ZCUBE_ID", cube.text, TAG_KEYS,
                                     json_as_string(delta_clustering_names(keys)),
                                     "ZCUBE_ZORDER_CURVE", "hilbert"));
}

bool delta_is_clustered(const json_t *add, const struct partition_spec *keys)
{
    const char *provider = member_text(add, "clusteringProvider");
    if (strcmp(provider, PROVIDER) != 0)
        return *provider && keys->count;
    json_t *then = json_loads(member_text(json_object_get(add, "tags"), TAG_KEYS), 0, NULL);
    json_t *now = delta_clustering_names(keys);
    bool is_same = json_equal(then, now);
    json_decref(then);
    json_decref(now);
    return is_same;
}
