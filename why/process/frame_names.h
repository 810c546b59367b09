/* frame_names.h: from addresses to functions, files and lines, and from C++ objects to their classes. */
#pragma once

#include "why/answer/answer.h"
#include "why/process/modules.h"

/* Fills the suspect's frames. A function that was inlined gets a frame of its own, where debug information tells. */
void frame_names_fill(struct modules *modules, const struct call_stack *stack, struct why_answer *answer,
                      struct why_suspect *suspect);

/* The class whose objects begin with this word, by its run-time type information, which stripping leaves in place.
 * NULL unless the word points to a table of virtual functions. The caller frees it. */
char *frame_names_class(const struct live_process *process, uint64_t first_word);
