/* host_scope.h: the hosts that a write token is tied to, as shell patterns with commas between: "web-*,db-0[12]". */
#pragma once

#include "common/base/error.h"
#include "common/base/slice.h"

/* An empty scope allows every name, and any other allows no empty one. */
bool host_scope_allows(struct tm_slice scope, struct tm_slice host);
/* TM_DENIED unless the packed labels name a host, and the scope allows each host that they would be shown under. */
enum tm_status host_scope_check(struct tm_slice scope, struct tm_slice labels, struct tm_error *err);
