/* workload.h: the Deployment, StatefulSet, DaemonSet or CronJob of a pod, from the pod's name alone.
 *
 *     shop-7d9c6b5f4-x2kqp      Deployment: a hash of the template, and five random characters
 *     report-29012345-8vzlm     CronJob: the scheduled minute, and five random characters
 *     fluent-bit-q7w2n          DaemonSet or Job: five random characters
 *     kafka-2                   StatefulSet: an ordinal
 *
 * Kubernetes draws hashes and random parts from an alphabet without vowels, which tells them from words. */
#pragma once

#include "common/base/slice.h"

/* The front of `pod`. A name of none of these shapes is its own workload. */
struct tm_slice workload_of_pod(struct tm_slice pod);
