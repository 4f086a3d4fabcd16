#include "iglu/probe.h"

#include "iglu/registry.h"

/* Limits the requests for the versions before a goal such as 1-0-20260101. */
enum { MAX_STEPS_TO_GOAL = 100 };

static void add_successors(struct versions *candidates, struct version of)
{
    versions_add(candidates, (struct version){of.model, of.revision, of.addition + 1});
    versions_add(candidates, (struct version){of.model, of.revision + 1, 0});
    versions_add(candidates, (struct version){of.model + 1, 0, 0});
}

static void add_way_to(struct versions *candidates, struct version goal)
{
    for (int32_t revision = 0; revision < MIN(goal.revision, MAX_STEPS_TO_GOAL); revision++)
        versions_add(candidates, (struct version){goal.model, revision, 0});
    for (int32_t addition = 0; addition < MIN(goal.addition, MAX_STEPS_TO_GOAL); addition++)
        versions_add(candidates, (struct version){goal.model, goal.revision, addition});
    versions_add(candidates, goal);
}

enum status probe_versions(struct prober prober, struct version goal, struct versions *found,
                           struct error *err)
{
    struct versions candidates = {0};
    add_way_to(&candidates, goal);
    add_successors(&candidates, goal);
    VEC_EACH (known, found)
        add_successors(&candidates, *known);

    /* Successors sort later, so the set grows only ahead of the loop. */
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < candidates.count; i++) {
        struct version candidate = candidates.items[i];
        bool exists = false;
        if (!versions_have(found, candidate))
            status = prober.exists(prober.context, candidate, &exists, err);
        if (exists) {
            versions_add(found, candidate);
            add_successors(&candidates, candidate);
        }
        if (found->count > REGISTRY_MAX_VERSIONS)
            break;
    }
    vec_release(&candidates);
    return status;
}
