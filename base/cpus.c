#include "base/cpus.h"

#include "base/file.h"
#include "base/number.h"

#include <sched.h>

enum { MAX_BYTES = 64 * 1024 };

static void add_contents(struct buf *out, struct view folder, const char *name)
{
    struct error ignored;
    struct buf path = BUF_INIT, text = BUF_INIT;
    buf_printf(&path, "%.*s/%s", VIEW_ARG(folder), name);
    if (file_read(buf_string(&path), MAX_BYTES, &text, NULL, &ignored) == STATUS_OK)
        buf_printf(out, "%.*s ", VIEW_ARG(view_trim(buf_view(&text))));
    buf_release(&path);
    buf_release(&text);
}

/* Returns `cpus`, or fewer if the cgroup in `folder` has a CPU quota. */
static int64_t within_quota(int64_t cpus, struct view folder)
{
    struct buf text = BUF_INIT;
    /* cgroup v2 has the quota and the period in one file. v1 has them in two. */
    add_contents(&text, folder, "cpu.max");
    add_contents(&text, folder, "cpu/cpu.cfs_quota_us");
    add_contents(&text, folder, "cpu/cpu.cfs_period_us");
    struct view rest = buf_view(&text), first, second;
    int64_t quota, period;
    if (view_split(&rest, ' ', &first) && view_split(&rest, ' ', &second) &&
        parse_int64(first, &quota) && parse_int64(second, &period) && quota > 0 && period > 0)
        cpus = MIN(cpus, (quota + period - 1) / period);
    buf_release(&text);
    return cpus;
}

int usable_cpus(void)
{
    cpu_set_t allowed;
    int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;

    struct buf groups = BUF_INIT, folder = BUF_INIT;
    add_contents(&groups, VIEW("/proc/self"), "cgroup");
    buf_add_string(&folder, "/sys/fs/cgroup");
    size_t root_len = folder.len;
    for (struct view rest = buf_view(&groups), line; view_split(&rest, '\n', &line);)
        if (view_skip(&line, VIEW("0::")))
            buf_add_view(&folder, view_trim(line));

    /* The quota of any ancestor cgroup applies too. */
    for (size_t len = folder.len; len >= root_len; len--)
        if (len == folder.len || folder.data[len] == '/')
            cpus = within_quota(cpus, view_head(buf_view(&folder), len));
    buf_release(&groups);
    buf_release(&folder);
    return (int)cpus;
}
