#include "base/stop.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define SILENCE_OF_EARLIER_REQUEST (1500 * MICROS_PER_MILLI)
#define SILENCE_OF_LATER_REQUEST (10 * MICROS_PER_SECOND)

enum { EXIT_BY_SIGNAL = 128 };

static atomic_bool is_graceful;
static _Atomic int64_t stop_asked_at; /* 0 until a stop is requested. */

static void on_signal(int number)
{
    if (is_graceful && !stop_asked_at) {
        stop_asked_at = clock_monotonic();
        return;
    }
    signal(number, SIG_DFL);
    raise(number);
    _exit(EXIT_BY_SIGNAL + number); /* Only a container's first process gets here. */
}

static void on_hangup(int number)
{
    (void)number;
    if (!stop_asked_at)
        stop_asked_at = clock_monotonic();
}

static void install_handler(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

void stop_init(void)
{
    if (getpid() == 1)
        install_handler();
}

void catch_stop_signals(void)
{
    is_graceful = true;
    install_handler();
    signal(SIGPIPE, SIG_IGN);
    struct sigaction before, action = {.sa_handler = on_hangup, .sa_flags = SA_RESTART};
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

static sigset_t only_hangup(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    return set;
}

/* A blocked signal stays pending, and interrupts no system call. */
void outlive_hangups(void)
{
    sigset_t set = only_hangup();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

bool take_hangup(void)
{
    sigset_t set = only_hangup();
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGHUP;
}

bool is_stopping(void)
{
    return stop_asked_at != 0;
}

bool sleep_until(int64_t micros, bool (*should_wake)(void *context), void *context)
{
    for (; !is_stopping() && !(should_wake && should_wake(context)); micros -= STOP_POLL_MICROS) {
        if (micros <= 0)
            return true;
        clock_sleep(MIN(micros, STOP_POLL_MICROS));
    }
    return false;
}

bool sleep_unless_stopped(int64_t micros)
{
    return sleep_until(micros, NULL, NULL);
}

bool stop_abandons_request(int64_t began_at, int64_t last_heard_at)
{
    int64_t asked_at = stop_asked_at;
    int64_t patience = began_at < asked_at ? SILENCE_OF_EARLIER_REQUEST : SILENCE_OF_LATER_REQUEST;
    return asked_at && clock_monotonic() - last_heard_at > patience;
}
