// Each thread's message, beyond what yoke.h has.
#pragma once

#include <stdbool.h>

// While one of the application's threads does the engine's work, its own message is kept aside.
void yk_message_set_aside(bool is_wanted);
