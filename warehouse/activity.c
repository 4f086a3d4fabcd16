#include "warehouse/activity.h"

#include "base/clock.h"

static int64_t day_of(int64_t time)
{
    return floor_div(time, MICROS_PER_DAY);
}

struct figure rows_within_days(struct dated_rows part, int64_t first_day, size_t day_count)
{
    int64_t from = day_of(part.times.least), to = day_of(part.times.most);
    int64_t end = first_day + (int64_t)day_count;
    if (to < first_day || from >= end)
        return figure_exact(0);
    if (from < first_day || to >= end)
        part.rows.least = 0;
    return part.rows;
}

static void choose_days(struct table_activity *activity, const struct dated_parts *parts)
{
    int64_t today = day_of(clock_now()), oldest = today, newest = INT64_MIN;
    VEC_EACH (part, parts) {
        if (!part->rows.most || day_of(part->times.least) > today)
            continue;
        oldest = MIN(oldest, day_of(part->times.least));
        newest = MAX(newest, day_of(part->times.most));
    }
    int64_t wanted = (int64_t)activity->day_count;
    int64_t last = newest >= oldest && newest <= today - wanted ? newest : today;
    activity->first_day = MAX(last - wanted + 1, oldest);
    activity->day_count = (size_t)(last - activity->first_day + 1);
}

void activity_count_days(struct table_activity *activity, const struct dated_parts *parts)
{
    choose_days(activity, parts);
    activity->days = arena_new(&activity->arena, struct figure, activity->day_count);
    int64_t last = activity->first_day + (int64_t)activity->day_count - 1;
    VEC_EACH (part, parts)
        for (int64_t day = MAX(day_of(part->times.least), activity->first_day);
             day <= MIN(day_of(part->times.most), last); day++)
            figure_add(&activity->days[day - activity->first_day], rows_within_days(*part, day, 1));
}
