/* A reader of HOCON, and so of JSON. What it returns has its objects merged and its substitutions
 * resolved, and lives in the reader's arena. Failures are STATUS_USAGE; they name the file and the
 * line, and never show a value. */
#ifndef FORMATS_HOCON_HOCON_H
#define FORMATS_HOCON_HOCON_H
#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

enum { HOCON_MAX_BYTES = 5000000, HOCON_MAX_DEPTH = 64 };

/* Where a value was written. A value that is not from a file has a label as `file`, and line 0. */
struct hocon_origin {
    const char *file;
    int line;
};

enum hocon_type { HOCON_NULL, HOCON_BOOL, HOCON_NUMBER, HOCON_STRING, HOCON_ARRAY, HOCON_OBJECT };

struct hocon_member {
    struct view key; /* Absent in an array. */
    const struct hocon_value *value;
};

struct hocon_value {
    enum hocon_type type;
    struct hocon_origin origin;
    struct view text; /* Of a string; as written for a number, a boolean and null. */
    const struct hocon_member *members; /* An object's are in the order of their keys. */
    size_t count;
};

/* Starts with only `arena` set. */
struct hocon_reader {
    struct arena *arena;
    struct hocon_node *root; /* Of the file that was read last. */
};

MUST_CHECK enum status hocon_read_file(struct hocon_reader *reader, const char *path,
                                       const struct hocon_value **out, struct error *err);
/* Parses `text` as a value, as if it followed a key's `=`. Substitutions are looked up in the file
 * that was read last. `*out` is NULL if the text is an optional substitution, ${?NAME}, that is
 * undefined. */
MUST_CHECK enum status hocon_read_value(struct hocon_reader *reader, struct view text,
                                        const char *label, const struct hocon_value **out,
                                        struct error *err);
/* Follows a dotted path through nested objects. Returns NULL if a key is missing. */
const struct hocon_value *hocon_find(const struct hocon_value *value, const char *path);

void buf_add_hocon_json(struct buf *out, const struct hocon_value *value);
/* Appends a HOCON file to `out` as JSON text. */
MUST_CHECK enum status hocon_file_to_json(const char *path, struct buf *out, struct error *err);

/* Puts "file:line: " before the text. */
void error_locate(struct error *err, struct hocon_origin origin);
/* Describes what is wrong at an origin, and evaluates to STATUS_USAGE. */
#define fail_at(err, origin, ...)                                                                  \
    (error_set(err, __VA_ARGS__), error_locate(err, origin), STATUS_USAGE)
#endif
