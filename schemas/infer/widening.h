/* Finds the edits by which a schema comes to accept samples, and to declare all their keys. Some
 * keywords, such as `not`, are never edited, so the caller must validate the samples again. */
#ifndef SCHEMAS_INFER_WIDENING_H
#define SCHEMAS_INFER_WIDENING_H
#include "schemas/infer/edits.h"
#include "schemas/validation/validator.h"

/* Starts zeroed but for its first five members, which it borrows. */
struct widening {
    const struct document *document; /* The only one that may be edited. */
    struct edits *edits;
    struct sketchbook *book;
    struct validator *validator;
    struct matcher *matcher;

    struct strings changes; /* As "'items[].qty' may be of type string". */
    /* The first change that another document would need, and that document; or NULL. */
    const char *foreign_change;
    const struct document *foreign_document;

    /* Private. */
    const struct text_index *index;
    bool is_valid; /* The current sample is valid, so only new keys can call for a change. */
    struct buf path, name;
    struct map constants; /* Those added, by their keyword's address and their text. */
    struct arena arena, scratch;
};

/* `sample` was parsed from the indexed text. */
void widening_add(struct widening *widening, const struct rule *root, const struct node *sample,
                  const struct text_index *index);
void widening_release(struct widening *widening);

/* Internal to the widening: the keywords that apply to a value itself, and not to its parts. */
void loosen_keywords(struct widening *widening, const struct rule *rule, const struct node *value);
/* Records a change to the value that is being visited. */
void note_change(struct widening *widening, const struct rule *rule, const char *format, ...)
    PRINTF_LIKE(3);
#endif
