// What posix.c asks of linux.c or macos.c.
#pragma once

#include <signal.h>

#include "system.h"

Stop stop_in(ucontext_t *context);
intptr_t lowest_stack_address(void);
void prefer_huge_pages(void *pages, uint64_t bytes);
