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

enum tm_status host_scope_check(struct tm_slice scope, struct tm_slice labels, struct tm_error *err)
{
    struct host_names names = dialect_host_names(labels);
    struct tm_slice host = names.host;
    if (!names.goes_by_host && (!host.len || host_scope_allows(scope, host)))
        host = names.node.len && !host_scope_allows(scope, names.address) ? names.node : names.address;
    if (!host.len)
        return tm_fail(err, TM_DENIED, "this token is tied to certain hosts, so each series needs a host label");
    if (host_scope_allows(scope, host))
        return TM_OK;
    return tm_fail(err, TM_DENIED, "this token may not write as the host \"%.*s\"", TM_SLICE_ARG(host));
}
