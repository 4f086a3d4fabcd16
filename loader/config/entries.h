/* What the user set: the file and each --set, flattened into one list of known keys. */
#ifndef LOADER_CONFIG_ENTRIES_H
#define LOADER_CONFIG_ENTRIES_H
#include "base/vec.h"
#include "formats/hocon/hocon.h"
#include "loader/config/keys.h"

struct config_entry {
    const struct setting *setting;
    const char *key; /* The setting's key. In a map, a dot and the member's name follow. */
    const struct hocon_value *value;
};

/* No two entries have the same key. Starts with only the reader's arena set. */
struct entries {
    VEC_MEMBERS(struct config_entry);
    struct hocon_reader reader;
    VEC(struct view) ignored; /* Keys that only matter to Snowplow's programs. */
};

/* A later value takes the place of an earlier one, and null removes it. */
MUST_CHECK enum status entries_add_file(struct entries *entries, const char *path,
                                        struct error *err);
MUST_CHECK enum status entries_add_assignment(struct entries *entries, const char *assignment,
                                              struct error *err);
/* NULL if the key was not set. */
const struct config_entry *entries_find(const struct entries *entries, const char *key);
void entries_release(struct entries *entries);

/* Returns the member's name, for an entry of a setting that is a map. */
static inline const char *entry_name(const struct config_entry *entry)
{
    return entry->key + strlen(entry->setting->key) + 1;
}

/* Describes what is wrong with an entry, after its file, line and key. Evaluates to
 * STATUS_USAGE. */
#define fail_entry(err, entry, ...)                                                                \
    (error_set(err, "'%s' ", (entry)->key), error_append(err, __VA_ARGS__),                        \
     error_locate(err, (entry)->value->origin), STATUS_USAGE)
#endif
