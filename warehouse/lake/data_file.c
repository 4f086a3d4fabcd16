#include "warehouse/lake/data_file.h"

void data_file_set_metrics(struct data_file *file, const struct column_metrics *metrics,
                           size_t count)
{
    file->metrics = arena_copy(&file->arena, metrics, count * sizeof *metrics);
    file->metric_count = count;
}

const struct column_metrics *data_file_metrics(const struct data_file *file, struct arena *arena)
{
    return arena_copy(arena, file->metrics, file->metric_count * sizeof *file->metrics);
}
