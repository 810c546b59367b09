#include "common/prom/labels.h"

#include <stdlib.h>

int labels_compare_names(struct tm_slice a, struct tm_slice b)
{
    int order = tm_slice_equal(b, TM_SLICE(LABEL_METRIC_NAME)) - tm_slice_equal(a, TM_SLICE(LABEL_METRIC_NAME));
    return order ? order : tm_slice_compare(a, b);
}

static int by_name(const void *a, const void *b)
{
    return labels_compare_names(((const struct label *)a)->name, ((const struct label *)b)->name);
}

static bool in_strict_order(const struct label *labels, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (by_name(&labels[i - 1], &labels[i]) >= 0)
            return false;
    return true;
}

enum tm_status labels_pack(struct label *labels, size_t count, struct tm_buffer *packed, struct tm_error *err)
{
    if (!in_strict_order(labels, count)) {
        qsort(labels, count, sizeof *labels, by_name);
        for (size_t i = 1; i < count; i++)
            if (tm_slice_equal(labels[i - 1].name, labels[i].name))
                return tm_fail(err, TM_INVALID, "label \"%.*s\" is given twice", TM_SLICE_ARG(labels[i].name));
    }
    for (size_t i = 0; i < count; i++)
        if (labels[i].value.len)
            labels_add(packed, labels[i]);
    return packed->failed ? tm_fail_memory(err) : TM_OK;
}

void labels_set(struct tm_slice labels, struct label label, struct tm_buffer *packed)
{
    bool pending = label.value.len > 0;
    for (struct label old; labels_next(&labels, &old);) {
        int order = labels_compare_names(old.name, label.name);
        if (order >= 0 && pending) {
            labels_add(packed, label);
            pending = false;
        }
        if (order != 0)
            labels_add(packed, old);
    }
    if (pending)
        labels_add(packed, label);
}

struct tm_slice labels_get(struct tm_slice labels, struct tm_slice name)
{
    for (struct label label; labels_next(&labels, &label);)
        if (tm_slice_equal(label.name, name))
            return label.value;
    return TM_SLICE("");
}

struct tm_slice labels_without_name(struct tm_slice labels)
{
    struct tm_slice rest = labels;
    struct label first;
    return labels_next(&rest, &first) && tm_slice_equal(first.name, TM_SLICE(LABEL_METRIC_NAME)) ? rest : labels;
}

int labels_compare(struct tm_slice a, struct tm_slice b)
{
    for (;;) {
        struct label left;
        struct label right;
        bool more_left = labels_next(&a, &left);
        bool more_right = labels_next(&b, &right);
        if (!more_left || !more_right)
            return more_left - more_right;
        int order = labels_compare_names(left.name, right.name);
        if (order == 0)
            order = tm_slice_compare(left.value, right.value);
        if (order != 0)
            return order;
    }
}

bool labels_valid(struct tm_slice labels)
{
    struct tm_slice previous = {0};
    while (labels.len) {
        struct label label;
        if (!labels_next(&labels, &label) || !label.value.len)
            return false;
        if (previous.ptr && labels_compare_names(previous, label.name) >= 0)
            return false;
        previous = label.name;
    }
    return true;
}
