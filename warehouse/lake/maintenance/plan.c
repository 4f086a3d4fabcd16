#include "warehouse/lake/maintenance/plan.h"

#include "base/saturate.h"

enum { MIN_AUTOMATIC_FILES = 3 };

static bool is_selected(const struct live_file *file, const struct plan_rules *rules)
{
    if (rules->selection == SELECT_ALL || file->deletion_count)
        return true;
    bool is_small = file_is_small(file, rules->file_bytes);
    /* Clustering a little at a time would leave a small file from each run. */
    if (file->is_clustered)
        return is_small && rules->is_automatic;
    return is_small || rules->selection == SELECT_UNCLUSTERED;
}

static int compare_files(const void *a, const void *b)
{
    const struct live_file *first = *(const struct live_file *const *)a;
    const struct live_file *second = *(const struct live_file *const *)b;
    int order = COMPARE(first->has_old_spec, second->has_old_spec);
    if (!order)
        order = view_compare(first->partition, second->partition);
    return order ? order : COMPARE(first, second);
}

static bool go_together(const struct live_file *a, const struct live_file *b)
{
    return a->has_old_spec == b->has_old_spec &&
           (a->has_old_spec || view_equal(a->partition, b->partition));
}

/* Takes out each file that outweighs all the smaller ones together, unless it is yet to be
 * clustered. Returns how many are left. */
static size_t drop_outliers(const struct live_file **files, size_t count, enum selection selection)
{
    while (count) {
        size_t largest = 0;
        int64_t bytes = 0;
        for (size_t i = 0; i < count; i++) {
            bytes = saturating_add(bytes, files[i]->size_bytes);
            largest = files[i]->size_bytes > files[largest]->size_bytes ? i : largest;
        }
        if (files[largest]->size_bytes <= bytes / 2 ||
            (selection == SELECT_UNCLUSTERED && !files[largest]->is_clustered))
            break;
        memmove(&files[largest], &files[largest + 1], (--count - largest) * sizeof *files);
    }
    return count;
}

static bool is_worthwhile(const struct file_group *group, const struct plan_rules *rules)
{
    if (rules->is_automatic)
        return group->count >= MIN_AUTOMATIC_FILES || group->bytes >= rules->file_bytes / 2;
    return group->count > 1 || rules->selection != SELECT_SMALL ||
           group->files[0]->deletion_count || group->files[0]->has_old_spec;
}

static void add_groups(struct optimize_plan *plan, const struct live_file **files, size_t count,
                       const struct plan_rules *rules)
{
    if (rules->is_automatic)
        count = drop_outliers(files, count, rules->selection);
    for (size_t i = 0; i < count;) {
        struct file_group group = {.files = &files[i]};
        do {
            group.count++;
            group.bytes = saturating_add(group.bytes, files[i]->size_bytes);
            group.rows = saturating_add(group.rows, MAX(files[i]->row_count, 0));
        } while (++i < count &&
                 files[i]->size_bytes <= saturating_sub(rules->group_bytes, group.bytes));
        if (is_worthwhile(&group, rules))
            vec_push(&plan->groups, group);
    }
}

void plan_make(struct optimize_plan *plan, const struct plan_rules *rules)
{
    const struct live_file **files = plan->offered.items;
    size_t count = 0;
    VEC_EACH (file, &plan->offered)
        if (is_selected(*file, rules))
            files[count++] = *file;
    plan->offered.count = count;
    vec_sort(&plan->offered, compare_files);

    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && go_together(files[start], files[end]))
            end++;
        add_groups(plan, &files[start], end - start, rules);
    }
}

void plan_release(struct optimize_plan *plan)
{
    vec_release(&plan->offered);
    vec_release(&plan->groups);
}
