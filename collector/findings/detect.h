/* detect.h: one pass of every detector, with its outcome stored. Threads: one pass at a time. */
#pragma once

#include <pthread.h>

#include "collector/detect/detection.h"

struct db;

/* The lock is held while open findings are read and rewritten, so that a host retired meanwhile stays retired. */
enum tm_status detect_and_store(struct db *db, struct detection detection, int64_t hold_ms,
                                pthread_mutex_t *records_lock, struct tm_error *err);
