#include "schemas/lint/corpus.h"

#include "iglu/folder.h"
#include "iglu/registry.h"

static struct view file_name(const struct schema_copy *copy)
{
    return view_of(strrchr(copy->place, '/') + 1);
}

static bool is_among_versions(const struct schema_copy *copy)
{
    struct view folder = view_between(copy->place, file_name(copy).data);
    return is_digit(file_name(copy).data[0]) && view_ends(folder, VIEW("/jsonschema/"));
}

static bool is_ignored(const struct schema_copy *copy)
{
    return copy->relative && file_likeness(file_name(copy)) == UNLIKE_SCHEMA;
}

bool corpus_wants(struct corpus *corpus, const struct schema_copy *copy)
{
    struct schema_file *known = map_get(&corpus->by_place, view_of(copy->place));
    if (known) {
        known->selected |= copy->selected;
        return false;
    }
    /* A file with a name such as 1.0.1 gets a finding, since its author believes that it is
     * published. */
    return !is_ignored(copy) || is_among_versions(copy);
}

/* Folders hold other things too: package.json, a Makefile, schemas of other formats. */
static bool is_meant_as_schema(const struct schema_file *file, const struct schema_copy *copy)
{
    struct view name = file_name(copy);
    struct schema_key other;
    struct version version;
    if (!copy->relative || file->among_versions || node_get(file->doc.root, "self"))
        return true;
    if (key_from_path(view_of(copy->relative), &other))
        return false;
    if (!file->doc.root)
        return file_likeness(name) == LIKE_SCHEMA;
    return version_parse(name, &version) || looks_like_json_schema(file->doc.root);
}

static void offer_to_references(struct corpus *corpus, const struct schema_file *file,
                                const struct schema_copy *copy)
{
    struct view place = view_of(file->place), id = document_id(file->doc.root);
    map_put(&corpus->texts, place,
            arena_copy(&corpus->arena, &file->doc.text, sizeof file->doc.text));
    if (id.len && !map_get(&corpus->places_by_id, id))
        map_put(&corpus->places_by_id, id, (void *)file->place);
    if (!copy->relative)
        return;
    struct view top = view_head(place, place.len - strlen(copy->relative));
    VEC_EACH (known, &corpus->tops)
        if (view_is(top, *known))
            return;
    vec_push(&corpus->tops, arena_string(&corpus->arena, top));
}

struct schema_file *corpus_add(struct corpus *corpus, const struct schema_copy *copy,
                               struct view text)
{
    struct error ignored;
    struct schema_file file = {
        .place = arena_string(&corpus->arena, view_of(copy->place)),
        .among_versions = is_among_versions(copy),
        .ignored = is_ignored(copy),
        .selected = copy->selected,
    };
    if (doc_parse(&corpus->arena, arena_view(&corpus->arena, text), &file.doc, &ignored) !=
        STATUS_OK)
        file.doc.root = NULL;
    file.key_from_path = file.among_versions && key_from_path(view_of(copy->place), &file.key);
    file.has_key = file.key_from_path || (!file.ignored && key_from_self(file.doc.root, &file.key));
    offer_to_references(corpus, &file, copy);
    if (!is_meant_as_schema(&file, copy))
        return NULL;

    file.path = arena_string(&corpus->arena, view_of(copy->path));
    file.short_path =
        arena_string(&corpus->arena, copy->relative ? view_of(copy->relative) : file_name(copy));
    struct schema_file *kept = arena_copy(&corpus->arena, &file, sizeof file);
    vec_push(&corpus->files, kept);
    map_put(&corpus->by_place, view_of(copy->place), kept);
    return kept;
}

static int compare_keys(const struct schema_key *a, const struct schema_key *b)
{
    int order = strcmp(a->vendor, b->vendor);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->format, b->format);
    return order ? order : version_compare(a->version, b->version);
}

/* Of two files with one key, the one that its path names comes first, as in the loader. */
static int compare_files(const void *left, const void *right)
{
    const struct schema_file *a = *(const struct schema_file *const *)left;
    const struct schema_file *b = *(const struct schema_file *const *)right;
    int order = compare_keys(&a->key, &b->key);
    order = order ? order : COMPARE(b->key_from_path, a->key_from_path);
    return order ? order : strcmp(a->path, b->path);
}

void corpus_index(struct corpus *corpus)
{
    vec_reserve(&corpus->index, corpus->files.count);
    VEC_EACH (file, &corpus->files)
        if ((*file)->has_key)
            vec_push(&corpus->index, *file);
    vec_sort(&corpus->index, compare_files);

    const struct schema_file **index = corpus->index.items;
    size_t kept = 0;
    for (size_t i = 0; i < corpus->index.count; i++)
        if (!kept || compare_keys(&index[kept - 1]->key, &index[i]->key))
            index[kept++] = index[i];
    corpus->index.count = kept;
}

static size_t first_not_before(const struct corpus *corpus, const struct schema_key *key)
{
    size_t low = 0, high = corpus->index.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_keys(&corpus->index.items[middle]->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct schema_file *corpus_find(const struct corpus *corpus, const struct schema_key *key)
{
    size_t at = first_not_before(corpus, key);
    bool found = at < corpus->index.count && !compare_keys(&corpus->index.items[at]->key, key);
    return found ? corpus->index.items[at] : NULL;
}

const struct schema_file *corpus_at(const struct corpus *corpus, const char *location)
{
    struct schema_key key;
    return key_parse(view_of(location), &key) ? corpus_find(corpus, &key)
                                              : map_get(&corpus->by_place, view_of(location));
}

struct siblings corpus_siblings(const struct corpus *corpus, const struct schema_key *key)
{
    struct schema_key first = key_sibling(key, (struct version){0});
    size_t start = first_not_before(corpus, &first), end = start;
    while (end < corpus->index.count && keys_are_siblings(&corpus->index.items[end]->key, key))
        end++;
    return (struct siblings){corpus->index.items + start, end - start};
}

struct corpus_registry {
    struct registry registry;
    const struct corpus *corpus;
};

static enum status serve_schema(struct registry *registry, const struct schema_key *key,
                                struct buf *text, enum schema_presence *presence, struct error *err)
{
    const struct schema_file *file = corpus_find(((struct corpus_registry *)registry)->corpus, key);
    *presence = file ? SCHEMA_FOUND : SCHEMA_ABSENT;
    if (!file)
        return fail(err, STATUS_OK, "no such file");
    buf_add_view(text, file->doc.text);
    return STATUS_OK;
}

static enum status serve_listing(struct registry *registry, const struct schema_key *key,
                                 struct versions *versions, bool *listed, struct error *err)
{
    (void)err;
    struct siblings siblings = corpus_siblings(((struct corpus_registry *)registry)->corpus, key);
    for (size_t i = 0; i < siblings.count; i++)
        if (siblings.items[i]->key.version.model >= key->version.model)
            versions_add(versions, siblings.items[i]->key.version);
    *listed = true;
    return STATUS_OK;
}

static enum status serve_place(struct registry *registry, struct view name, struct buf *path,
                               struct error *err)
{
    (void)err;
    const struct corpus *corpus = ((struct corpus_registry *)registry)->corpus;
    struct schema_key key;
    const struct schema_file *file = key_parse(name, &key) ? corpus_find(corpus, &key) : NULL;
    const char *place = file ? file->place : map_get(&corpus->places_by_id, name);
    buf_add_string(path, place ? place : "");
    return STATUS_OK;
}

static enum status serve_file(struct registry *registry, const char *path, struct buf *text,
                              bool *found, struct error *err)
{
    (void)err;
    const struct view *known =
        map_get(&((struct corpus_registry *)registry)->corpus->texts, view_of(path));
    *found = known;
    if (known)
        buf_add_view(text, *known);
    return STATUS_OK;
}

static void stop_serving(struct registry *registry)
{
    free(registry);
}

/* Each registry serves the whole corpus. They differ only in the folder that paths start from. */
struct resolver *corpus_resolver(const struct corpus *corpus)
{
    static const struct registry_ops ops = {serve_schema, serve_listing, stop_serving,
                                            serve_place,  serve_file,    NULL};
    struct resolver *resolver = resolver_new((struct retry_policy){0}, 1);
    for (size_t i = 0; i < MAX(corpus->tops.count, 1); i++) {
        struct corpus_registry *served = xmalloc(sizeof *served);
        char *top = corpus->tops.count ? (char *)corpus->tops.items[i] : NULL;
        *served = (struct corpus_registry){{&ops, "the linted files", top}, corpus};
        resolver_adopt(resolver, &served->registry);
    }
    return resolver;
}

void corpus_release(struct corpus *corpus)
{
    map_release(&corpus->texts, NULL);
    map_release(&corpus->places_by_id, NULL);
    vec_release(&corpus->tops);
    vec_release(&corpus->files);
    vec_release(&corpus->index);
    map_release(&corpus->by_place, NULL);
    arena_release(&corpus->arena);
}
