/* pods.h: where each pod runs and who owns it, for exporters whose series do not say. Read when first needed. */
#pragma once

#include "collector/fleet/question.h"
#include "collector/fleet/view.h"

/* Both take packed labels with the pod's and its namespace's names. Without a known owner, the pod's name tells. */
struct tm_slice pods_workload(struct fleet *fleet, struct tm_slice labels);
/* Empty if it is not known. */
struct tm_slice pods_host(struct fleet *fleet, struct tm_slice labels);
/* The names of the pods that the kubelet there has lately reported. */
struct any_of pods_on_host(struct fleet *fleet, struct tm_slice host);
void pods_free(struct fleet *fleet);
