/* Figures in a status: as JSON, and from there in words. */
#ifndef LOADER_CLI_STATUS_FIGURES_H
#define LOADER_CLI_STATUS_FIGURES_H
#include "model/figure.h"

#include <jansson.h>

enum quantity { QUANTITY_COUNT, QUANTITY_SECONDS };

/* A new object with "value", "accuracy", "least" and "most". */
json_t *figure_to_json(struct figure figure, enum quantity quantity);
/* The seconds from `time` to `now`, as such an object; null if `time` is never. */
json_t *age_to_json(struct figure time, int64_t now);
/* The bounds of such a member. One that is null or absent is unknown. */
struct figure member_figure(const json_t *object, const char *key);

struct words {
    char text[64];
};

/* As "1,200" or "3 h". */
struct words number_in_words(int64_t number, enum quantity quantity);
/* As "1,200", "about 1,200", "at least 1,200" or "unknown". */
struct words member_in_words(const json_t *object, const char *key, enum quantity quantity);
#endif
