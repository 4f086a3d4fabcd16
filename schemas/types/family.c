#include "schemas/types/family.h"

#include "base/hash.h"
#include "iglu/versions.h"
#include "schemas/types/mapping.h"

struct families *families_new(struct resolver *resolver)
{
    struct families *families = xcalloc(1, sizeof *families);
    families->resolver = resolver;
    pthread_mutex_init(&families->lock, NULL);
    return families;
}

void families_free(struct families *families)
{
    if (!families)
        return;
    map_release(&families->stages, NULL);
    map_release(&families->unsuperseding, NULL);
    arena_release(&families->arena);
    pthread_mutex_destroy(&families->lock);
    free(families);
}

/* A version as a registry gave it. */
struct schema_text {
    struct view text; /* VIEW_NONE if it is absent. */
    XXH128_hash_t digest;
    const struct bundle *bundle; /* NULL until it is loaded. */
};

static enum status fetch(struct family *family, struct version version, struct arena *arena,
                         struct schema_text *out, struct error *err)
{
    struct schema_key key = key_sibling(family->key, version);
    out->bundle = NULL;
    enum status status = resolver_fetch(family->families->resolver, &key, arena, &out->text, err);
    if (status != STATUS_OK || !out->text.data)
        return status;
    out->digest =
        XXH3_128bits_withSeed(out->text.data, out->text.len, XXH3_64bits(&version, sizeof version));
    family->fingerprint =
        XXH3_64bits_withSeed(&out->digest, sizeof out->digest, family->fingerprint);
    return STATUS_OK;
}

static enum status load(struct family *family, struct version version, struct arena *arena,
                        struct schema_text *schema, struct error *err)
{
    struct schema_key key = key_sibling(family->key, version);
    struct doc *doc = arena_new(arena, struct doc, 1);
    enum status status = doc_parse(arena, schema->text, doc, err);
    if (status != STATUS_OK) {
        error_prefix(err, "the schema " KEY_FORMAT " is not valid JSON", KEY_ARG(&key));
        return status;
    }
    struct bundle_source source = {doc, arena_printf(arena, KEY_FORMAT, KEY_ARG(&key)),
                                   mapping_default_draft(family->mapping),
                                   family->families->resolver};
    status = bundle_load(source, arena, &schema->bundle, err);
    if (status == STATUS_OK)
        family->fingerprint = XXH3_64bits_withSeed(&schema->bundle->fingerprint, sizeof(uint64_t),
                                                   family->fingerprint);
    return status;
}

enum status family_read(struct family *family, struct version version, struct arena *arena,
                        const struct bundle **out, struct error *err)
{
    struct schema_text schema;
    enum status status = fetch(family, version, arena, &schema, err);
    if (status == STATUS_OK && schema.text.data)
        status = load(family, version, arena, &schema, err);
    *out = schema.bundle;
    return status;
}

enum status family_shape(const struct family *family, const struct bundle *schema, enum role role,
                         struct arena *arena, const struct field **out, struct error *err)
{
    return family->mapping == MAPPING_FULL
               ? mapping_build_full(schema, role, arena, out, err)
               : shape_build(&schema->document->doc, role, SHAPE_FAMILY, arena, out, err);
}

/* An event whose schema allows no data has no column, so it neither conflicts with a type nor sets
 * one. */
static const struct field *merge(struct arena *arena, const struct field *column,
                                 const struct field *shape, struct field_clash *clash)
{
    if (!column || (shape_is_empty(column) && shape->type != TYPE_STRUCT))
        return shape;
    if (shape_is_empty(shape) && column->type != TYPE_STRUCT)
        return column;
    return field_merge(arena, column, shape, clash);
}

/* The column after one more version was merged in. Each stage is computed once and reused for all
 * later versions, so the work is linear in the size of a family's schemas. */
struct stage {
    const struct stage *before;
    struct version version;
    const struct field *column; /* NULL until a version was usable. */
};

/* Fetches a version, and loads it if the documents that it refers to may shape its column. */
static enum status fetch_linked(struct family *family, struct version version, struct arena *arena,
                                struct schema_text *out, struct error *err)
{
    enum status status = fetch(family, version, arena, out, err);
    if (status != STATUS_OK || !out->text.data || family->mapping != MAPPING_FULL ||
        !memmem(out->text.data, out->text.len, "$ref", strlen("$ref")))
        return status;
    return load(family, version, arena, out, err);
}

/* NULL if the schema is unusable. It asks no registry. */
static const struct field *shape_of(const struct family *family, const struct schema_text *schema,
                                    enum role role, struct arena *arena)
{
    struct arena scratch = ARENA_INIT;
    struct doc doc;
    struct error ignored;
    const struct bundle *bundle = schema->bundle;
    const struct field *shape;
    enum status status = bundle ? STATUS_OK : doc_parse(&scratch, schema->text, &doc, &ignored);
    if (status == STATUS_OK && !bundle)
        status = bundle_load((struct bundle_source){&doc, .draft = DRAFT_2020}, &scratch, &bundle,
                             &ignored);
    if (status == STATUS_OK)
        status = family_shape(family, bundle, role, arena, &shape, &ignored);
    arena_release(&scratch);
    return status == STATUS_OK ? shape : NULL;
}

/* A version that is unusable or breaking leaves the column as it was. */
static const struct stage *next_stage(const struct family *family, const struct stage *before,
                                      struct version version, const struct schema_text *schema,
                                      enum role role)
{
    struct families *families = family->families;
    uint64_t name[] = {(uintptr_t)before,     role,
                       family->mapping,       schema->digest.low64,
                       schema->digest.high64, schema->bundle ? schema->bundle->fingerprint : 0};
    pthread_mutex_lock(&families->lock);
    struct stage *stage = map_get(&families->stages, VIEW_OF_OBJECT(name));
    if (!stage) {
        struct field_clash clash;
        const struct field *shape = shape_of(family, schema, role, &families->arena);
        const struct field *merged =
            shape ? merge(&families->arena, before->column, shape, &clash) : NULL;
        stage = arena_new(&families->arena, struct stage, 1);
        *stage = (struct stage){before, version, merged ? merged : before->column};
        map_put(&families->stages, VIEW_OF_OBJECT(name), stage);
    }
    pthread_mutex_unlock(&families->lock);
    return stage;
}

/* Types never change, so the first stage that has the clash is the one that brought the field. */
static struct version origin_of_clash(const struct stage *stage, const struct field *own,
                                      const struct field_clash *clash)
{
    struct arena scratch = ARENA_INIT;
    struct version origin = stage->version;
    for (struct field_clash earlier; stage->column; stage = stage->before) {
        arena_reset(&scratch);
        if (merge(&scratch, stage->column, own, &earlier))
            break;
        if (!strcmp(earlier.path, clash->path))
            origin = stage->version;
    }
    arena_release(&scratch);
    return origin;
}

/* The list of entities is not part of their schema, so messages say "a" instead of "[].a". */
static void drop_list_step(char *path)
{
    const char *rest = path + strlen("[]");
    rest += *rest == '.';
    memmove(path, rest, strlen(rest) + 1);
}

enum status family_merge(struct family *family, enum role role, const struct field *own,
                         struct arena *arena, struct placement *out, struct error *err)
{
    static const struct stage start = {0};
    const struct stage *stage = &start;
    struct arena scratch = ARENA_INIT;
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < family->version_count; i++) {
        struct version version = family->versions[i];
        if (version_compare(version, family->key->version) >= 0)
            break;
        struct schema_text schema;
        arena_reset(&scratch);
        status = fetch_linked(family, version, &scratch, &schema, err);
        if (status == STATUS_OK && schema.text.data)
            stage = next_stage(family, stage, version, &schema, role);
        status = status == STATUS_BAD_EVENT ? STATUS_OK : status;
    }
    arena_release(&scratch);
    if (status != STATUS_OK)
        return status;
    out->column = merge(arena, stage->column, own, &out->clash);
    if (!stage->column || out->column)
        return STATUS_OK;
    out->clashes_with = origin_of_clash(stage, own, &out->clash);
    if (role == ROLE_ENTITY)
        drop_list_step(out->clash.path);
    return STATUS_OK;
}

/* Versions are visited in order, and only a later one can supersede, so one pass follows every
 * chain and none can loop. */
struct succession {
    struct versions to_visit;
    struct versions chain; /* The version in question, and those found to stand for it. */
    struct versions named; /* By the $supersededBy of one in the chain. */
};

static void join_chain(struct succession *succession, struct version version,
                       const struct node *schema)
{
    struct version by;
    versions_add(&succession->chain, version);
    if (version_parse(node_get_string(schema, "$supersededBy"), &by) &&
        version_compare(by, version) > 0) {
        versions_add(&succession->named, by);
        versions_add(&succession->to_visit, by);
    }
}

static bool supersedes_any(const struct node *schema, const struct versions *versions)
{
    const struct node *list = node_get(schema, "$supersedes");
    struct version version;
    if (node_is(list, NODE_ARRAY))
        NODE_EACH (item, list)
            if (version_parse(item->text, &version) && versions_have(versions, version))
                return true;
    return false;
}

static bool is_unsuperseding(struct families *families, const struct schema_text *schema)
{
    pthread_mutex_lock(&families->lock);
    bool is_known = map_get(&families->unsuperseding, VIEW_OF_OBJECT(schema->digest));
    pthread_mutex_unlock(&families->lock);
    return is_known;
}

static void note_unsuperseding(struct families *families, const struct schema_text *schema)
{
    pthread_mutex_lock(&families->lock);
    map_put(&families->unsuperseding, VIEW_OF_OBJECT(schema->digest), families);
    pthread_mutex_unlock(&families->lock);
}

static enum status visit(struct family *family, struct succession *succession,
                         struct version version, struct error *err)
{
    struct arena scratch = ARENA_INIT;
    struct schema_text schema;
    struct doc doc = {0};
    bool is_named = versions_have(&succession->named, version);
    enum status status = fetch(family, version, &scratch, &schema, err);
    if (status == STATUS_OK && schema.text.data &&
        (is_named || !is_unsuperseding(family->families, &schema)))
        status = doc_parse(&scratch, schema.text, &doc, err);
    if (status == STATUS_OK && doc.root && !node_get(doc.root, "$supersedes"))
        note_unsuperseding(family->families, &schema);
    if (status == STATUS_OK && doc.root &&
        (is_named || supersedes_any(doc.root, &succession->chain)))
        status = load(family, version, &scratch, &schema, err);
    if (status == STATUS_OK && schema.bundle && shape_of(family, &schema, ROLE_EVENT, &scratch))
        join_chain(succession, version, doc.root);
    arena_release(&scratch);
    return status == STATUS_BAD_EVENT ? STATUS_OK : status;
}

enum status family_find_successor(struct family *family, const struct node *own,
                                  struct placement *out, struct error *err)
{
    struct succession succession = {0};
    join_chain(&succession, family->key->version, own);
    for (size_t i = 0; i < family->version_count; i++)
        if (version_compare(family->versions[i], family->key->version) > 0)
            versions_add(&succession.to_visit, family->versions[i]);

    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < succession.to_visit.count; i++)
        status = visit(family, &succession, succession.to_visit.items[i], err);
    out->superseded = succession.chain.count > 1;
    if (out->superseded)
        out->superseded_by = *vec_last(&succession.chain);
    vec_release(&succession.to_visit);
    vec_release(&succession.chain);
    vec_release(&succession.named);
    return status;
}
