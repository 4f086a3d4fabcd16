/* The times of upkeep, which the table keeps among its marks. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_STAMP_H
#define WAREHOUSE_LAKE_MAINTENANCE_STAMP_H
#include "warehouse/lake/commit.h"

/* When the policy last did each. */
#define MARK_OPTIMIZED "upkeep.optimized"
#define MARK_VACUUMED "upkeep.vacuumed"
/* When files were last given an order or a size by hand, which the policy must not undo. */
#define MARK_ARRANGED "upkeep.arranged"

struct last_run {
    const char *mark;
    int64_t time;
    /* A claim holds only if the mark is still `previous`: of two instances, one does the work. */
    bool is_lease, is_overtaken;
    int64_t previous;
};

/* Takes the lock. 0 if the version last loaded has no such mark. */
int64_t last_run_read(struct lake *lake, const char *mark);
/* Commits the change, with the stamp unless that is NULL. A failure leaves nothing staged. */
MUST_CHECK enum status last_run_commit(struct lake *lake, struct lake_change change,
                                       struct last_run *last_run, struct error *err);
#endif
