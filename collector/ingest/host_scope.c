#include "collector/ingest/host_scope.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/prom/labels.h"
#include "model/dialect.h"

bool host_scope_allows(struct tm_slice scope, struct tm_slice host)
{
    if (!scope.len)
        return true;
    char *name = host.len && !memchr(host.ptr, '\0', host.len) ? tm_slice_copy(host) : NULL;
    bool allowed = false;
    while (name && scope.len && !allowed) {
        char *pattern = tm_slice_copy(tm_slice_trim(tm_slice_take_until(&scope, ',')));
        allowed = pattern && fnmatch(pattern, name, 0) == 0;
        free(pattern);
    }
    free(name);
    return allowed;
}

static bool is_of_another_exporter(struct tm_slice metric)
{
    for (const struct dialect *const *dialect = dialects; *dialect; dialect++)
        for (const struct dialect_series *row = (*dialect)->series; *dialect != &dialect_tidemark && row->metric; row++)
            if (tm_slice_is(metric, row->metric))
                return true;
    return false;
}

enum tm_status host_scope_check(struct tm_slice scope, struct tm_slice labels, struct tm_error *err)
{
    struct tm_slice host = labels_get(labels, TM_SLICE(LABEL_HOST));
    struct tm_slice exporters_host = dialect_host(labels);
    if (!host.len && !exporters_host.len)
        return tm_fail(err, TM_DENIED, "this token is tied to certain hosts, so each series needs a host label");

    /* Elsewhere `node` may be a NUMA node or an Erlang one. */
    bool counts =
        exporters_host.len && (!host.len || is_of_another_exporter(labels_get(labels, TM_SLICE(LABEL_METRIC_NAME))));
    if (counts && (!host.len || host_scope_allows(scope, host)))
        host = exporters_host;
    if (host_scope_allows(scope, host))
        return TM_OK;
    return tm_fail(err, TM_DENIED, "this token may not write as the host \"%.*s\"", TM_SLICE_ARG(host));
}
