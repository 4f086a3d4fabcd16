/* Checks of a file as a document, and of its place among the others. */
#include "iglu/folder.h"
#include "schemas/lint/rules.h"
#include "schemas/validation/meta.h"
#include "schemas/validation/neglect.h"

static void check_duplicate_keys(struct lint *lint, const struct schema_file *file,
                                 const struct node *node)
{
    struct map seen = MAP_INIT;
    NODE_EACH (child, node) {
        check_duplicate_keys(lint, file, child);
        if (node->kind != NODE_OBJECT || node->count < 2)
            continue;
        if (map_get(&seen, child->key))
            lint_report(lint, CHECK_DUPLICATE_KEY, file, child,
                        "the key '%.*s' is repeated, and only the last counts",
                        VIEW_ARG(child->key))
                ->hint = "remove or rename one of them";
        map_put(&seen, child->key, (void *)child);
    }
    map_release(&seen, NULL);
}

static void check_neglected(struct lint *lint, const struct schema_file *file,
                            const struct neglected *neglected)
{
    bool is_plain = lint_is_plain(lint, file);
    /* A format is still worth stating where it is not checked, since it may give a column's type.
     * In a self-describing schema, igluctl's checks report formats and `$schema`. */
    if ((neglected->why == NEGLECT_FORMAT &&
         (!is_plain || !draft_asserts_formats(neglected->schema->resource->draft))) ||
        (neglected->why == NEGLECT_META_SCHEMA && !is_plain))
        return;
    struct buf text = BUF_INIT;
    buf_add_neglected(&text, neglected);
    struct finding *finding = lint_report(lint, CHECK_UNCHECKED_KEYWORD, file, neglected->keyword,
                                          "validation ignores %s", buf_string(&text));
    if (neglected->why == NEGLECT_UNKNOWN)
        finding->severity = SEVERITY_NOTE;
    else if (neglected->why == NEGLECT_BESIDE_REF)
        finding->hint = "move the '$ref' into an 'allOf'";
    buf_release(&text);
}

/* Returns whether the schema is sound. Another document gets its findings when it is linted itself.
 */
static bool check_meta_schema(struct lint *lint, const struct schema_file *file,
                              const struct bundle *bundle)
{
    struct violations violations = {0};
    struct ruleset ruleset = {0};
    meta_check_draft(bundle, &violations);
    if (!violations.count)
        ruleset_compile(&ruleset, bundle, &violations);
    if (!lint_is_plain(lint, file))
        meta_check_self(bundle, &violations);
    VEC_EACH (violation, &violations)
        if (!violation->document || violation->document == bundle->document)
            lint_report_at(lint, CHECK_META_SCHEMA, file, violation->offset, violation->message);
    VEC_EACH (neglected, &ruleset.neglected)
        if (neglected->schema->resource->document == bundle->document)
            check_neglected(lint, file, neglected);
    bool sound = !violations.count;
    ruleset_release(&ruleset);
    violations_release(&violations);
    return sound;
}

static void check_self(struct lint *lint, const struct schema_file *file)
{
    struct schema_key self;
    if (!file->among_versions || !key_from_self(file->doc.root, &self))
        return;
    const struct node *node = node_get(file->doc.root, "self");
    const char *hint = "correct 'self', or move the file to VENDOR/NAME/jsonschema/VERSION";
    if (!file->key_from_path)
        lint_report(lint, CHECK_SELF_PATH, file, node,
                    "'self' says " KEY_FORMAT ", but the path names no schema", KEY_ARG(&self))
            ->hint = hint;
    else if (!keys_are_equal(&self, &file->key))
        lint_report(lint, CHECK_SELF_PATH, file, node,
                    "'self' says " KEY_FORMAT ", but the path says " KEY_FORMAT, KEY_ARG(&self),
                    KEY_ARG(&file->key))
            ->hint = hint;
}

/* A version that must exist for `version` to follow on, or else `version` itself. */
static struct version missing_before(struct version version, const struct schema_file *previous)
{
    if (!previous)
        return version.model ? (struct version){1, 0, 0} : version;
    struct version last = previous->key.version;
    if (version.model != last.model)
        return (struct version){last.model + 1, 0, 0};
    if (version.revision != last.revision)
        return (struct version){last.model, last.revision + 1, 0};
    return (struct version){last.model, last.revision, last.addition + 1};
}

static void check_among_siblings(struct lint *lint, const struct corpus *corpus,
                                 const struct schema_file *file)
{
    struct siblings all = corpus_siblings(corpus, &file->key);
    const struct schema_file **parsed = xcalloc(all.count, sizeof *parsed), *previous = NULL;
    size_t count = 0, index = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i] == file) {
            previous = i ? all.items[i - 1] : NULL;
            index = count;
        }
        if (all.items[i]->doc.root)
            parsed[count++] = all.items[i];
    }

    struct version version = file->key.version, missing = missing_before(version, previous);
    if (version_compare(missing, version))
        lint_report(lint, CHECK_VERSION_GAP, file,
                    node_get(node_get(file->doc.root, "self"), "version"),
                    "there is no version " VERSION_FORMAT " before " VERSION_FORMAT,
                    VERSION_ARG(missing), VERSION_ARG(version))
            ->hint = "add the missing version, or give this one its number";
    lint_evolution(lint, (struct siblings){parsed, count}, index);
    free(parsed);
}

static void check_file(struct lint *lint, const struct corpus *corpus,
                       const struct schema_file *file)
{
    if (file->ignored) {
        lint_report(lint, CHECK_IGNORED_FILE, file, NULL,
                    "the loader does not read a file of this name")
            ->hint = "name it by its version, as 1-0-1 or 1-0-1.json, or remove it";
        return;
    }
    if (!file->doc.root) {
        lint_report_at(lint, CHECK_JSON, file, file->doc.problem_offset, file->doc.problem);
        return;
    }
    check_duplicate_keys(lint, file, file->doc.root);
    struct arena arena = ARENA_INIT;
    const struct bundle *bundle = lint_bundle(lint, file, &arena);
    bool sound = check_meta_schema(lint, file, bundle);
    check_self(lint, file);
    if (lint_is_plain(lint, file))
        lint_contradictions(lint, file, bundle);
    else
        lint_as_igluctl(lint, file);
    lint_fields(lint, file, bundle, sound);
    arena_release(&arena);
    if (!file->has_key)
        return;

    const struct schema_file *used = corpus_find(corpus, &file->key);
    if (used == file)
        check_among_siblings(lint, corpus, file);
    else if (!view_equal(used->doc.text, file->doc.text))
        lint_report(lint, CHECK_DUPLICATE_SCHEMA, file, node_get(file->doc.root, "self"),
                    "'%s' also holds " KEY_FORMAT ", with another text", used->path,
                    KEY_ARG(&file->key))
            ->hint = "remove one of the files, or give it a version of its own";
}

void lint_corpus(struct lint *lint, const struct corpus *corpus)
{
    lint->corpus = corpus;
    lint->resolver = corpus_resolver(corpus);
    lint->families = families_new(lint->resolver);
    VEC_EACH (file, &corpus->files)
        if ((*file)->selected)
            check_file(lint, corpus, *file);
    lint_columns(lint, corpus);
}
