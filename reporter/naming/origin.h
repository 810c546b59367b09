/* origin.h: what tells a script from an unrelated one of the same name: the folders that say whose it is. No I/O.
 *
 *     /srv/shop/releases/20250309/dist/server.js     srv/shop
 *     /opt/billing-2.1/bin/server.js                 opt/billing
 *
 * Folders that every project has, and those that change with a release or a job, are left out. */
#pragma once

#include "reporter/naming/name.h"

/* `folder` may be relative to `cwd`. `module`, if not empty, comes last. */
struct name origin_of(struct tm_slice cwd, struct tm_slice folder, struct tm_slice module);
