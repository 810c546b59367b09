#include "reporter/sources/run_identity.h"

#include <stdio.h>

#include "common/base/files.h"
#include "common/base/map.h"
#include "model/labels.h"

static void write_hash(uint64_t hash, char text[static 9])
{
    snprintf(text, 9, "%08x", (uint32_t)hash);
}

static void hash_file(int dir, const char *path, struct tm_buffer *scratch, char text[static 9])
{
    if (file_read_small(dir, path, scratch) && scratch->len)
        write_hash(tm_hash(tm_buffer_slice(scratch), tm_hash(TM_SLICE("tidemark"), 0)), text);
}

struct run_identity run_identity_read(struct proc_root *root, int host_root, bool single_sample)
{
    struct run_identity identity = {0};
    hash_file(host_root, "etc/machine-id", &root->scratch, identity.machine);
    hash_file(root->dir, "sys/kernel/random/boot_id", &root->scratch, identity.boot);
    if (!single_sample)
        write_hash(tm_random_seed(), identity.run);
    return identity;
}

void run_identity_sample(const struct run_identity *identity, struct samples *samples)
{
    SAMPLES_LABEL(samples, label_of("machine", tm_slice_of(identity->machine)),
                  label_of(LABEL_BOOT, tm_slice_of(identity->boot)), label_of("run", tm_slice_of(identity->run)));
    samples_add(samples, METRIC_REPORTER_RUN_INFO, 1);
}
