/* Writes a JSON Schema from samples: a family's first version, or the one after its latest. One
 * thread uses it at a time. */
#ifndef SCHEMAS_INFER_INFERENCE_H
#define SCHEMAS_INFER_INFERENCE_H
#include "base/vec.h"
#include "iglu/resolver.h"

struct inference;

/* Its pointers are valid until the inference is freed. */
struct inferred {
    struct schema_key key; /* Of the new version; or of the latest, if no new one is needed. */
    struct view text;      /* VIEW_NONE if no new version is needed. */
    const struct strings *changes; /* From the latest version, as "'coupon' is new". */
    const char *reason;            /* Why the new version is more than an addition; or NULL. */
};

/* `key` is the family's latest version, which `resolver` has. If `resolver` is NULL, `key` is that
 * of the first version. Borrows `resolver`. With `assumes_utc`, a time needs no zone. `*out` is to
 * be freed even after a failure. */
MUST_CHECK enum status inference_open(struct resolver *resolver, const struct schema_key *key,
                                      bool assumes_utc, struct inference **out, struct error *err);
/* STATUS_BAD_EVENT if the event is no sample of this family; the inference is then unchanged.
 * `place` says where the event is, for messages. */
MUST_CHECK enum status inference_add(struct inference *inference, struct view event,
                                     const char *place, struct error *err);
/* Call it once, after at least one sample. The schema accepts every sample, or else this fails.
 * Logs what the user should check in the schema. */
MUST_CHECK enum status inference_finish(struct inference *inference, struct inferred *out,
                                        struct error *err);
void inference_free(struct inference *inference); /* Accepts NULL. */
#endif
