/* Reading the members of JSON objects. An object may be NULL, so calls can be chained. */
#ifndef BASE_JSON_MEMBERS_H
#define BASE_JSON_MEMBERS_H
#include "base/alloc.h"
#include "base/number.h"

#include <jansson.h>

/* The bytes of a string, which may hold NULs. VIEW_NONE for any other value. */
static inline struct view json_view(const json_t *string)
{
    return (struct view){json_string_value(string), json_string_length(string)};
}

/* Returns the member's value, or "" if the member is absent or is not a string. */
static inline const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Reads an integer, or a string that holds one. Table properties and snapshot summaries store
 * numbers as strings. */
static inline int64_t member_number(const json_t *object, const char *key, int64_t otherwise)
{
    const json_t *value = json_object_get(object, key);
    int64_t number = json_integer_value(value);
    return json_is_integer(value) || parse_int64(view_of(member_text(object, key)), &number)
               ? number
               : otherwise;
}

/* As member_number, for a duration, a size or a count. A value that is too large for int64_t gives
 * INT64_MAX. Treating it as absent would turn a retention that means "for ever" into the
 * default. */
static inline int64_t member_amount(const json_t *object, const char *key, int64_t otherwise)
{
    double rough;
    bool is_huge =
        parse_double(view_of(member_text(object, key)), &rough) && rough >= (double)INT64_MAX;
    return member_number(object, key, is_huge ? INT64_MAX : otherwise);
}

/* The item of the array `list` whose member `key` is `id`, or NULL. Searches from the end. */
static inline json_t *member_item(const json_t *object, const char *list, const char *key,
                                  int64_t id)
{
    const json_t *items = json_object_get(object, list);
    for (size_t i = json_array_size(items); i--;) {
        const json_t *value = json_object_get(json_array_get(items, i), key);
        if (json_is_integer(value) && json_integer_value(value) == id)
            return json_array_get(items, i);
    }
    return NULL;
}

/* Compact text, for the caller to free. */
static inline char *json_text(const json_t *value)
{
    return xcheck(json_dumps(value, JSON_COMPACT));
}

/* As json_text, but also releases the caller's reference to `value`. */
static inline char *json_take_text(json_t *value)
{
    char *text = json_text(value);
    json_decref(value);
    return text;
}
#endif
