/* Finding a schema's versions in registries that cannot list them, by asking for likely ones. */
#ifndef IGLU_PROBE_H
#define IGLU_PROBE_H
#include "base/error.h"
#include "iglu/versions.h"

struct prober {
    enum status (*exists)(void *context, struct version version, bool *exists, struct error *err);
    void *context;
};

/* Adds to `found`, which holds the versions that are already known. It tries the versions that lead
 * up to `goal`, even past gaps. It also tries the next addition, revision and model after `goal`
 * and after each version found. */
MUST_CHECK enum status probe_versions(struct prober prober, struct version goal,
                                      struct versions *found, struct error *err);
#endif
