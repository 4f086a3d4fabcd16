#include "base/retry.h"

#include "base/log.h"
#include "base/stop.h"
#include "base/uuid.h"

#define LONGEST_DELAY MICROS_PER_MINUTE

int64_t retry_delay(int64_t first_micros, int failures)
{
    int64_t delay = first_micros;
    for (int i = 1; i < failures && delay < LONGEST_DELAY; i++)
        delay = MIN(delay * 2, LONGEST_DELAY);
    return delay - (int64_t)(random_bits() % (uint64_t)(delay / 4 + 1));
}

bool retry_again(struct retry *retry, enum status status, const struct error *err)
{
    if (status != STATUS_RETRY || ++retry->failures >= retry->policy.attempts || is_stopping())
        return false;
    int64_t delay = retry_delay(retry->policy.delay_micros, retry->failures);
    log_warning("%s; trying again in %.1f s", err->text, (double)delay / MICROS_PER_SECOND);
    if (retry->policy.wait)
        return retry->policy.wait(retry->policy.context, err, delay);
    return sleep_unless_stopped(delay);
}
