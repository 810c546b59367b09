#include "common/prom/series.h"

enum { QUOTED_BYTES = 60 };

enum tm_status series_add(struct series_draft *draft, struct label label, struct tm_error *err)
{
    if (draft->count == SERIES_MAX_LABELS)
        return tm_fail(err, TM_LIMIT, "a series is over the limit of %d labels", SERIES_MAX_LABELS);
    if (label.name.len == 0)
        return tm_fail(err, TM_INVALID, "a label has no name");
    if (label.name.len > SERIES_MAX_NAME_BYTES)
        return tm_fail(err, TM_LIMIT, "a label name is over the length limit of %d bytes", SERIES_MAX_NAME_BYTES);
    if (!tm_utf8_valid(label.name))
        return tm_fail(err, TM_INVALID, "a label name is not valid UTF-8");

    struct tm_slice shown = {label.name.ptr, TM_MIN(label.name.len, QUOTED_BYTES)};
    if (label.value.len > SERIES_MAX_VALUE_BYTES)
        return tm_fail(err, TM_LIMIT, "the value of label %.*s is over the length limit of %d bytes",
                       TM_SLICE_ARG(shown), SERIES_MAX_VALUE_BYTES);
    if (!tm_utf8_valid(label.value))
        return tm_fail(err, TM_INVALID, "the value of label %.*s is not valid UTF-8", TM_SLICE_ARG(shown));
    draft->labels[draft->count++] = label;
    return TM_OK;
}

enum tm_status series_pack(struct series_draft *draft, struct tm_buffer *packed, struct tm_error *err)
{
    bool named = false;
    size_t bytes = 0;
    for (size_t i = 0; i < draft->count; i++) {
        struct label label = draft->labels[i];
        named = named || (label.value.len && tm_slice_equal(label.name, TM_SLICE(LABEL_METRIC_NAME)));
        bytes += label.name.len + label.value.len;
    }
    if (!named)
        return tm_fail(err, TM_INVALID, "a series has no metric name");
    if (bytes > SERIES_MAX_BYTES)
        return tm_fail(err, TM_LIMIT, "the labels of a series are over the limit of %d bytes", SERIES_MAX_BYTES);
    TM_TRY(labels_pack(draft->labels, draft->count, packed, err));
    return packed->failed ? tm_fail_memory(err) : TM_OK;
}
