/* segment_writer.h: turns series into a segment's parts, and writes those in slices, between which pushes get their
 * turn. They are garbage until the segment's row is there. */
#pragma once

#include "collector/store/segment/segment.h"

struct segment_writer;

/* Borrows the segment, and fills it in. */
struct segment_writer *segment_writer_new(struct db *db, struct segment *segment);
void segment_writer_free(struct segment_writer *writer); /* Accepts NULL. */
/* Series come in order. One without samples is left out. */
enum tm_status segment_writer_add(struct segment_writer *writer, struct tm_slice labels, struct tm_points points,
                                  struct tm_error *err);
enum tm_status segment_writer_finish(struct segment_writer *writer, struct tm_error *err);
