/* Internal to compiling a ruleset. Shared by ruleset.c, which reads keywords, and references.c,
 * which resolves `$ref`. */
#ifndef SCHEMAS_VALIDATION_COMPILER_H
#define SCHEMAS_VALIDATION_COMPILER_H
#include "schemas/validation/digest.h"
#include "schemas/validation/ruleset.h"

#define DRAFT4_URI "http://json-schema.org/draft-04/schema"

/* The meta-schema at that URI. */
extern const char draft4_text[];

struct reference {
    struct rule *from;
    const struct node *keyword;
    struct view base;
};

struct compiler {
    struct ruleset *ruleset;
    struct subject subject;
    struct violations *flaws;
    bool flawed;
    bool in_meta_schema;
    struct digester digester;
    struct map by_source; /* Rules, by the address of their node. */
    struct map by_uri;    /* The nodes that have an `id`. */
    VEC(struct reference) references;
};

static inline struct view address_bytes(const struct node *const *node)
{
    return (struct view){(const char *)node, sizeof *node};
}

void compiler_flaw(struct compiler *compiler, const struct node *node, const char *format, ...)
    PRINTF_LIKE(3);
/* `base` is the URI that the schema lies within. A node is compiled only once. */
const struct rule *compile_schema(struct compiler *compiler, const struct node *schema,
                                  struct view base);
/* Registers `schema` under its `id`, and returns the base URI for its subschemas. */
struct view references_add_id(struct compiler *compiler, const struct node *schema,
                              const struct node *id, struct view base);
/* Resolves every `$ref`, and checks that none leads back to itself without descending into the
 * data, which would loop for ever. */
void references_follow(struct compiler *compiler);
#endif
