/* zstd_frame.h: text such as labels, compressed. */
#pragma once

#include <zstd.h>

#include "common/base/buffer.h"

/* Appends a varint length and a zstd frame. */
void zstd_frame_put(ZSTD_CCtx *context, struct tm_slice plain, int level, struct tm_buffer *out);
/* Takes what zstd_frame_put wrote, and replaces the content of `plain`. False when damaged, or when plain->failed. */
bool zstd_frame_take(struct tm_slice *rest, struct tm_buffer *plain);
