/* run_identity.h: the series by which a collector sees that two reporters share a host name. Each run has a series of
 * its own, so neither's samples can displace the other's, whatever their clocks say. */
#pragma once

#include "common/proc/root.h"
#include "reporter/samples.h"

/* Short hashes, since a machine's id is not meant to leave it. One that cannot be read is empty. */
struct run_identity {
    char machine[9]; /* clones of one image share it */
    char boot[9];
    char run[9];
};

/* `host_root` is the open folder of the host's /. A single sample is no run, and a job that takes one each minute
 * should not make a new series each time. */
struct run_identity run_identity_read(struct proc_root *root, int host_root, bool single_sample);
void run_identity_sample(const struct run_identity *identity, struct samples *samples);
