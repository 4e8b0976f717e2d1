/* The compiler has hidden yoke's own internals. This hides what the linker adds. */
{
  global: yoke_*; *MPI_Finalize;
  local: *;
};
