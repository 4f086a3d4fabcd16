#include "schemas/lint/lint.h"

#include "base/json_pointer.h"
#include "schemas/types/mapping.h"

#include <stdarg.h>
#include <stdio.h>

/* Of one check in one file. Locating a finding takes a pass over the file. */
enum { MAX_FINDINGS = 1000 };

const struct check_info check_table[CHECK_COUNT] = {
#define X(constant, name, severity, summary) {name, SEVERITY_##severity, summary},
    CHECKS(X)
#undef X
};

static size_t start_of(const struct node *node)
{
    return node->key.data ? node->key_offset : node->offset;
}

/* Returns the innermost node that starts at or before `offset`, and spells the way to it. */
static const struct node *descend(const struct node *node, size_t offset, struct buf *pointer)
{
    while (node->first && start_of(node->first) <= offset) {
        size_t index = 0;
        for (node = node->first; node->next && start_of(node->next) <= offset; index++)
            node = node->next;
        if (node->key.data)
            buf_add_pointer_step(pointer, node->key);
        else
            buf_printf(pointer, "/%zu", index);
    }
    return node;
}

static bool is_new(struct lint *lint, enum check check, size_t offset, const char *message)
{
    char *name = xasprintf("%d %zu %s", check, offset, message);
    size_t known = lint->said.count;
    map_put(&lint->said, view_of(name), lint);
    free(name);
    return lint->said.count > known;
}

struct finding *lint_report_at(struct lint *lint, enum check check, const struct schema_file *file,
                               size_t offset, const char *message)
{
    if (file != lint->last_file) {
        memset(lint->counts, 0, sizeof lint->counts);
        map_release(&lint->said, NULL);
    }
    lint->last_file = file;
    if (lint->counts[check] == MAX_FINDINGS || !is_new(lint, check, offset, message))
        return &lint->dropped;
    lint->counts[check]++;

    struct buf pointer = BUF_INIT;
    if (file->doc.root)
        offset = start_of(descend(file->doc.root, offset, &pointer));
    vec_push(&lint->findings, (struct finding){
                                  .check = check,
                                  .severity = check_table[check].severity,
                                  .file = file,
                                  .pointer = arena_view(&lint->arena, buf_view(&pointer)),
                                  .offset = offset,
                                  .message = arena_string(&lint->arena, view_of(message)),
                              });
    buf_release(&pointer);
    return vec_last(&lint->findings);
}

struct finding *lint_report(struct lint *lint, enum check check, const struct schema_file *file,
                            const struct node *node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);
    struct finding *finding = lint_report_at(lint, check, file, node ? node->offset : 0, message);
    free(message);
    return finding;
}

bool finding_is_break(const struct finding *finding)
{
    switch (finding->check) {
    case CHECK_PUBLISHED_EDITED:
    case CHECK_PUBLISHED_REMOVED:
    case CHECK_UNUSABLE_SCHEMA:
    case CHECK_TABLE_CONFLICT:
    case CHECK_RECOVERY_COLUMN:
    case CHECK_REJECTS_EARLIER_DATA:
    case CHECK_REMOVED_PROPERTY:
        return true;
    default:
        return false;
    }
}

static bool claims_iglu(const struct node *root)
{
    return node_get(root, "self") ||
           view_starts(node_get_string(root, "$schema"), VIEW(IGLU_META_SCHEMA));
}

enum mapping lint_mapping(const struct lint *lint, const struct schema_file *file)
{
    return lint->is_mapping_set || file->has_key || claims_iglu(file->doc.root) ? lint->mapping
                                                                                : MAPPING_FULL;
}

bool lint_is_plain(const struct lint *lint, const struct schema_file *file)
{
    enum draft named;
    return !claims_iglu(file->doc.root) &&
           (!file->among_versions || lint->mapping == MAPPING_FULL ||
            draft_from_uri(node_get_string(file->doc.root, "$schema"), &named));
}

enum status lint_shape(const struct bundle *schema, enum mapping mapping, struct arena *arena,
                       const struct field **out, struct error *err)
{
    if (mapping == MAPPING_FULL)
        return mapping_build_full(schema, ROLE_EVENT, arena, out, err);
    enum status status =
        shape_build(&schema->document->doc, ROLE_EVENT, SHAPE_FAMILY, arena, out, err);
    if (status == STATUS_OK)
        *out = mapping_complete(schema, ROLE_EVENT, SHAPE_FAMILY,
                                (struct shapes){.own = *out, .column = *out}, arena)
                   .own;
    return status;
}

const struct bundle *lint_bundle(struct lint *lint, const struct schema_file *file,
                                 struct arena *arena)
{
    struct bundle_source source = {
        &file->doc,
        file->has_key ? arena_printf(arena, KEY_FORMAT, KEY_ARG(&file->key)) : file->place,
        mapping_default_draft(lint_mapping(lint, file)), lint->resolver};
    const struct bundle *bundle;
    struct error err;
    /* The linted files are in memory, so their registry cannot fail. */
    enum status status = bundle_load(source, arena, &bundle, &err);
    return xcheck(status == STATUS_OK ? (void *)bundle : NULL);
}

void lint_release(struct lint *lint)
{
    families_free(lint->families);
    resolver_free(lint->resolver);
    map_release(&lint->said, NULL);
    vec_release(&lint->findings);
    arena_release(&lint->arena);
}
