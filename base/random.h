/* Numbers that two runs are not going to share. */
#pragma once

#include <stdint.h>

uint64_t random_number(void);
