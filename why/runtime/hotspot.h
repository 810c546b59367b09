/* hotspot.h: counts the objects in a HotSpot JVM that have survived a collection, without its help.
 *
 * HotSpot publishes where its own structures keep their fields, for debuggers. An object begins with a mark, in which
 * a collection that moves it raises its age, and then its class. The place that it leaves is marked as forwarded. So a
 * scan for headers with an age counts each survivor once, and none of the young garbage. It also counts what has died
 * in the old generation since that was last collected. */
#pragma once

#include "why/process/modules.h"
#include "why/process/tally.h"

struct hotspot {
    const struct live_process *process;
    const Dwfl_Module *library;
    struct modules *modules;
    bool readable; /* all that follows is known */

    uint64_t heap_start, heap_end;
    uint64_t collections_address;
    uint64_t class_base; /* a header has 32 bits of its class's address */
    uint32_t class_shift;
    uint64_t layout_offset, name_offset;           /* in a class */
    uint64_t name_length_offset, name_text_offset; /* in its name */
};

/* False if the process is no HotSpot JVM. Borrows the process and the modules. */
bool hotspot_find(const struct live_process *process, struct modules *modules, struct hotspot *jvm);
uint32_t hotspot_collections(const struct hotspot *jvm);
/* It is for the caller to finish the census. */
void hotspot_count_survivors(const struct hotspot *jvm, struct tally *tally);

/* Gives a kind its name as Java source writes it, from the JVM's own spelling: "[Ljava/lang/String;", "[B", "a.B".
 * Arrays and the platform's classes are common. False without memory. */
bool hotspot_name_class(struct tm_slice spelling, struct tally_kind *kind);
