#include "loader/cli/status/figures.h"

#include "base/calendar.h"
#include "base/json_members.h"

#include <inttypes.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* Whether the middle of the bounds is near enough to the truth: they lie within a tenth. A time
 * may also be off by a usual window of a stream, since a file has no time for each schema. */
static bool is_narrow(struct figure figure, enum quantity quantity)
{
    int64_t width = MAX(figure.most / 10, quantity == QUANTITY_SECONDS ? 10 * MINUTE : 0);
    return figure.most != UNBOUNDED && figure.most - figure.least <= width;
}

json_t *figure_to_json(struct figure figure, enum quantity quantity)
{
    const char *accuracy = "unknown";
    int64_t value = -1;
    if (is_narrow(figure, quantity)) {
        accuracy = figure.least == figure.most && !figure.is_estimate ? "exact" : "about";
        value = figure.least + (figure.most - figure.least) / 2;
    } else if (figure.least) {
        accuracy = "at least";
        value = figure.least;
    } else if (figure.most != UNBOUNDED) {
        accuracy = "at most";
        value = figure.most;
    }
    return xcheck(json_pack("{so? ss sI so?}", "value", value < 0 ? NULL : json_integer(value),
                            "accuracy", accuracy, "least", (json_int_t)figure.least, "most",
                            figure.most == UNBOUNDED ? NULL : json_integer(figure.most)));
}

static int64_t seconds_between(int64_t time, int64_t now)
{
    return MAX(saturating_sub(now, time), 0) / MICROS_PER_SECOND;
}

json_t *age_to_json(struct figure time, int64_t now)
{
    if (!time.most)
        return json_null();
    struct figure age = {seconds_between(time.most, now),
                         time.least > 0 ? seconds_between(time.least, now) : UNBOUNDED,
                         time.is_estimate};
    return figure_to_json(age, QUANTITY_SECONDS);
}

struct figure member_figure(const json_t *object, const char *key)
{
    const json_t *figure = json_object_get(object, key);
    return (struct figure){.least = member_number(figure, "least", 0),
                           .most = member_number(figure, "most", UNBOUNDED)};
}

static void add_count(struct buf *out, int64_t count)
{
    if (count >= 1000) {
        add_count(out, count / 1000);
        buf_printf(out, ",%03" PRId64, count % 1000);
    } else {
        buf_printf(out, "%" PRId64, count);
    }
}

/* Uses the largest unit that fits twice. Only an upper bound is rounded up. */
static void add_seconds(struct buf *out, int64_t seconds, bool rounds_up)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"days", DAY}, {"h", HOUR}, {"min", MINUTE}, {"s", 1}};
    size_t i = 0;
    while (i + 1 < ARRAY_LEN(units) && seconds < 2 * units[i].seconds)
        i++;
    add_count(out, seconds / units[i].seconds + (rounds_up && seconds % units[i].seconds));
    buf_printf(out, " %s", units[i].name);
}

static struct words in_words(const char *accuracy, int64_t number, enum quantity quantity)
{
    struct buf text = BUF_INIT;
    if (strcmp(accuracy, "exact") != 0)
        buf_printf(&text, "%s ", accuracy);
    if (quantity == QUANTITY_SECONDS)
        add_seconds(&text, number, !strcmp(accuracy, "at most"));
    else
        add_count(&text, number);
    struct words words;
    snprintf(words.text, sizeof words.text, "%s", buf_string(&text));
    buf_release(&text);
    return words;
}

struct words number_in_words(int64_t number, enum quantity quantity)
{
    return in_words("exact", number, quantity);
}

struct words member_in_words(const json_t *object, const char *key, enum quantity quantity)
{
    const json_t *figure = json_object_get(object, key);
    int64_t value = member_number(figure, "value", -1);
    return value < 0 ? (struct words){"unknown"}
                     : in_words(member_text(figure, "accuracy"), value, quantity);
}
