/* detectors.h: one function and one file for each kind of finding. pass.h says what they are given. */
#pragma once

#include "collector/findings/pass.h"

void detect_host_silent(struct pass *pass);
void detect_oom_kill(struct pass *pass);
void detect_spinning_at_limit(struct pass *pass);
void detect_pile_up(struct pass *pass);
void detect_near_limit(struct pass *pass);
void detect_leak(struct pass *pass);
void detect_cow_growth(struct pass *pass);
void detect_idle_hog(struct pass *pass);
void detect_update_storm(struct pass *pass);
void detect_version_regression(struct pass *pass);
