/* Metrics in Prometheus' text format. */
#ifndef LOADER_MONITOR_PROMETHEUS_H
#define LOADER_MONITOR_PROMETHEUS_H
#include "loader/monitor/metrics.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Prometheus refuses a whole page for one repeated label. Fails with STATUS_USAGE. */
MUST_CHECK enum status prometheus_check_tags(struct pairs tags, struct error *err);
void prometheus_write(struct buf *out, const struct readings *readings, struct pairs tags);
#endif
