/* labels.h: a series' labels as one packed string, so that a slice can hold, hash and compare them.
 *
 *     | length | name | length | value | length | name | ...        lengths are varints
 *
 * __name__ comes first and the others follow by name. No name is there twice, and no value is empty.
 * Equal label sets are therefore equal bytes, and the empty slice is the empty set. */
#pragma once

#include "common/base/error.h"
#include "common/base/varint.h"

#define LABEL_METRIC_NAME "__name__"

struct label {
    struct tm_slice name;
    struct tm_slice value;
};

/* Takes the next label from packed labels. False at their end. */
static inline bool labels_next(struct tm_slice *rest, struct label *out)
{
    *out = (struct label){0};
    return tm_slice_take_sized(rest, &out->name) && tm_slice_take_sized(rest, &out->value);
}

/* Appends one label. The caller keeps the order, as it does when it filters packed labels. */
static inline void labels_add(struct tm_buffer *packed, struct label label)
{
    tm_buffer_add_sized(packed, label.name);
    tm_buffer_add_sized(packed, label.value);
}

/* Sorts `labels` in place and appends their packed form. TM_INVALID names a label that is there twice. */
enum tm_status labels_pack(struct label *labels, size_t count, struct tm_buffer *packed, struct tm_error *err);
/* Appends a copy with one label set or replaced; an empty value removes it. `labels` must not lie in `packed`. */
void labels_set(struct tm_slice labels, struct label label, struct tm_buffer *packed);

/* Empty when the label is absent. */
struct tm_slice labels_get(struct tm_slice labels, struct tm_slice name);
struct tm_slice labels_without_name(struct tm_slice labels);

/* The order of names within packed labels. */
int labels_compare_names(struct tm_slice a, struct tm_slice b);
/* The order for people and for Prometheus's API: label by label, by name and then by value. */
int labels_compare(struct tm_slice a, struct tm_slice b);
/* For packed labels read from outside: whether they keep the rules above. */
bool labels_valid(struct tm_slice labels);
