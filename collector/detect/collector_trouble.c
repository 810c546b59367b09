/* The collector's own trouble. History does not show it, so collector/trouble.c looks for it. */
#include "collector/detect/kinds.h"
#include "model/labels.h"

static const struct evidence_field evidence[] = {
    {"free_bytes", "What is left on the database's disk."},
    {"seconds_to_limit", "How long until that is full."},
    {"trimmed_bytes", "The history that a smaller limit is about to delete."},
    {"damaged_places", "Where samples cannot be read."},
    {"failing_seconds", "For how long forwarding or detection has been stuck."},
    {"waiting_bytes", "What has yet to be forwarded."},
    {"error", "The last failure."},
    {0},
};

const struct detector collector_trouble_detector = {
    .name = "collector_trouble",
    .title = "Collector trouble",
    .opens_when = "the collector's disk is filling or full, its file is damaged, or forwarding or detection is stuck",
    .family = FINDING_COLLECTOR_TROUBLE,
    .cause_labels = LABEL_COLLECTOR "," LABEL_TROUBLE "," LABEL_DESTINATION,
    .evidence = evidence,
};
