/* naming.h: subjects in words, in the reader's arena. */
#pragma once

#include "collector/history/reader.h"

/* "java (user app) in shop/checkout on db1", "nginx.service on web1" or "db1". */
const char *naming_subject(struct reader *reader, struct tm_slice labels);
/* The workload, container, service or cgroup, as people know it; or nothing. */
const char *naming_place(struct reader *reader, struct tm_slice labels);
/* " on db1", or nothing without a host. */
const char *naming_on_host(struct reader *reader, struct tm_slice labels);
