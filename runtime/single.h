// Makes a job of one node from a draft, with no graph handle.
#pragma once

#include "runtime/draft.h"

yoke_status yk_single_job(yk_engine *engine, const yk_draft *draft, yk_job *marker, bool is_timed,
                          yk_job **out_job);
