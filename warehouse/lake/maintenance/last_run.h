/* When each kind of maintenance last ran. The table stores these times among its marks. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_LAST_RUN_H
#define WAREHOUSE_LAKE_MAINTENANCE_LAST_RUN_H
#include "warehouse/lake/transaction.h"

/* When automatic maintenance last optimized the table, and last vacuumed it. */
#define MARK_OPTIMIZED "upkeep.optimized"
#define MARK_VACUUMED "upkeep.vacuumed"
/* When a user last gave files an order or a size, which automatic maintenance must not undo. */
#define MARK_ARRANGED "upkeep.arranged"

struct last_run {
    const char *mark;
    int64_t time;
    /* A lease is committed only if the mark is still `previous`, so that only one of two instances
     * does the work. The other gets STATUS_CONFLICT, and `is_overtaken`. */
    bool is_lease, is_overtaken;
    int64_t previous;
};

/* Takes the lock. 0 if the version last loaded has no such mark. */
int64_t last_run_read(struct lake *lake, const char *mark);
/* Makes the change store `last_run` too. Borrows it. */
void last_run_attach(struct last_run *last_run, struct lake_change *change);
#endif
