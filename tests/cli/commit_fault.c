/* Preloaded into the loader, to put a fault into the link(2) that commits a version.
 *
 * FAULT_AT is the end of the version's path. FAULT is "die-before", "die-after", "pause-before"
 * (once), "lose-answer", for an error although the link was made, or "repeat" (once), for a
 * request that NFS sends a second time.
 *
 * If the file that HOLD_FILE names is empty, a commit writes a byte to it, and then waits until
 * the file is gone. The loader's other threads go on meanwhile. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_due(const char *path, const char *fault)
{
    const char *at = getenv("FAULT_AT"), *chosen = getenv("FAULT");
    return at && chosen && strstr(path, at) && !strcmp(chosen, fault);
}

static void hold(const char *path)
{
    const char *file = getenv("HOLD_FILE");
    struct stat info;
    if (!file || !strstr(path, ".json") || stat(file, &info) || info.st_size || truncate(file, 1))
        return;
    while (!access(file, F_OK))
        usleep(2000);
}

int link(const char *from, const char *to)
{
    hold(to);
    if (is_due(to, "die-before"))
        raise(SIGKILL);
    static int pauses;
    if (is_due(to, "pause-before") && !pauses++)
        raise(SIGSTOP);
    int result = linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
    static int repeats;
    if (is_due(to, "repeat") && !repeats++)
        result = linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
    if (is_due(to, "die-after"))
        raise(SIGKILL);
    if (result == 0 && is_due(to, "lose-answer")) {
        errno = EIO;
        return -1;
    }
    return result;
}
