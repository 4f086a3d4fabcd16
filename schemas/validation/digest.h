/* Compares JSON values by 128-bit digests. 1 equals 1.0, and the order of an object's keys does not
 * matter. */
#ifndef SCHEMAS_VALIDATION_DIGEST_H
#define SCHEMAS_VALIDATION_DIGEST_H
#include "base/json_lexer.h"
#include "base/vec.h"

/* Working memory. All zeros is ready for use. */
struct digester {
    VEC(uint128) stack;
    VEC(uint128) set;
    struct arena text;
};

void digester_release(struct digester *digester);

/* Each reads one value. */
uint128 digest_value(struct digester *digester, struct lexer *lexer);
bool has_unique_items(struct digester *digester, struct lexer *lexer);
size_t count_distinct_keys(struct digester *digester, struct lexer *lexer);

#endif
