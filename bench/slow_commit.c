/* Preloaded into the loader, to make each commit of a local table take COMMIT_MILLIS longer. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int link(const char *from, const char *to)
{
    const char *millis = getenv("COMMIT_MILLIS");
    if (millis && strstr(to, ".json"))
        usleep((useconds_t)strtol(millis, NULL, 10) * 1000);
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
