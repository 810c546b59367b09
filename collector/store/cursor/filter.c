#include "collector/store/cursor/filter.h"

#include <stdlib.h>

#include "collector/store/format/pair.h"

enum tm_status filter_init(struct filter *filter, struct selector selector, struct tm_error *err)
{
    *filter = (struct filter){.selector = selector, .required = calloc(selector.count + 1, sizeof(bool))};
    if (!filter->required)
        return tm_fail_memory(err);
    for (size_t i = 0; i < selector.count; i++) {
        bool optional = false;
        TM_TRY(matcher_test(&selector.matchers[i], TM_SLICE(""), &optional, err));
        filter->required[i] = !optional;
        filter->required_count += !optional;
    }
    return TM_OK;
}

enum tm_status filter_judge(const struct filter *filter, struct tm_slice pair, filter_verdict *out,
                            struct tm_error *err)
{
    *out = FILTER_REJECTED;
    struct label label = pair_split(pair);
    filter_verdict verdict = FILTER_SCORE_ZERO;
    for (size_t i = 0; i < filter->selector.count; i++) {
        const struct matcher *matcher = &filter->selector.matchers[i];
        if (!tm_slice_equal(matcher->name, label.name))
            continue;
        bool matches = false;
        TM_TRY(matcher_test(matcher, label.value, &matches, err));
        if (!matches)
            return TM_OK;
        verdict += filter->required[i];
    }
    *out = verdict;
    return TM_OK;
}

bool filter_is_purged(const struct filter *filter, int64_t head, struct tm_slice labels)
{
    if (!filter_has_purges(filter, head))
        return false;
    struct host_names names = dialect_host_names(labels);
    for (size_t i = 0; i < filter->purge_count; i++)
        if (head <= filter->purges[i].last_head && purge_takes(&filter->purges[i], names))
            return true;
    return false;
}

bool filter_has_purges(const struct filter *filter, int64_t head)
{
    for (size_t i = 0; i < filter->purge_count; i++)
        if (head <= filter->purges[i].last_head)
            return true;
    return false;
}
