/* Threads that work through chunks, and read them from producers. Each takes the earliest input
 * that no other is reading. The thread that owns the pool is worker 0: it joins in whenever the
 * others have enough waiting. That holds the source back, bounds the memory, and means that a pool
 * of N has N threads. */
#ifndef LOADER_PIPELINE_POOL_H
#define LOADER_PIPELINE_POOL_H
#include "base/error.h"
#include "loader/sources/producer.h"

/* `first` numbers the chunk's first event. The numbers rise in the input's order. */
typedef enum status chunk_processor(void *context, size_t worker, const struct chunk *chunk,
                                    uint64_t first, struct error *err);

struct pool;

/* `processor` may be NULL if no chunk will have events. */
struct pool *pool_new(size_t workers, chunk_processor *processor, void *context);
void pool_free(struct pool *pool); /* Accepts NULL. */

/* The next three give the failure that is earliest in the input, whichever happened first. The
 * input after a failure is dropped. */

/* Takes the chunk's contents, and leaves it empty. */
MUST_CHECK enum status pool_submit(struct pool *pool, struct chunk *chunk, struct error *err);
/* Takes the producer, even if it fails. */
MUST_CHECK enum status pool_submit_producer(struct pool *pool, struct producer *producer,
                                            struct error *err);
/* Returns once every chunk is done. */
MUST_CHECK enum status pool_drain(struct pool *pool, struct error *err);
/* Drops the waiting input, lets the workers come to rest, and forgets any failure. */
void pool_reset(struct pool *pool);
#endif
