/* Schema keys, as in iglu:com.acme/ad_click/jsonschema/1-0-2, and criteria that match them. A
 * parsed key has only letters, digits, `-`, `_` and inner dots, so it is safe in paths and URLs. */
#ifndef IGLU_KEY_H
#define IGLU_KEY_H
#include "base/view.h"

enum { KEY_PART_SIZE = 256, VERSION_ANY = -1 };

struct version {
    int32_t model, revision, addition;
};

struct schema_key {
    char vendor[KEY_PART_SIZE];
    char name[KEY_PART_SIZE];
    char format[32];
    struct version version;
};

/* A key with `*`, kept as VERSION_ANY, allowed for the parts of its version. */
struct criterion {
    struct schema_key pattern;
};

#define VERSION_FORMAT "%d-%d-%d"
#define VERSION_ARG(version) (version).model, (version).revision, (version).addition
#define KEY_FORMAT "iglu:%s/%s/%s/" VERSION_FORMAT
#define KEY_ARG(key) (key)->vendor, (key)->name, (key)->format, VERSION_ARG((key)->version)

MUST_CHECK bool version_parse(struct view text, struct version *out);
int version_compare(struct version a, struct version b);
MUST_CHECK bool key_parse(struct view uri, struct schema_key *out);
bool keys_are_equal(const struct schema_key *a, const struct schema_key *b);
/* Siblings differ in their version at most. */
bool keys_are_siblings(const struct schema_key *a, const struct schema_key *b);
struct schema_key key_sibling(const struct schema_key *key, struct version version);
MUST_CHECK bool criterion_parse(struct view uri, struct criterion *out);
bool criterion_matches(const struct criterion *criterion, const struct schema_key *key);
#endif
