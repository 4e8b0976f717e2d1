// What stands in for a peer whose library the build did not find.
#include "bench/peers/peers.h"

#define ABSENT(opener, library)                                                                    \
  __attribute__((weak)) yoke_status opener(const void *problem, bench_setup setup,                 \
                                           bench_runner *out_runner) {                             \
    (void)problem, (void)setup;                                                                    \
    *out_runner = (bench_runner){0};                                                               \
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "yoke-bench was built without " library);               \
  }

ABSENT(bench_open_clblast_gemm, "CLBlast")
ABSENT(bench_open_openblas_gemm, "OpenBLAS")
ABSENT(bench_open_lapack_cholesky, "OpenBLAS")
ABSENT(bench_open_starpu_cholesky, "StarPU")
ABSENT(bench_open_starpu_tasks, "StarPU")
