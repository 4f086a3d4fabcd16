#include "loader/pipeline/progress.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"

#include <inttypes.h>
#include <unistd.h>

#define FIRST_DELAY (MICROS_PER_SECOND / 2)
#define REDRAW_DELAY (MICROS_PER_SECOND / 10)

enum { BAR_WIDTH = 24 };

struct progress progress_start(void)
{
    int64_t now = clock_monotonic();
    return (struct progress){now, isatty(STDERR_FILENO) ? now + FIRST_DELAY : INT64_MAX};
}

void progress_show(struct progress *progress, uint64_t events, uint64_t bytes, uint64_t total_bytes)
{
    int64_t now = clock_monotonic();
    if (now < progress->next_at)
        return;
    progress->next_at = now + REDRAW_DELAY;
    double seconds = (double)(now - progress->started_at) / MICROS_PER_SECOND;
    double share = total_bytes ? MIN((double)bytes / (double)total_bytes, 1) : 0;

    struct buf line = BUF_INIT;
    if (share > 0) {
        buf_add_char(&line, '[');
        for (int i = 0; i < BAR_WIDTH; i++)
            buf_add_char(&line, i < (int)(share * BAR_WIDTH) ? '#' : '.');
        buf_printf(&line, "] %3d%%  ", (int)(share * 100));
    }
    char rate[16];
    buf_printf(&line, "%" PRIu64 " events  %s/s", events,
               format_bytes((uint64_t)((double)bytes / seconds), rate));
    if (share > 0) {
        int left = (int)MIN(seconds / share - seconds + 1, INT32_MAX);
        buf_printf(&line, "  %d:%02d left", left / 60, left % 60);
    }
    log_status_line(buf_string(&line));
    buf_release(&line);
}

void progress_show_files(struct progress *progress, const struct files *files)
{
    struct files_progress read = files_progress(files);
    progress_show(progress, read.events, read.bytes, read.total_bytes);
}

void progress_end(void)
{
    log_status_line("");
}
