/* inspection.h: reads what only watched processes report. */
#pragma once

#include "reporter/processes/process_table.h"

/* Makes or renews it. Without memory, the process may be left without one. */
void inspection_renew(struct process_table *table, struct process *process);

/* The scan reads the whole status of a watched process, and hands it over. */
void inspection_note_status(struct process_inspection *inspection, const struct proc_status *status);
