/* jvm_attach.h: asks a HotSpot JVM for a class histogram, as jcmd does. The JVM starts a thread for such requests,
 * which stays, and stops for a full collection. */
#pragma once

#include "why/process/live.h"
#include "why/process/tally.h"

/* Only the collection. */
enum tm_status jvm_attach_collect(int32_t pid, struct tm_error *err);

/* Counts the live objects. It is for the caller to finish the census. */
enum tm_status jvm_attach_histogram(struct live_process *process, struct tally *tally, struct tm_error *err);

/* The same from the JVM's reply: a status on a line of its own, then rows such as "  1:  4000  96000  [B (java.base)".
 */
enum tm_status jvm_attach_read_histogram(struct tm_slice reply, struct tally *tally, struct tm_error *err);
