/* watch.h: the steps that change no samples. They follow the time, the disk and damage, and keep what the store's
 * health reports up to date. */
#pragma once

#include "collector/store/upkeep/worker.h"

/* Moves the clock guard and the grace on, and stores them once a minute. */
enum tm_status watch_time(struct upkeep *upkeep, struct tm_error *err);
/* Refills the reserve, and decides whether pushes are taken. */
enum tm_status watch_disk(struct upkeep *upkeep, struct tm_error *err);
/* Works out what a limit that has shrunk will free, and logs it once. */
enum tm_status watch_grace(struct upkeep *upkeep, struct tm_error *err);
/* Remembers a damaged block for the next run, and forgets losses that have expired. */
enum tm_status watch_damage(struct upkeep *upkeep, struct tm_error *err);
