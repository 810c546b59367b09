/* Any bytes are safe as an Accept header. Whatever its labels are called, a series that was escaped has only plain
 * names, and as many labels as before. */
#include <stdlib.h>

#include "collector/api/prometheus/escaping.h"
#include "common/prom/promtext.h"

static void check_escaped(enum escaping_scheme scheme, struct tm_slice labels)
{
    struct escaping escaping = {.scheme = scheme};
    struct tm_slice escaped = labels;
    if (escaping_apply(&escaping, &escaped, NULL) != TM_OK)
        abort();
    for (struct label before, after; labels_next(&labels, &before);)
        if (!labels_next(&escaped, &after) || !tm_slice_equal(before.value, after.value) ||
            promtext_plain_name_length(after.name, false) != after.name.len)
            abort();
    escaping_free(&escaping);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice rest = {(const char *)data, size};
    enum escaping_scheme scheme = escaping_negotiate(tm_slice_take_until(&rest, '\n'));
    struct tm_buffer labels = {0};
    /* A metric's name that is not plain would need a store. */
    if (scheme != ESCAPING_NONE && promtext_labels(rest, &labels, NULL) == TM_OK &&
        tm_slice_is(labels_get(tm_buffer_slice(&labels), TM_SLICE(LABEL_METRIC_NAME)), "m"))
        check_escaped(scheme, tm_buffer_slice(&labels));
    tm_buffer_free(&labels);
    return 0;
}
