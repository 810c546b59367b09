/* reclaim.h: deletes rows that are of no more use, and gives their pages back, a slice at a time. */
#pragma once

#include "collector/store/upkeep/worker.h"

struct file_size {
    int64_t bytes;
    int64_t free_bytes;
};

enum tm_status reclaim_measure(struct db *db, struct file_size *size, struct tm_error *err);
/* Deletes the journal rows and the parts that nobody needs any more. */
enum tm_status reclaim_rows(struct upkeep *upkeep, struct tm_error *err);
/* Shortens the file, where that is worth it. */
enum tm_status reclaim_pages(struct upkeep *upkeep, struct tm_error *err);
/* The same for all free pages in one step, which would hold up pushes; unless it would hold up a stop. */
enum tm_status reclaim_all_pages(struct db *db, struct tm_error *err);
