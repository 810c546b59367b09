#include "collector/fleet/naming.h"

#include "model/labels.h"

const char *naming_on_host(struct reader *reader, struct tm_slice labels)
{
    const char *host = reader_label(reader, labels, LABEL_HOST);
    return *host ? reader_text(reader, " on %s", host) : "";
}

const char *naming_place(struct reader *reader, struct tm_slice labels)
{
    const char *workload = reader_label(reader, labels, LABEL_WORKLOAD),
               *container = reader_label(reader, labels, LABEL_CONTAINER);
    if (*workload) {
        const char *pods = reader_text(reader, "%s/%s", reader_label(reader, labels, LABEL_NAMESPACE), workload);
        return *container && strcmp(container, workload) != 0
                   ? reader_text(reader, "container %s of %s", container, pods)
                   : pods;
    }
    if (*container)
        return reader_text(reader, "container %s", container);
    const char *unit = reader_label(reader, labels, LABEL_UNIT);
    return *unit ? unit : reader_label(reader, labels, LABEL_CGROUP);
}

const char *naming_subject(struct reader *reader, struct tm_slice labels)
{
    const char *name = reader_label(reader, labels, LABEL_PROGRAM), *user = reader_label(reader, labels, LABEL_USER);
    const char *place = naming_place(reader, labels);
    if (!*name && !*user && !*place)
        place = reader_label(reader, labels, LABEL_MOUNT);
    if (!*name && !*user)
        return *place ? reader_text(reader, "%s%s", place, naming_on_host(reader, labels))
                      : reader_label(reader, labels, LABEL_HOST);
    if (!*name && !*place)
        return reader_text(reader, "User %s%s", user, naming_on_host(reader, labels));
    return reader_text(reader, "%s%s%s%s%s", *name ? name : "A program",
                       *user ? reader_text(reader, " (user %s)", user) : "", *place ? " in " : "", place,
                       naming_on_host(reader, labels));
}
