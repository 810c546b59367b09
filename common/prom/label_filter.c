#include "common/prom/label_filter.h"

/* Every series of a list passes through here, so the names are compared where they lie. */
bool label_names_include(const char *names, struct tm_slice name)
{
    for (const char *at = names; *at; at += *at == ',') {
        size_t same = 0;
        while (*at == ' ')
            at++;
        while (same < name.len && at[same] && at[same] != ',' && at[same] == name.ptr[same])
            same++;
        for (at += same; *at == ' ';)
            at++;
        if (same == name.len && (!*at || *at == ','))
            return true;
        while (*at && *at != ',')
            at++;
    }
    return false;
}

void labels_filter(struct tm_slice labels, enum labels_choice choice, const char *names, struct tm_buffer *packed)
{
    const char *start = labels.ptr;
    for (struct label label; labels_next(&labels, &label); start = labels.ptr)
        if (label_names_include(names, label.name) == (choice == LABELS_ONLY))
            tm_buffer_add(packed, start, (size_t)(labels.ptr - start));
}

bool labels_include(struct tm_slice labels, struct tm_slice wanted)
{
    for (struct label label; labels_next(&wanted, &label);)
        if (!tm_slice_equal(labels_get(labels, label.name), label.value))
            return false;
    return true;
}
