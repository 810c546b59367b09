/* squeeze.h: zstd for labels, and the checksum that every stored blob carries. */
#pragma once

#include <zstd.h>

#include "common/buffer.h"

enum { CHECKSUM_BYTES = 8 };

/* Appends a varint length and a zstd frame. */
void squeeze(ZSTD_CCtx *context, struct tm_slice plain, int level, struct tm_buffer *out);
/* Takes what squeeze wrote, and replaces the content of `plain`. False when damaged, or when plain->failed. */
bool unsqueeze(ZSTD_DCtx *context, struct tm_slice *rest, struct tm_buffer *plain);

/* Appends the XXH3 of the buffer from `start` on. The row's id is the seed, so a blob in the wrong row fails too. */
void checksum_add(struct tm_buffer *blob, size_t start, int64_t id);
/* Cuts it off again. False when it does not match. */
bool checksum_strip(struct tm_slice *blob, int64_t id);
