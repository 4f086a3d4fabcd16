/* Comparing schemas with those that were published. */
#include "schemas/document/outline.h"
#include "schemas/lint/rules.h"

/* The role of a JSON value within a schema. It is needed because a property, or a key in data, may
 * also be named "description". */
enum part {
    PART_ROOT,
    PART_SCHEMA, /* Or an array of them. */
    PART_NAMED,  /* Its members are schemas. */
    PART_DATA,
    PART_TYPING, /* Data whose numbers give a type by their decimal places. */
};

static enum part part_of_member(enum part parent, struct view key)
{
    static const struct {
        const char *keyword;
        enum part part;
    } keywords[] = {
        {"properties", PART_NAMED},  {"patternProperties", PART_NAMED},
        {"definitions", PART_NAMED}, {"dependencies", PART_NAMED},
        {"items", PART_SCHEMA},      {"additionalItems", PART_SCHEMA},
        {"not", PART_SCHEMA},        {"additionalProperties", PART_SCHEMA},
        {"oneOf", PART_SCHEMA},      {"anyOf", PART_SCHEMA},
        {"allOf", PART_SCHEMA},      {"enum", PART_TYPING},
        {"multipleOf", PART_TYPING},
    };
    if (parent == PART_NAMED)
        return PART_SCHEMA;
    for (size_t i = 0; parent <= PART_SCHEMA && i < ARRAY_LEN(keywords); i++)
        if (view_is(key, keywords[i].keyword))
            return keywords[i].part;
    return PART_DATA;
}

static bool may_change(enum part parent, struct view key)
{
    if (parent == PART_ROOT && (view_is(key, "$supersedes") || view_is(key, "$supersededBy")))
        return true;
    return parent <= PART_SCHEMA && view_is(key, "description");
}

struct comparison {
    struct lint *lint;
    const struct schema_file *file;
};

static void report_edit(const struct comparison *comparison, const struct node *at,
                        struct view what, const char *how)
{
    lint_report(comparison->lint, CHECK_PUBLISHED_EDITED, comparison->file, at,
                VERSION_FORMAT " is published, but '%.*s' was %s",
                VERSION_ARG(comparison->file->key.version), VIEW_ARG(what), how)
        ->hint = "restore it, and publish the change as a new version";
}

static void compare(const struct comparison *comparison, enum part part, struct view name,
                    const struct node *old, const struct node *now);

static void compare_members(const struct comparison *comparison, enum part part,
                            const struct node *old, const struct node *now)
{
    struct arena arena = ARENA_INIT;
    size_t old_count, now_count;
    const struct node **olds = node_sorted_members(&arena, old, &old_count);
    const struct node **nows = node_sorted_members(&arena, now, &now_count);
    for (size_t i = 0, k = 0; i < old_count || k < now_count;) {
        int order = i == old_count   ? 1
                    : k == now_count ? -1
                                     : view_compare(olds[i]->key, nows[k]->key);
        const struct node *before = order <= 0 ? olds[i++] : NULL;
        const struct node *after = order >= 0 ? nows[k++] : NULL;
        struct view key = (order <= 0 ? before : after)->key;
        if (may_change(part, key))
            continue;
        if (before && after)
            compare(comparison, part_of_member(part, key), key, before, after);
        else
            report_edit(comparison, after ? after : now, key, after ? "added" : "removed");
    }
    arena_release(&arena);
}

static bool same_scalar(enum part part, const struct node *old, const struct node *now)
{
    if (constant_compare(old, now))
        return false;
    return part != PART_TYPING || old->kind != NODE_NUMBER ||
           constant_number(old).written_scale == constant_number(now).written_scale;
}

/* `name` is the nearest key. */
static void compare(const struct comparison *comparison, enum part part, struct view name,
                    const struct node *old, const struct node *now)
{
    if (old->kind == NODE_OBJECT && now->kind == NODE_OBJECT) {
        compare_members(comparison, part, old, now);
    } else if (old->kind == NODE_ARRAY && now->kind == NODE_ARRAY && old->count == now->count) {
        for (old = old->first, now = now->first; old; old = old->next, now = now->next)
            compare(comparison, part, name, old, now);
    } else if (!same_scalar(part, old, now)) {
        report_edit(comparison, now, name, "changed");
    }
}

static struct view identify(struct buf *out, const struct finding *finding)
{
    const struct schema_file *file = finding->file;
    out->len = 0;
    if (file->has_key)
        buf_printf(out, "%d " KEY_FORMAT " ", finding->check, KEY_ARG(&file->key));
    else
        buf_printf(out, "%d %s ", finding->check, file->short_path);
    buf_add_view(out, finding->pointer);
    return buf_view(out);
}

static void drop_known_findings(struct lint *lint, const struct corpus *base)
{
    struct lint earlier = {0};
    struct map known = MAP_INIT;
    struct buf identity = BUF_INIT;
    lint_corpus(&earlier, base);
    VEC_EACH (finding, &earlier.findings)
        map_put(&known, identify(&identity, finding), finding);

    size_t kept = 0;
    VEC_EACH (finding, &lint->findings) {
        const struct finding *old = map_get(&known, identify(&identity, finding));
        if (!old || old->severity < finding->severity)
            lint->findings.items[kept++] = *finding;
    }
    lint->findings.count = kept;
    buf_release(&identity);
    map_release(&known, NULL);
    lint_release(&earlier);
}

void lint_against(struct lint *lint, const struct corpus *corpus, const struct corpus *base)
{
    drop_known_findings(lint, base);
    VEC_EACH (entry, &base->index) {
        const struct schema_file *old = *entry, *now = corpus_find(corpus, &old->key);
        if (!old->doc.root) /* No event can have been loaded with it. */
            continue;
        if (!now)
            lint_report(lint, CHECK_PUBLISHED_REMOVED, old, NULL,
                        KEY_FORMAT " is published, but was removed", KEY_ARG(&old->key))
                ->hint = "restore it: events that name it could no longer be loaded";
        else if (now->selected && now->doc.root)
            compare(&(struct comparison){lint, now}, PART_ROOT, VIEW("the root"), old->doc.root,
                    now->doc.root);
    }
}
