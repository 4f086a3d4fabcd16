/* What an edit in place does to a schema's events. A plain schema has no versions, so that is how
 * it changes; and an edit to a shared file changes every schema that refers to it. */
#include "schemas/lint/narrowing.h"
#include "schemas/lint/rules.h"
#include "schemas/types/mapping.h"

struct review {
    struct lint *lint, *earlier;
    const struct schema_file *file; /* The one that is being compared. */
    struct map reported;
    struct arena scratch;
};

static bool is_edited(const struct schema_file *file)
{
    return file->counterpart && !view_equal(file->doc.text, file->counterpart->doc.text);
}

/* Reports in the file that was edited, and only once however many schemas refer to that file. */
static void report(struct review *review, enum check check, const struct narrowing *change,
                   const char *effect, const char *hint)
{
    const struct schema_file *file =
        corpus_at(review->lint->corpus, change->spot.document->location);
    const struct node *node = change->spot.node;
    if (!file || !file->selected || !is_edited(file)) {
        file = review->file;
        node = change->spot.in_own;
    }
    struct view name = view_of(arena_printf(&review->scratch, "%d %s %u %.*s", check, file->place,
                                            node->offset, VIEW_ARG(change->identity)));
    if (!map_get(&review->reported, name))
        lint_report(review->lint, check, file, node, "%s, so %s", change->message, effect)->hint =
            hint;
    map_put(&review->reported, name, review);
}

/* Returns whether a field has changed its type. */
static bool check_types(struct review *review, const struct bundle *older,
                        const struct bundle *newer)
{
    struct arena *arena = &review->scratch;
    enum mapping mapping = lint_mapping(review->lint, review->file);
    const struct field *was, *is;
    struct field_clash clash;
    struct error ignored;
    if (lint_shape(older, mapping, arena, &was, &ignored) != STATUS_OK ||
        lint_shape(newer, mapping, arena, &is, &ignored) != STATUS_OK || shape_is_empty(was) ||
        shape_is_empty(is) ||
        field_merge(arena, was, additions_set_apart(arena, NULL, is, was), &clash))
        return false;
    struct buf text = BUF_INIT;
    buf_add_clash(&text, &clash);
    struct narrowing change = {.spot = find_breaking_keyword(older, newer, is, clash.path),
                               .message = buf_string(&text),
                               .identity = VIEW("")};
    report(review, CHECK_RECOVERY_COLUMN, &change,
           "existing tables would take this schema's data in a recovery column",
           "keep the type, or add a property with the new type");
    buf_release(&text);
    return true;
}

static void review_file(struct review *review, const struct schema_file *file)
{
    struct arena *arena = &review->scratch;
    const struct bundle *older = lint_bundle(review->earlier, file->counterpart, arena);
    const struct bundle *newer = lint_bundle(review->lint, file, arena);
    if (!is_edited(file) && older->fingerprint == newer->fingerprint)
        return;
    struct narrowings removals = {0}, narrowings = {0};
    review->file = file;
    bool is_breaking = check_types(review, older, newer);
    removals_find(older, newer, arena, &removals);
    VEC_EACH (removal, &removals)
        report(review, CHECK_REMOVED_PROPERTY, removal, REMOVAL_EFFECT, REMOVAL_HINT);
    if (!is_breaking)
        narrowings_find(older, newer, arena, &narrowings);
    VEC_EACH (narrowing, &narrowings)
        report(review, CHECK_REJECTS_EARLIER_DATA, narrowing,
               narrowing->total ? "all data that was valid is rejected"
                                : "data that was valid can be rejected",
               NULL);
    vec_release(&removals);
    vec_release(&narrowings);
}

/* Edited files come first, so that a message's path starts in the file where it is shown. An edited
 * file that has a key is skipped, since publishedEdited reports it. */
void lint_edits(struct lint *lint, struct lint *earlier)
{
    struct review review = {.lint = lint, .earlier = earlier};
    for (int pass = 0; pass < 2; pass++) {
        VEC_EACH (entry, &lint->corpus->files) {
            const struct schema_file *file = *entry;
            if (file->selected && file->doc.root && file->counterpart &&
                file->counterpart->doc.root &&
                (is_edited(file) ? pass == 0 && !file->has_key : pass == 1))
                review_file(&review, file);
            arena_reset(&review.scratch);
        }
    }
    map_release(&review.reported, NULL);
    arena_release(&review.scratch);
}
