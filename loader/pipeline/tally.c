#include "loader/pipeline/tally.h"

/* Input can fail in endless ways, such as by naming endless schemas. */
enum { MOST_ENTRIES = 2000 };

static char *copy_of(struct view text)
{
    return xcheck(strndup(text.data, text.len));
}

void tally_count(struct map *entries, struct view name, uint64_t count, struct view first,
                 uint64_t order)
{
    struct tally_entry *entry = map_get(entries, name);
    if (!entry && entries->count >= MOST_ENTRIES) {
        name = VIEW("others");
        entry = map_get(entries, name);
    }
    if (!entry) {
        entry = xmalloc(sizeof *entry);
        *entry = (struct tally_entry){.name = copy_of(name), .order = UINT64_MAX};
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
    const struct tally_entry *entry;
    for (size_t cursor = 0; (entry = map_next(from, &cursor));)
        tally_count(into, view_of(entry->name), entry->count, view_of(entry->first), entry->order);
}

void tally_take(struct tally *into, struct tally *from)
{
    into->loaded += from->loaded;
    into->failed += from->failed;
    into->repeats += from->repeats;
    into->empty += from->empty;
    into->repaired += from->repaired;
    into->lacking_id += from->lacking_id;
    into->lacking_time += from->lacking_time;
    into->dropped_keys += from->dropped_keys;
    keep_oldest(&into->oldest_message_time, from->oldest_message_time);
    keep_oldest(&into->oldest_collector_time, from->oldest_collector_time);
    add_entries(&into->causes, &from->causes);
    add_entries(&into->drops, &from->drops);
    tally_release(from);
}

static int compare_entries(const void *left, const void *right)
{
    const struct tally_entry *const *a = left, *const *b = right;
    if ((*a)->count != (*b)->count)
        return COMPARE((*b)->count, (*a)->count);
    return (*a)->order != (*b)->order ? COMPARE((*a)->order, (*b)->order)
                                      : strcmp((*a)->name, (*b)->name);
}

struct tally_entries tally_sorted(const struct map *entries)
{
    struct tally_entries sorted = {0};
    const struct tally_entry *entry;
    for (size_t cursor = 0; (entry = map_next(entries, &cursor));)
        vec_push(&sorted, entry);
    vec_sort(&sorted, compare_entries);
    return sorted;
}

static void free_entry(void *pointer)
{
    struct tally_entry *entry = pointer;
    free(entry->name);
    free(entry->first);
    free(entry);
}

void tally_release(struct tally *tally)
{
    map_release(&tally->causes, free_entry);
    map_release(&tally->drops, free_entry);
    *tally = (struct tally){0};
}
