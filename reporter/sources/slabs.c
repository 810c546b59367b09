#include "reporter/sources/slabs.h"

#include <stdio.h>

#include "common/base/files.h"
#include "common/proc/fields.h"
#include "model/labels.h"

struct slab_ranking {
    struct largest_slabs *slabs;
    uint64_t page_bytes;
};

/* name active objects size per_slab PAGES_PER_SLAB : tunables 0 0 0 : slabdata active SLABS shared */
static bool rank_cache(void *context, struct tm_slice line)
{
    enum { NAME, PAGES_PER_SLAB = 5, SLABS = 14, COUNT };
    const struct slab_ranking *ranking = context;
    struct tm_slice words[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        words[i] = tm_slice_take_word(&line);
    uint64_t pages = proc_multiply(proc_parse_number(words[PAGES_PER_SLAB]), proc_parse_number(words[SLABS]));
    struct slab_cache cache = {.bytes = proc_or_zero(proc_multiply(pages, ranking->page_bytes))};

    struct largest_slabs *slabs = ranking->slabs;
    if (!cache.bytes || (slabs->count == SLABS_REPORTED && cache.bytes <= slabs->items[SLABS_REPORTED - 1].bytes))
        return true;
    snprintf(cache.name, sizeof cache.name, "%.*s", TM_SLICE_ARG(words[NAME]));
    size_t at = slabs->count < SLABS_REPORTED ? slabs->count++ : SLABS_REPORTED - 1;
    for (; at > 0 && slabs->items[at - 1].bytes < cache.bytes; at--)
        slabs->items[at] = slabs->items[at - 1];
    slabs->items[at] = cache;
    return true;
}

void slabs_read(const struct proc_root *root, struct largest_slabs *out)
{
    out->count = 0;
    file_read_lines(root->dir, "slabinfo", rank_cache, &(struct slab_ranking){out, root->page_bytes});
}

void slabs_sample(const struct largest_slabs *slabs, struct samples *samples)
{
    for (size_t i = 0; i < slabs->count; i++) {
        SAMPLES_LABEL(samples, label_of(LABEL_CACHE, tm_slice_of(slabs->items[i].name)));
        samples_add_known(samples, METRIC_HOST_SLAB_CACHE, slabs->items[i].bytes);
    }
}
