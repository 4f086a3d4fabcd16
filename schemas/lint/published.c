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
    if (parent != PART_ROOT && parent != PART_SCHEMA)
        return parent == PART_NAMED ? PART_SCHEMA : PART_DATA;
    if (view_is(key, "enum") || view_is(key, "multipleOf"))
        return PART_TYPING;
    const struct keyword *keyword = keyword_named(key);
    if (!keyword || keyword->role < KEYWORD_SCHEMAS)
        return PART_DATA;
    return keyword->role == KEYWORD_SCHEMAS ? PART_SCHEMA : PART_NAMED;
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

/* The latest version in `base` that comes before the file's, or NULL. */
static const struct schema_file *forerunner(const struct corpus *base,
                                            const struct schema_file *file)
{
    struct siblings all = file->has_key ? corpus_siblings(base, &file->key) : (struct siblings){0};
    while (all.count &&
           version_compare(all.items[all.count - 1]->key.version, file->key.version) > 0)
        all.count--;
    return all.count ? all.items[all.count - 1] : NULL;
}

/* A new version starts as a copy of its forerunner, so it inherits that version's findings. It
 * never inherits a break, or a finding about the file and its place among the versions. */
static bool can_be_inherited(const struct finding *finding)
{
    return !finding_is_break(finding) && finding->check != CHECK_JSON &&
           finding->check != CHECK_SELF_PATH && finding->check != CHECK_DUPLICATE_SCHEMA &&
           finding->check != CHECK_SUPERSEDES;
}

/* `file` is in the base. */
static struct view identify(struct buf *out, const struct schema_file *file,
                            const struct finding *finding, bool with_message)
{
    out->len = 0;
    buf_printf(out, "%s %d %s ", file->place, finding->check, with_message ? finding->message : "");
    buf_add_view(out, finding->pointer);
    return buf_view(out);
}

static void drop_known_findings(struct lint *lint, const struct lint *earlier)
{
    struct map known = MAP_INIT;
    struct buf identity = BUF_INIT;
    VEC_EACH (finding, &earlier->findings) {
        const struct schema_file *file = finding->file;
        if (file->has_key)
            file = corpus_find(earlier->corpus, &file->key);
        map_put(&known, identify(&identity, file, finding, false), finding);
        map_put(&known, identify(&identity, file, finding, true), finding);
    }

    size_t kept = 0;
    VEC_EACH (finding, &lint->findings) {
        const struct schema_file *file = finding->file, *source = file->counterpart;
        /* A published version cannot change, so its findings are the same even if their words are
         * not. */
        bool is_published = source && file->has_key;
        if (!source && can_be_inherited(finding))
            source = forerunner(earlier->corpus, file);
        const struct finding *old =
            source ? map_get(&known, identify(&identity, source, finding, !is_published)) : NULL;
        if (!old || old->severity < finding->severity)
            lint->findings.items[kept++] = *finding;
    }
    lint->findings.count = kept;
    buf_release(&identity);
    map_release(&known, NULL);
}

static void check_published(struct lint *lint, const struct schema_file *old)
{
    const struct schema_file *now = corpus_find(lint->corpus, &old->key);
    if (!old->doc.root) /* No event can have been loaded with it. */
        return;
    if (!now)
        lint_report(lint, CHECK_PUBLISHED_REMOVED, old, NULL,
                    KEY_FORMAT " is published, but was removed", KEY_ARG(&old->key))
            ->hint = "restore it: events that name it could no longer be loaded";
    else if (now->selected && now->doc.root)
        compare(&(struct comparison){lint, now}, PART_ROOT, VIEW("the root"), old->doc.root,
                now->doc.root);
}

void lint_against(struct lint *lint, const struct corpus *base)
{
    struct lint earlier = {.mapping = lint->mapping, .is_mapping_set = lint->is_mapping_set};
    lint_corpus(&earlier, base);
    drop_known_findings(lint, &earlier);
    VEC_EACH (old, &base->index)
        check_published(lint, *old);
    /* No event names a plain schema's file, so it may only have moved. */
    VEC_EACH (old, &base->files)
        if (!(*old)->has_key && !(*old)->counterpart && (*old)->doc.root && !(*old)->ignored)
            lint_report(lint, CHECK_PUBLISHED_REMOVED, *old, NULL,
                        "this schema was removed or moved")
                ->severity = SEVERITY_WARNING;
    lint_edits(lint, &earlier);
    lint_release(&earlier);
}
