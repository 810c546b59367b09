/* relays.h: an application's own metrics, from a folder of files, a command's output or an address. */
#pragma once

#include "reporter/probes/probe.h"

extern const struct probe_kind textfile_probe;
extern const struct probe_kind exec_probe;
extern const struct probe_kind scrape_probe;
