#include "loader/erasure/failed_events.h"

#include "base/calendar.h"
#include "base/json_members.h"
#include "base/utf8.h"
#include "schemas/types/names.h"
#include "transform/atomic.h"
#include "transform/failed_event.h"

/* A shorter value, such as 42, would be found by chance in the events of other people. */
enum { MIN_DISTINCT_BYTES = 8 };

struct search {
    const struct erased_column *erased;
    struct view column;
    const char *fields; /* The rest of the path, from its dot on; or "". */
    int64_t time;       /* Of the event. */
    int64_t load_time;
    struct arena arena;
};

static void note_time(struct search *search, struct view text)
{
    int64_t time;
    if (text.len && parse_timestamp(text, TIME_ENRICHED, &time) && time != search->load_time)
        search->time = time;
}

static json_t *parse(struct view text)
{
    return json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
}

/* The next piece between tabs and quotes, without JSON's punctuation. Empty at the end. In a stored
 * line that was cut short, the tabs and quotes of the payload are still escaped. */
static struct view take_word(struct view *rest)
{
    static const char punctuation[] = "\t\"\\ :,{}[]";
    while (rest->len && memchr(punctuation, *rest->data, sizeof punctuation))
        *rest = view_after(*rest, view_starts(*rest, VIEW("\\t")) ? 2 : 1);
    static const char ends[] = {'\t', '"', '\\'};
    struct view word = {rest->data, 0};
    while (word.len < rest->len && !memchr(ends, word.data[word.len], sizeof ends))
        word.len++;
    *rest = view_after(*rest, word.len);
    while (word.len && memchr(punctuation, word.data[word.len - 1], sizeof punctuation))
        word.len--;
    return word;
}

static bool is_in_broken_text(struct search *search, struct view text)
{
    const char *dot = strrchr(search->erased->path, '.');
    const char *name = dot ? dot + 1 : search->erased->path;
    bool follows_name = false;
    for (struct view word; (word = take_word(&text)).len;) {
        if ((follows_name || word.len >= MIN_DISTINCT_BYTES) &&
            is_erased(search->erased, word, search->time))
            return true;
        follows_name = !strcmp(property_field_name(&search->arena, word), name);
    }
    return false;
}

/* `fields` is the path from `value` on. As in a table, it leads through arrays. */
static bool is_at_path(struct search *search, json_t *value, const char *fields)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (is_at_path(search, json_array_get(value, i), fields))
            return true;
    if (!*fields && json_is_integer(value))
        return is_erased(search->erased,
                         view_of(arena_printf(&search->arena, "%" JSON_INTEGER_FORMAT,
                                              json_integer_value(value))),
                         search->time);
    if (!*fields)
        return json_is_string(value) && is_erased(search->erased, json_view(value), search->time);
    const char *rest = strchrnul(fields + 1, '.'), *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (view_is(view_between(fields + 1, rest),
                    property_field_name(&search->arena, view_of(key))) &&
            is_at_path(search, member, rest))
            return true;
    return false;
}

static bool belongs_to_column(struct search *search, const json_t *entity)
{
    struct schema_key key;
    enum role role = view_starts(search->column, VIEW("contexts_")) ? ROLE_ENTITY : ROLE_EVENT;
    return key_parse(view_of(member_text(entity, "schema")), &key) &&
           view_is(search->column, family_column_name(&search->arena, &key, role));
}

/* Each form of event wraps its entities in another way, so they are looked for at any depth. */
static bool is_in_entities(struct search *search, json_t *value)
{
    if (belongs_to_column(search, value))
        return is_at_path(search, json_object_get(value, "data"), search->fields);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (is_in_entities(search, json_array_get(value, i)))
            return true;
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (is_in_entities(search, member))
            return true;
    return false;
}

static bool is_in_json_field(struct search *search, struct view text)
{
    json_t *json = parse(text);
    bool found = json ? is_in_entities(search, json) : is_in_broken_text(search, text);
    json_decref(json);
    return found;
}

static bool is_in_tsv(struct search *search, struct view line)
{
    struct view fields[ATOMIC_COUNT] = {0}, rest = line;
    size_t count = 0;
    while (count < ATOMIC_COUNT && view_split(&rest, '\t', &fields[count]))
        count++;
    note_time(search, fields[ATOMIC_COLLECTOR_TSTAMP]);
    for (size_t i = 0; i < count; i++) {
        if (*search->fields
                ? atomic_fields[i].type == TYPE_JSON && is_in_json_field(search, fields[i])
                : view_is(search->column, atomic_fields[i].name) &&
                      is_erased(search->erased, fields[i], search->time))
            return true;
    }
    return (count < ATOMIC_COUNT || rest.data) && is_in_broken_text(search, line);
}

static bool is_in_text(struct search *search, struct view text);

static bool is_in_object(struct search *search, json_t *event)
{
    json_t *payload = json_object_get(json_object_get(event, "data"), "payload");
    if (payload && is_failed_event_schema(view_of(member_text(event, "schema")), VIEW_NONE))
        return json_is_string(payload) ? is_in_text(search, json_view(payload))
                                       : is_in_object(search, payload);
    note_time(search, view_of(member_text(event, "collector_tstamp")));
    const char *path = arena_printf(&search->arena, ".%s", search->erased->path);
    return is_at_path(search, event, path) || (*search->fields && is_in_entities(search, event));
}

static bool is_in_text(struct search *search, struct view text)
{
    json_t *json = parse(text);
    bool found = json_is_object(json) ? is_in_object(search, json) : is_in_tsv(search, text);
    json_decref(json);
    return found;
}

bool is_failed_event_erased(const struct erasure_list *list, struct view failed_event,
                            int64_t load_time)
{
    struct buf text = BUF_INIT;
    utf8_add_repaired(&text, failed_event);
    bool found = false;
    for (size_t i = 0; i < list->count && !found; i++) {
        const struct erased_column *erased = &list->items[i];
        const char *fields = strchrnul(erased->path, '.');
        struct search search = {erased, view_between(erased->path, fields), fields,
                                .time = UNKNOWN_TIME, .load_time = load_time};
        found = is_in_text(&search, buf_view(&text));
        arena_release(&search.arena);
    }
    buf_release(&text);
    return found;
}
