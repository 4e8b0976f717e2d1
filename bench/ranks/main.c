// yoke-bench-ranks: runs one workload on all the ranks that mpirun starts, and rank 0 reports.
#include "bench/harness/options.h"
#include "bench/harness/outcome.h"
#include "bench/ranks/world.h"

extern const bench_workload ranks_cholesky_workload, ranks_stencil_workload;

static const bench_workload *const workloads[] = {&ranks_cholesky_workload, &ranks_stencil_workload,
                                                  NULL};

static yoke_status run_workload(world *ranks, const bench_workload *workload) {
  bench_session *session = &ranks->session;
  yoke_runtime_options options = session->options.runtime;
  if (session->options.peers)
    return yoke_fail(YOKE_ERROR_INVALID, "there are no peers on several ranks");
  if (session->options.trace) {
    options.timing = YOKE_TIMING_FULL;
    options.profile_path = session->options.trace;
  }
  yoke_status status = yoke_mpi_runtime_create(MPI_COMM_WORLD, &options, &ranks->runtime);
  if (status != YOKE_OK) // A path that cannot be written is the user's to mend.
    return status == YOKE_ERROR_SYSTEM && session->options.trace ? YOKE_ERROR_INVALID : status;
  session->runtime = yoke_mpi_runtime_local(ranks->runtime);
  BENCH_TRY(workload->run(session));
  yoke_mpi_runtime *runtime = ranks->runtime;
  ranks->runtime = NULL;
  return yoke_mpi_runtime_close(runtime);
}

static void join(world *out_ranks) {
  MPI_Comm host;
  MPI_Comm_rank(MPI_COMM_WORLD, &out_ranks->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &out_ranks->size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &out_ranks->local_size);
  MPI_Comm_free(&host);
}

// Returns the exit status.
static int serve(world *ranks, int count, char **arguments) {
  bench_session *session = &ranks->session;
  const bench_workload *workload;
  yoke_status status =
      bench_parse_options(count, arguments, workloads, &session->options, &workload);
  if (status == YOKE_OK && (session->options.help || session->options.version)) {
    if (ranks->rank == 0)
      bench_print_about(&session->options, workloads, workload);
    return 0;
  }
  if (!workload)
    yoke_fail(status, "there is no workload '%s' on several ranks: only cholesky and stencil",
              arguments[1]);
  FILE *output = bench_open_report(session, workload);
  if (status == YOKE_OK && workload)
    status = run_workload(ranks, workload);
  // mpirun ends the job, and its output, as soon as one rank fails.
  int exit_status = ranks->rank == 0 ? bench_conclude(session, status, output) : 0;
  yoke_mpi_runtime_close(ranks->runtime);
  json_decref(session->report);
  return exit_status;
}

int main(int count, char **arguments) {
  world ranks = {0};
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  join(&ranks);
  int exit_status = serve(&ranks, count, arguments);
  MPI_Finalize();
  return exit_status;
}
