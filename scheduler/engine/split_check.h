// The checking mode: tries a split launch's rules on copies of its arguments, as jobs of its own.
#pragma once

#include <yoke.h>

// For the node that the split pass puts before the launch, which fails, naming the argument, if a
// rule is wrong.
yoke_task_function yk_split_check;
