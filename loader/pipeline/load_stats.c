#include "loader/pipeline/load_stats.h"

/* Input can fail in endless ways, such as by naming endless schemas. */
enum { MAX_ENTRIES = 2000 };

static char *copy_of(struct view text)
{
    return xcheck(strndup(text.data, text.len));
}

void stats_count(struct map *entries, struct view name, uint64_t count, struct view first,
                 uint64_t order)
{
    struct stats_entry *entry = map_get(entries, name);
    if (!entry && entries->count >= MAX_ENTRIES) {
        name = VIEW(OTHER_ENTRIES);
        entry = map_get(entries, name);
    }
    if (!entry) {
        entry = xmalloc(sizeof *entry);
        *entry = (struct stats_entry){.name = copy_of(name), .order = UINT64_MAX};
        map_put(entries, name, entry);
    }
    entry->count += count;
    if (order < entry->order) {
        free(entry->first);
        entry->first = copy_of(view_head(first, 4096));
        entry->order = order;
    }
}

static void add_entries(struct map *into, const struct map *from)
{
    const struct stats_entry *entry;
    for (size_t cursor = 0; (entry = map_next(from, &cursor));)
        stats_count(into, view_of(entry->name), entry->count, view_of(entry->first), entry->order);
}

void stats_take(struct load_stats *into, struct load_stats *from)
{
    into->loaded += from->loaded;
    into->failed += from->failed;
    into->reloaded += from->reloaded;
    into->repeats += from->repeats;
    into->erased += from->erased;
    into->empty += from->empty;
    into->repaired += from->repaired;
    into->lacking_id += from->lacking_id;
    into->lacking_time += from->lacking_time;
    into->dropped_keys += from->dropped_keys;
    into->rounded += from->rounded;
    into->nulled += from->nulled;
    keep_oldest(&into->oldest_message_time, from->oldest_message_time);
    keep_oldest(&into->oldest_collector_time, from->oldest_collector_time);
    add_entries(&into->causes, &from->causes);
    add_entries(&into->drops, &from->drops);
    add_entries(&into->adjustments, &from->adjustments);
    schema_stats_merge(&into->schemas, &from->schemas);
    stats_release(from);
}

static int compare_entries(const void *left, const void *right)
{
    const struct stats_entry *const *a = left, *const *b = right;
    if ((*a)->count != (*b)->count)
        return COMPARE((*b)->count, (*a)->count);
    return (*a)->order != (*b)->order ? COMPARE((*a)->order, (*b)->order)
                                      : strcmp((*a)->name, (*b)->name);
}

struct stats_entries stats_sorted(const struct map *entries)
{
    struct stats_entries sorted = {0};
    const struct stats_entry *entry;
    for (size_t cursor = 0; (entry = map_next(entries, &cursor));)
        vec_push(&sorted, entry);
    vec_sort(&sorted, compare_entries);
    return sorted;
}

static void free_entry(void *pointer)
{
    struct stats_entry *entry = pointer;
    free(entry->name);
    free(entry->first);
    free(entry);
}

void stats_release(struct load_stats *stats)
{
    map_release(&stats->causes, free_entry);
    map_release(&stats->drops, free_entry);
    map_release(&stats->adjustments, free_entry);
    schema_stats_release(&stats->schemas);
    *stats = (struct load_stats){0};
}
