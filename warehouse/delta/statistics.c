#include "warehouse/delta/statistics.h"

#include "base/calendar.h"
#include "base/json_write.h"
#include "base/utf8.h"
#include "warehouse/delta/schema.h"
#include "warehouse/delta/values.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define PROPERTY_COLUMNS "delta.dataSkippingStatsColumns"
#define PROPERTY_COUNT "delta.dataSkippingNumIndexedCols"
enum { DEFAULT_COUNT = 32 };

/* Replays and maintenance find rows by these. */
#define TIME_COLUMNS                                                                               \
    "load_tstamp,collector_tstamp,derived_tstamp,dvce_created_tstamp,dvce_sent_tstamp,"            \
    "true_tstamp,etl_tstamp,refr_dvce_tstamp"
/* What queries most often filter by. No floats: JSON has no NaN. */
#define USUAL_COLUMNS                                                                              \
    "app_id,platform,name_tracker,event,event_vendor,event_name,event_id,txn_id,user_id,"          \
    "domain_userid,network_userid,domain_sessionid,domain_sessionidx,geo_country,page_urlhost,"    \
    "page_urlpath,se_category,se_action"

/* Takes the next name off a list with commas, in which backticks quote. */
static bool take_name(const char **list, struct buf *name)
{
    const char *at = *list;
    bool is_quoted = false;
    if (!*at)
        return false;
    for (name->len = 0; *at && (is_quoted || *at != ','); at++) {
        if (*at == '`' && !(is_quoted && at[1] == '`'))
            is_quoted = !is_quoted;
        else if (is_quoted || !is_space(*at))
            buf_add_char(name, *(at += *at == '`'));
    }
    *list = at + (*at == ',');
    return true;
}

/* Whether the list names `path`, or a struct around it. */
static bool is_listed(const char *list, const char *path)
{
    struct buf name = BUF_INIT;
    bool found = false;
    while (!found && take_name(&list, &name))
        found = !strncasecmp(buf_string(&name), path, name.len) &&
                (!path[name.len] || path[name.len] == '.');
    buf_release(&name);
    return found;
}

static void declare(struct buf *list, const struct delta_layout *layout, const char *path)
{
    const struct field *leaf = field_at(layout->columns, view_of(path));
    if (leaf && !leaf->is_unstored && !is_listed(buf_string(list), path))
        buf_printf(list, "%s%s", list->len ? "," : "", path);
}

void delta_statistics_declare(json_t *properties, const struct delta_layout *layout,
                              const struct partition_spec *clustering)
{
    if (json_object_get(properties, PROPERTY_COUNT) &&
        !json_object_get(properties, PROPERTY_COLUMNS))
        return;
    struct buf list = BUF_INIT, name = BUF_INIT;
    buf_add_string(&list, member_text(properties, PROPERTY_COLUMNS));
    for (const char *ours = list.len ? TIME_COLUMNS : TIME_COLUMNS "," USUAL_COLUMNS;
         take_name(&ours, &name);)
        declare(&list, layout, buf_string(&name));
    for (size_t i = 0; i < clustering->count; i++)
        declare(&list, layout, clustering->fields[i].source);
    json_object_set_new(properties, PROPERTY_COLUMNS, json_string(buf_string(&list)));
    buf_release(&list);
    buf_release(&name);
}

/* `place` counts the stored columns before the leaf's. Spark counts leaves and delta-rs counts
 * columns, so this covers what either does. */
static bool is_declared(const json_t *properties, const char *path, int64_t place)
{
    if (json_object_get(properties, PROPERTY_COLUMNS))
        return is_listed(member_text(properties, PROPERTY_COLUMNS), path);
    int64_t count = member_number(properties, PROPERTY_COUNT, DEFAULT_COUNT);
    return count < 0 || place < count;
}

bool delta_statistics_cover(const json_t *properties, const struct delta_layout *layout,
                            const char *path)
{
    const struct field *column = field_at(layout->columns, (struct view){path, strcspn(path, ".")});
    int64_t place = 0;
    for (size_t i = 0; column && layout->columns->children[i] != column; i++)
        place += !layout->columns->children[i]->is_unstored;
    return column && is_declared(properties, path, place);
}

enum { MINIMA, MAXIMA, NULLS, SECTIONS };

struct collector {
    const json_t *properties;
    const struct partition_spec *clustering;
    const struct data_file *file;
    const struct column_metrics *metrics;
    size_t next_metric; /* Where to look first. */
    int64_t place;
    struct buf path;
    struct buf sections[SECTIONS]; /* Members, each with a comma behind it. */
    bool lacks_bound;
};

static bool is_wanted(struct collector *collector)
{
    const char *path = buf_string(&collector->path);
    for (size_t i = 0; i < collector->clustering->count; i++)
        if (!strcmp(collector->clustering->fields[i].source, path))
            return true;
    return is_listed(TIME_COLUMNS, path) ||
           is_declared(collector->properties, path, collector->place);
}

/* NULL if the file lacks the leaf. */
static const struct column_metrics *find_metrics(struct collector *collector,
                                                 const struct field *leaf)
{
    const struct data_file *file = collector->file;
    for (size_t left = file->metric_count; leaf && left; left--) {
        const struct column_metrics *metrics =
            &collector->metrics[collector->next_metric++ % file->metric_count];
        if (metrics->field == leaf)
            return metrics;
    }
    return NULL;
}

static void add_name(struct buf *section, const struct field *field)
{
    buf_add_json_string(section, view_of(field_stored_name(field)));
    buf_add_char(section, ':');
}

/* Readers take times in milliseconds, and only in the years that have four digits. */
static bool add_bound(struct buf *section, const struct field *leaf, struct cell bound, bool upper)
{
    if (cell_is_null(&bound) || (type_is_real(leaf->type) && !isfinite(bound.real)))
        return false;
    if (type_is_timestamp(leaf->type) || leaf->type == TYPE_DATE) {
        int64_t per_day = leaf->type == TYPE_DATE ? 1 : MICROS_PER_DAY;
        int64_t end = days_from_civil((struct civil_date){10000, 1, 1}) * per_day;
        if (bound.integer < days_from_civil((struct civil_date){1, 1, 1}) * per_day ||
            bound.integer >= end)
            return false;
        int64_t step = leaf->type == TYPE_DATE ? 1 : MICROS_PER_MILLI;
        bound.integer =
            MIN(floor_div(bound.integer + (upper ? step - 1 : 0), step) * step, end - 1);
    }
    add_name(section, leaf);
    buf_add_cell_json(section, leaf, &bound);
    buf_add_char(section, ',');
    return true;
}

static void add_leaf(struct collector *collector, const struct field *leaf,
                     const struct column_metrics *metrics)
{
    struct buf *sections = collector->sections;
    int64_t rows = collector->file->row_count, nulls = metrics ? metrics->null_count : rows;
    add_name(&sections[NULLS], leaf);
    buf_printf(&sections[NULLS], "%" PRId64 ",", nulls);
    if (metrics && nulls < rows && leaf->type != TYPE_BINARY &&
        (metrics->nan_count || !add_bound(&sections[MINIMA], leaf, metrics->lower, false) ||
         !add_bound(&sections[MAXIMA], leaf, metrics->upper, true)))
        collector->lacks_bound = true;
}

/* Makes an object, named as `field`, of the members from `start` on, if there are any. */
static void enclose(struct buf *section, size_t start, const struct field *field)
{
    if (section->len == start)
        return;
    char *members = xstrdup(buf_string(section) + start);
    int len = (int)(section->len - start) - 1;
    section->len = start;
    add_name(section, field);
    buf_printf(section, "{%.*s},", len, members);
    free(members);
}

/* `parent` is the table's struct, and `written` the file's own of it, or NULL. */
static void collect(struct collector *collector, const struct field *parent,
                    const struct field *written)
{
    size_t path_len = collector->path.len;
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *child = parent->children[i];
        if (child->is_unstored)
            continue;
        const char *name = field_stored_name(child);
        buf_printf(&collector->path, "%s%s", path_len ? "." : "", child->name);
        if (child->type == TYPE_STRUCT) {
            size_t starts[SECTIONS];
            for (size_t k = 0; k < SECTIONS; k++)
                starts[k] = collector->sections[k].len;
            collect(collector, child, written ? delta_stored_child(written, name) : NULL);
            for (size_t k = 0; k < SECTIONS; k++)
                enclose(&collector->sections[k], starts[k], child);
        } else if (field_is_leaf(child) && is_wanted(collector)) {
            const struct field *leaf = written ? delta_stored_child(written, name) : NULL;
            add_leaf(collector, child, find_metrics(collector, leaf));
        }
        collector->path.len = path_len;
        collector->place += !path_len;
    }
}

json_t *delta_statistics_of(const json_t *properties, const struct delta_layout *layout,
                            const struct partition_spec *clustering, const struct data_file *file)
{
    static const char *const names[SECTIONS] = {"minValues", "maxValues", "nullCount"};
    struct arena arena = ARENA_INIT;
    struct collector collector = {.properties = properties,
                                  .clustering = clustering,
                                  .file = file,
                                  .metrics = data_file_metrics(file, &arena)};
    struct buf text = BUF_INIT;
    if (collector.metrics)
        collect(&collector, layout->columns, file->columns);
    buf_printf(&text, "{\"numRecords\":%" PRId64, file->row_count);
    for (size_t k = 0; k < SECTIONS; k++) {
        struct buf *section = &collector.sections[k];
        if (section->len && !collector.lacks_bound)
            buf_printf(&text, ",\"%s\":{%.*s}", names[k], (int)section->len - 1, section->data);
        buf_release(section);
    }
    json_t *json = json_sprintf("%s}", buf_string(&text));
    buf_release(&collector.path);
    buf_release(&text);
    arena_release(&arena);
    return json;
}

const struct node *delta_statistics_parse(struct arena *arena, const json_t *file)
{
    struct doc doc;
    struct error ignored;
    struct view text = view_of(member_text(file, "stats"));
    return text.len && doc_parse(arena, text, &doc, &ignored) == STATUS_OK ? doc.root : NULL;
}

json_t *delta_statistics_widen(const json_t *add, int64_t row_count)
{
    static const char *const replaced[] = {"numRecords", "tightBounds", NULL};
    struct arena arena = ARENA_INIT;
    struct buf others = BUF_INIT;
    const struct node *statistics = delta_statistics_parse(&arena, add);
    if (node_is(statistics, NODE_OBJECT)) /* Not through jansson, which would round decimals. */
        buf_add_canonical(&others, statistics, replaced);
    bool has_others = others.len > strlen("{}");
    json_t *json = json_sprintf("{\"numRecords\":%" PRId64 ",\"tightBounds\":false%s%s", row_count,
                                has_others ? "," : "}", has_others ? buf_string(&others) + 1 : "");
    buf_release(&others);
    arena_release(&arena);
    return json;
}

static int64_t count_of(const struct node *node)
{
    int64_t count;
    bool is_number = node_is(node, NODE_NUMBER) && parse_int64(node->text, &count);
    return is_number && delta_is_plausible(count) ? count : -1;
}

int64_t delta_statistics_rows(const struct node *statistics)
{
    return count_of(node_get(statistics, "numRecords"));
}

/* What other writers make of an upper bound: they cut strings, and round times down. */
static bool raise_bound(struct arena *arena, enum type type, struct cell *bound)
{
    enum { CUT_CHARACTERS = 32 };
    if (type_is_timestamp(type))
        bound->integer += MICROS_PER_MILLI - 1;
    if (type != TYPE_STRING || utf8_length(cell_view(bound)) < CUT_CHARACTERS)
        return true;
    struct buf raised = BUF_INIT;
    bool exists = utf8_add_upper_bound(&raised, cell_view(bound), CUT_CHARACTERS - 1);
    *bound = (struct cell){.size = (uint32_t)raised.len,
                           .bytes = arena_string(arena, buf_view(&raised))};
    buf_release(&raised);
    return exists;
}

static struct cell bound_of(struct arena *arena, const struct field *leaf, const struct node *node,
                            bool upper)
{
    enum { DOUBLE_DIGITS = 15 }; /* delta-rs writes decimals through doubles. */
    struct cell bound;
    bool is_known = node && node->kind != NODE_NULL &&
                    !(leaf->type == TYPE_DECIMAL && leaf->precision > DOUBLE_DIGITS) &&
                    delta_value_parse(arena, leaf, node->text, &bound) &&
                    !(type_is_real(leaf->type) && isnan(bound.real)) &&
                    (!upper || raise_bound(arena, leaf->type, &bound));
    return is_known ? bound : (struct cell){.size = CELL_NULL};
}

struct value_range delta_statistics_range(struct arena *arena, const struct node *statistics,
                                          const struct field *columns, const char *path)
{
    const struct node *lower = node_get(statistics, "minValues");
    const struct node *upper = node_get(statistics, "maxValues");
    const struct node *nulls = node_get(statistics, "nullCount");
    const struct field *field = columns;
    for (struct view rest = view_of(path), step; view_split(&rest, '.', &step);) {
        field = field ? field_at(field, step) : NULL;
        lower = field ? node_get(lower, field_stored_name(field)) : NULL;
        upper = field ? node_get(upper, field_stored_name(field)) : NULL;
        nulls = field ? node_get(nulls, field_stored_name(field)) : NULL;
    }
    return (struct value_range){bound_of(arena, field, lower, false),
                                bound_of(arena, field, upper, true), count_of(nulls)};
}
