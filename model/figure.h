/* A number that metadata may tell only roughly. All zeros is exactly 0. */
#ifndef MODEL_FIGURE_H
#define MODEL_FIGURE_H
#include "base/saturate.h"

#define UNBOUNDED INT64_MAX
#define FIGURE_UNKNOWN ((struct figure){.most = UNBOUNDED})

struct figure {
    int64_t least, most;
    bool is_estimate; /* Even the bounds may be a little off. */
};

static inline struct figure figure_exact(int64_t value)
{
    return (struct figure){value, value, false};
}

static inline void figure_add(struct figure *sum, struct figure more)
{
    *sum =
        (struct figure){saturating_add(sum->least, more.least),
                        saturating_add(sum->most, more.most), sum->is_estimate || more.is_estimate};
}

/* Makes `*greatest` the greater of the two. */
static inline void figure_raise(struct figure *greatest, struct figure other)
{
    *greatest = (struct figure){MAX(greatest->least, other.least), MAX(greatest->most, other.most),
                                greatest->is_estimate || other.is_estimate};
}
#endif
