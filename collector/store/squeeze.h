/* squeeze.h: zstd for labels. */
#pragma once

#include <zstd.h>

#include "common/base/buffer.h"

/* Appends a varint length and a zstd frame. */
void squeeze(ZSTD_CCtx *context, struct tm_slice plain, int level, struct tm_buffer *out);
/* Takes what squeeze wrote, and replaces the content of `plain`. False when damaged, or when plain->failed. */
bool unsqueeze(ZSTD_DCtx *context, struct tm_slice *rest, struct tm_buffer *plain);
