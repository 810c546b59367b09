#include "model/dialect.h"

#include <ctype.h>

#include "common/prom/labels.h"

extern const struct dialect dialect_node_exporter, dialect_process_exporter, dialect_kubelet, dialect_cadvisor,
    dialect_kube_state, dialect_micrometer, dialect_client_library;

const struct dialect *const dialects[] = {
    &dialect_tidemark,   &dialect_node_exporter,  &dialect_process_exporter,
    &dialect_kubelet,    &dialect_cadvisor,       &dialect_kube_state,
    &dialect_micrometer, &dialect_client_library, NULL,
};

/* A CronJob names each Job by the minutes since 1970. */
enum { LEAST_DIGITS_OF_A_SCHEDULE = 8 };

const char *dialect_metric(const struct dialect_series *series)
{
    return series->metric ? series->metric : metric_rows[series->own].name;
}

bool dialect_gives(const struct dialect *dialect, const struct dialect_series *series, enum subject subject,
                   enum quantity quantity)
{
    return series->quantity == quantity &&
           (series->subject == subject || (subject == SUBJECT_PROGRAM && dialect->adds_up_to_programs));
}

bool dialect_knows(const struct dialect *dialect, enum subject subject, enum quantity quantity)
{
    for (const struct dialect_series *row = dialect->series; row->quantity; row++)
        if (dialect_gives(dialect, row, subject, quantity))
            return true;
    return false;
}

const char *dialect_their_label(const struct dialect *dialect, struct tm_slice name)
{
    for (const struct dialect_label *label = dialect->labels; label->name; label++)
        if (tm_slice_is(name, label->name))
            return label->theirs;
    return NULL;
}

/* The text before a last separator that only digits follow, if there are at least that many. */
static struct tm_slice without_number(struct tm_slice text, char separator, size_t least_digits)
{
    size_t end = text.len;
    while (end > 0 && isdigit((unsigned char)text.ptr[end - 1]))
        end--;
    bool has_number = end > 1 && text.len - end >= least_digits && text.ptr[end - 1] == separator;
    return has_number ? (struct tm_slice){text.ptr, end - 1} : text;
}

struct tm_slice dialect_without_port(struct tm_slice instance)
{
    struct tm_slice host = without_number(instance, ':', 1);
    /* An IPv6 address has a port only if it stands in brackets. */
    bool is_bare_address = host.len && host.ptr[0] != '[' && memchr(host.ptr, ':', host.len);
    return is_bare_address ? instance : host;
}

static struct host_names all_names(struct tm_slice labels)
{
    return (struct host_names){.host = labels_get(labels, TM_SLICE(LABEL_HOST)),
                               .node = labels_get(labels, TM_SLICE(DIALECT_NODE)),
                               .address = dialect_without_port(labels_get(labels, TM_SLICE(DIALECT_INSTANCE)))};
}

struct tm_slice dialect_host(struct tm_slice labels)
{
    struct host_names names = all_names(labels);
    return names.node.len ? names.node : names.address.len ? names.address : names.host;
}

static bool is_of_another_exporter(struct tm_slice metric)
{
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++)
        for (const struct dialect_series *row = (*dialect)->series; *dialect != &dialect_tidemark && row->metric; row++)
            if (tm_slice_is(metric, row->metric))
                return true;
    return false;
}

struct host_names dialect_host_names(struct tm_slice labels)
{
    struct host_names names = all_names(labels);
    struct tm_slice metric = labels_get(labels, TM_SLICE(LABEL_METRIC_NAME));
    if ((!names.node.len && !names.address.len) || (names.host.len && tm_slice_starts_with(metric, "tidemark_")))
        return (struct host_names){.host = names.host, .goes_by_host = true};
    if (!is_of_another_exporter(metric))
        names.goes_by_host = names.host.len > 0; /* its node may be a NUMA node, and its instance "localhost" */
    else if (names.node.len)
        names.address.len = 0;
    return names;
}

bool host_names_include(struct host_names names, struct tm_slice host)
{
    return tm_slice_equal(names.host, host) ||
           (!names.goes_by_host && (tm_slice_equal(names.node, host) || tm_slice_equal(names.address, host)));
}

struct tm_slice dialect_workload_of_owner(struct tm_slice kind, struct tm_slice name)
{
    if (tm_slice_is(kind, "Job"))
        return without_number(name, '-', LEAST_DIGITS_OF_A_SCHEDULE);
    /* A static pod belongs to its node, and older versions write <none> for no owner. */
    if (tm_slice_is(kind, "Node") || tm_slice_is(kind, "<none>"))
        return TM_SLICE("");
    const char *dash = tm_slice_is(kind, "ReplicaSet") && name.len ? memrchr(name.ptr, '-', name.len) : NULL;
    return dash ? (struct tm_slice){name.ptr, (size_t)(dash - name.ptr)} : name;
}
