/* clones.h: marks a hot loop to be compiled twice, for any x86-64 and for those with AVX2 and BMI2. The loader picks
 * one. Sanitizers are not ready when it does. */
#pragma once

#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define TM_CLONED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define TM_CLONED
#endif
