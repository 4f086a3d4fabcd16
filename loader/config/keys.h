/* The table of settings: each key, its type, its default, its help and its place in
 * `struct settings`. */
#ifndef LOADER_CONFIG_KEYS_H
#define LOADER_CONFIG_KEYS_H
#include "base/view.h"

enum setting_type {
    SETTING_TEXT,     /* const char * */
    SETTING_BOOLEAN,  /* bool */
    SETTING_INTEGER,  /* int64_t */
    SETTING_DURATION, /* int64_t, in microseconds */
    SETTING_SIZE,     /* int64_t, in bytes */
    SETTING_CRITERIA, /* struct criteria */
    SETTING_MAP,      /* struct pairs */
};

struct setting {
    const char *key;
    size_t offset;
    const char *preset; /* The default, as it would be written; NULL for none. */
    const char *help;

    enum setting_type type;
    bool secret;
    bool may_be_off;     /* The value "off" is 0. */
    int64_t least, most; /* Of a number. */
    const char *choices; /* Of a text, as "a|b"; NULL for any. */
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* Whether `key` is `section`, or lies in it. */
static inline bool key_within(const char *key, const char *section)
{
    size_t len = strlen(section);
    return !strncmp(key, section, len) && (!key[len] || key[len] == '.');
}

/* `sections` is a list separated by spaces. Returns the section that `key` is within, or
 * VIEW_NONE. */
struct view key_find_in(const char *sections, const char *key);

/* The setting of this key, or the map that it lies in; NULL if there is none. */
const struct setting *setting_find(const char *key);
/* Whether any setting lies in this section. */
bool setting_is_section(const char *key);
/* The known key or section that is most like an unknown key, to suggest in an error. */
struct view setting_nearest(const char *key);
#endif
