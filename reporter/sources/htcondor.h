/* htcondor.h: an HTCondor pool's updates, query workers and slots, through condor_status. */
#pragma once

#include "reporter/probes/probe.h"

extern const struct probe_kind htcondor_probe;

/* TM_INVALID for what condor_status would take for an option. */
enum tm_status htcondor_check_pool(const char *pool, struct tm_error *err);

/* Adds the series of one collector's ad. They come from the true counters: the Recent ones fall as their window moves.
 */
void htcondor_add_collector_ad(struct samples *samples, struct tm_slice pool, struct tm_slice ad);
