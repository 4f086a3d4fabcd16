#include "transform/column_schemas.h"

#include "base/clock.h"
#include "schemas/repair/column_key.h"

/* Input can spell any number of columns, of any length. */
enum { MAX_ANSWERS = 10000, MAX_CLUE_BYTES = 3 * KEY_PART_SIZE };

struct search {
    const struct planner *planner;
    struct column_clues clues;
    struct arena scratch;
    struct schema_keys found;
};

static bool find_skipped(const struct planner *planner, const struct column_name *name,
                         struct schema_key *out)
{
    struct criteria skipped = planner_rules(planner)->skip_schemas;
    for (size_t i = 0; i < skipped.count; i++) {
        *out = key_sibling(&skipped.items[i].pattern, name->version);
        if (criterion_matches(&skipped.items[i], out) && key_has_column(out, name))
            return true;
    }
    return false;
}

static enum status add_versions(struct search *search, const struct schema_key *key,
                                struct error *err)
{
    const struct version *versions;
    size_t count;
    enum status status = resolver_versions(planner_resolver(search->planner), key, &search->scratch,
                                           &versions, &count, err);
    while (status == STATUS_OK && count--)
        if (versions[count].model == key->version.model)
            vec_push(&search->found, key_sibling(key, versions[count]));
    return status;
}

/* Whether event_vendor and event_name are those of the column. */
static bool find_named(struct search *search, const struct column_name *name,
                       struct schema_key *out)
{
    struct view vendor = search->clues.event_vendor, own = search->clues.event_name;
    return vendor.len && own.len &&
           key_parse(
               view_of(arena_printf(&search->scratch, "iglu:%.*s/%.*s/jsonschema/" VERSION_FORMAT,
                                    VIEW_ARG(vendor), VIEW_ARG(own), VERSION_ARG(name->version))),
               out) &&
           key_has_column(out, name);
}

/* Replaces `*version` if `text` is a version of the same model. */
static bool take_version(struct view text, struct version *version)
{
    struct version stated;
    if (!text.len || !version_parse(text, &stated) || stated.model != version->model)
        return false;
    *version = stated;
    return true;
}

/* A main column's name has only the model, so its `name.version` is that model's first version. */
static enum status find_keys(struct search *search, struct column_name name, struct error *err)
{
    struct schema_key named;
    bool is_named = find_named(search, &name, &named);
    bool may_be_event_version = is_named || !search->clues.event_name.len;
    bool is_exact =
        name.kind != PLACEMENT_MAIN || take_version(search->clues.version, &name.version) ||
        (may_be_event_version && take_version(search->clues.event_version, &name.version));

    struct schema_keys families = {0};
    enum status status = STATUS_OK;
    struct schema_key skipped;
    if (find_skipped(search->planner, &name, &skipped))
        vec_push(&search->found, skipped);
    else if (is_named)
        vec_push(&families, key_sibling(&named, name.version));
    else
        status = column_find_keys(planner_resolver(search->planner), &name, &families, err);
    for (size_t i = 0; i < families.count && status == STATUS_OK; i++) {
        if (is_exact)
            vec_push(&search->found, families.items[i]);
        else
            status = add_versions(search, &families.items[i], err);
    }
    vec_release(&families);
    return status;
}

static enum status search_registries(struct search *search, struct error *err)
{
    char *column = arena_string(&search->scratch, search->clues.column);
    for (char *hyphen = column; (hyphen = strchr(hyphen, '-'));)
        *hyphen = '_'; /* Some analytics SDKs leave hyphens in the name. */
    struct column_name name;
    if (strlen(column) != search->clues.column.len || !column_name_parse(column, &name))
        return STATUS_OK;
    enum status status = name.kind == PLACEMENT_MAIN ? STATUS_OK : find_keys(search, name, err);
    if (status != STATUS_OK || search->found.count)
        return status;

    /* What looks like a legacy column may be the main column of a schema like step_2_0. */
    name = (struct column_name){name.role, PLACEMENT_MAIN, .family = view_of(column)};
    const char *first = arena_printf(&search->scratch, "%s-0-0", strrchr(column, '_') + 1);
    return version_parse(view_of(first), &name.version) ? find_keys(search, name, err) : STATUS_OK;
}

static struct candidates *candidates_from(struct arena *arena, const struct schema_keys *keys)
{
    struct view *uris = arena_new(arena, struct view, keys->count);
    for (size_t i = 0; i < keys->count; i++)
        uris[i] = view_of(arena_printf(arena, KEY_FORMAT, KEY_ARG(&keys->items[i])));
    return arena_copy(arena, &(struct candidates){uris, keys->count}, sizeof(struct candidates));
}

static void add_clue(struct buf *out, struct view clue)
{
    buf_add_varint(out, clue.len);
    buf_add_view(out, view_head(clue, MAX_CLUE_BYTES));
}

enum status column_schemas_find(struct column_schemas *cache, const struct planner *planner,
                                struct column_clues clues, struct candidates *out,
                                struct error *err)
{
    *out = (struct candidates){0};
    if (clues.column.len > MAX_CLUE_BYTES)
        return STATUS_OK;
    cache->text.len = 0;
    add_clue(&cache->text, clues.column);
    add_clue(&cache->text, clues.version);
    add_clue(&cache->text, clues.event_vendor);
    add_clue(&cache->text, clues.event_name);
    add_clue(&cache->text, clues.event_version);
    struct candidates *known = map_get(&cache->by_clues, buf_view(&cache->text));
    if (known) {
        *out = *known;
        return STATUS_OK;
    }

    struct search search = {planner, .clues = clues};
    enum status status = search_registries(&search, err);
    if (status == STATUS_OK) {
        known = candidates_from(&cache->arena, &search.found);
        map_put(&cache->by_clues, buf_view(&cache->text), known);
        *out = *known;
    }
    vec_release(&search.found);
    arena_release(&search.scratch);
    return status;
}

void column_schemas_tick(struct column_schemas *cache, const struct planner *planner)
{
    /* The resolver's answers may already be as old as their time to live. */
    int64_t now = clock_monotonic(),
            patience = resolver_time_to_live(planner_resolver(planner)) / 4;
    if (now - cache->emptied_at < patience && cache->by_clues.count < MAX_ANSWERS)
        return;
    column_schemas_release(cache);
    cache->emptied_at = now;
}

void column_schemas_release(struct column_schemas *cache)
{
    map_release(&cache->by_clues, NULL);
    arena_release(&cache->arena);
    buf_release(&cache->text);
}
