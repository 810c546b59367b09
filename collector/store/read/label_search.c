#include "collector/store/read/label_search.h"

#include <stdlib.h>

#include "collector/store/segment/index.h"
#include "collector/store/segment/segment_cursor.h"

/* To read so few costs less than to ask the index anything. */
enum { FEW_BLOCKS = 4 };

struct search {
    struct series_merge *merge;
    struct label_harvest harvest;
    struct tm_error *err;
};

static enum tm_status read_added(const struct search *search)
{
    enum tm_status status = TM_OK;
    for (struct tm_slice labels; !harvest_is_enough(search->harvest) &&
                                 (status = series_merge_next(search->merge, &labels, search->err)) == TM_OK;) {
        for (struct label label; labels_next(&labels, &label);) {
            bool wanted = !search->harvest.name.len || tm_slice_equal(label.name, search->harvest.name);
            if (wanted &&
                tm_map_add(search->harvest.found, search->harvest.name.len ? label.value : label.name) == TM_MAP_NONE)
                return tm_fail_memory(search->err);
        }
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

/* Where every series counts, the index answers for the blocks within the range, which are then no longer wanted. */
static enum tm_status search_index(const struct search *search, struct segment *segment, bool *wanted, bool *within)
{
    struct scan_context *reading = &search->merge->reading;
    if (reading->filter.selector.count || filter_has_purges(&reading->filter, segment->last_head))
        return TM_OK;
    memcpy(within, wanted, (size_t)segment->blocks);
    TM_TRY(index_narrow_by_time(segment, reading, range_covers, within, search->err));
    if (!memchr(within, true, (size_t)segment->blocks))
        return TM_OK;
    TM_TRY(index_labels(segment, reading, search->harvest.name, within, search->harvest.found, search->err));
    for (int64_t i = 0; i < segment->blocks; i++)
        wanted[i] &= !within[i];
    return TM_OK;
}

static enum tm_status read_blocks(const struct search *search, struct segment *segment, const bool *wanted)
{
    if (harvest_is_enough(search->harvest))
        return TM_OK;
    TM_TRY(series_merge_add_segment(search->merge, segment, wanted, search->err));
    return read_added(search);
}

static enum tm_status read_first_blocks(const struct search *search, struct segment *segment, bool *wanted, bool *first)
{
    size_t few = FEW_BLOCKS + index_cost_in_blocks(segment, search->harvest.name);
    for (size_t i = 0, taken = 0; i < (size_t)segment->blocks; i++) {
        first[i] = wanted[i] && taken++ < few;
        wanted[i] &= !first[i];
    }
    return read_blocks(search, segment, first);
}

/* Leaves wanted what is still to be read, also when the index proves damaged. */
static enum tm_status narrow(const struct search *search, struct segment *segment, bool *wanted, bool *scratch)
{
    struct scan_context *reading = &search->merge->reading;
    size_t count = (size_t)segment->blocks;
    TM_TRY(search_index(search, segment, wanted, scratch));
    if (!search->harvest.name.len)
        return TM_OK;
    TM_TRY(read_first_blocks(search, segment, wanted, scratch));
    if (harvest_is_enough(search->harvest) || !memchr(wanted, true, count))
        return TM_OK;
    memcpy(scratch, wanted, count);
    TM_TRY(
        index_narrow_to_new(segment, reading, search->harvest.name, search->harvest.found, true, scratch, search->err));
    TM_TRY(read_blocks(search, segment, scratch));
    for (size_t i = 0; i < count; i++)
        wanted[i] &= !scratch[i];
    return index_narrow_to_new(segment, reading, search->harvest.name, search->harvest.found, false, wanted,
                               search->err);
}

/* Whether the selector lists the values that the label may have, and all are found. */
static bool is_complete(const struct search *search)
{
    struct selector selector = search->merge->reading.filter.selector;
    for (size_t i = 0; i < selector.count; i++) {
        const struct matcher *matcher = &selector.matchers[i];
        size_t listed, found = 0;
        const struct tm_slice *values = matcher_values(matcher, &listed);
        if (!values || !tm_slice_equal(matcher->name, search->harvest.name))
            continue;
        while (found < listed && tm_map_find(search->harvest.found, values[found]) != TM_MAP_NONE)
            found++;
        if (found == listed)
            return true;
    }
    return false;
}

static enum tm_status search_segment(const struct search *search, struct segment *segment)
{
    bool *wanted = calloc(2, (size_t)segment->blocks + 1);
    if (!wanted)
        return tm_fail_memory(search->err);
    enum tm_status status = segment_choose_blocks(segment, &search->merge->reading, wanted, search->err);
    if (status == TM_OK && segment->page_count)
        status = narrow(search, segment, wanted, wanted + segment->blocks);
    if (status == TM_OK || status == TM_CORRUPT)
        status = read_blocks(search, segment, wanted);
    free(wanted);
    return status;
}

enum tm_status label_search(struct series_merge *merge, struct label_harvest harvest, struct tm_error *err)
{
    const struct search search = {merge, harvest, err};
    for (size_t i = 0; i < merge->view->head_count; i++)
        TM_TRY(head_list_labels(merge->view->heads[i], &merge->reading.filter, merge->reading.range, harvest, err));
    for (size_t i = merge->view->segment_count; i-- > 0 && !is_complete(&search) && !harvest_is_enough(harvest);)
        if (range_overlaps(merge->view->segments[i]->span, merge->reading.range))
            TM_TRY(search_segment(&search, merge->view->segments[i]));
    return TM_OK;
}
