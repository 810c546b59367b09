/* collector.h: opens the collector's modules in order, joins them, and closes them in reverse.
 * Threads: one calls all of these. */
#pragma once

#include "collector/config.h"

enum { COLLECTOR_TICK_MS = 100 };

struct collector;

/* Checks the flags against each other, and reads the files that they name. A failure is the user's to mend, and has
 * touched neither the port nor the database. The config must outlive *out. */
enum tm_status collector_new(const struct collector_config *config, struct collector **out, struct tm_error *err);
/* Takes the port, opens the database, and starts to serve. */
enum tm_status collector_start(struct collector *collector, struct tm_error *err);
/* Where it listens, with the URL prefix. */
const char *collector_url(const struct collector *collector);
/* Does what is due. Call it every COLLECTOR_TICK_MS. */
void collector_tick(struct collector *collector);
/* Rereads the tokens and the certificate, and takes the [detect] sections of `fresh` unless it is NULL. What cannot be
 * read is logged and stays as it was; false then. */
bool collector_reload(struct collector *collector, const struct collector_config *fresh);
/* Answers the pushes under way first. Accepts NULL. */
void collector_free(struct collector *collector);
