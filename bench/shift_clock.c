/* Preloaded, this moves a program's wall clock by SHIFT_SECONDS. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc has reserved ones. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *shift = getenv("SHIFT_SECONDS");
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && clock == CLOCK_REALTIME && shift)
        now->tv_sec += strtol(shift, NULL, 10);
    return result;
}
