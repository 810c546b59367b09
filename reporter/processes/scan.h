/* scan.h: reads the processes that have run, or whose turn has come. */
#pragma once

#include "reporter/processes/process_table.h"

/* Follows process_table_begin_pass(). */
void scan_processes(struct process_table *table);
