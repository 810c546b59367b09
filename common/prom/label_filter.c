#include "common/prom/label_filter.h"

bool label_names_include(const char *names, struct tm_slice name)
{
    for (struct tm_slice rest = tm_slice_of(names); rest.len;)
        if (tm_slice_equal(tm_slice_trim(tm_slice_take_until(&rest, ',')), name))
            return true;
    return false;
}

void labels_filter(struct tm_slice labels, enum labels_choice choice, const char *names, struct tm_buffer *packed)
{
    for (struct label label; labels_next(&labels, &label);)
        if (label_names_include(names, label.name) == (choice == LABELS_ONLY))
            labels_add(packed, label);
}

bool labels_include(struct tm_slice labels, struct tm_slice wanted)
{
    for (struct label label; labels_next(&wanted, &label);)
        if (!tm_slice_equal(labels_get(labels, label.name), label.value))
            return false;
    return true;
}
