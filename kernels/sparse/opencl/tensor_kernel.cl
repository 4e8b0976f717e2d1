
#define SUM_DOUBLES ((TEAMS - 1) * TEAM_ITEMS * ITEM_ROWS * ITEM_COLUMNS)

// Leaves the total with the first team.
INLINE void add_teams(patch *part, local double *shared, int team, int item) {
  const int team_sums = TEAM_ITEMS * ITEM_ROWS * ITEM_COLUMNS;
#pragma unroll
  for (int i = 0; i < ITEM_ROWS * ITEM_COLUMNS; i++) {
    if (team > 0)
      shared[(team - 1) * team_sums + i * TEAM_ITEMS + item] =
          part->sums[i / ITEM_ROWS][i % ITEM_ROWS];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int other = 0; other < TEAMS - 1 && team == 0; other++) {
#pragma unroll
    for (int i = 0; i < ITEM_ROWS * ITEM_COLUMNS; i++)
      part->sums[i / ITEM_ROWS][i % ITEM_ROWS] += shared[other * team_sums + i * TEAM_ITEMS + item];
  }
}

kernel __attribute__((reqd_work_group_size((TEAMS * TEAM_ITEMS), 1, 1))) void
stack(STACK_PARAMETERS) {
  const run own = own_run(table, beta, c);
  const uint team = (uint)get_local_id(0) / TEAM_ITEMS % TEAMS, item = get_local_id(0) % TEAM_ITEMS;
  const int g = item % 32 / 4, t = item % 4;
  const int top = item / 32 % WARPS_DOWN * 8 * ITEM_ROWS;
  const int left = item / 32 / WARPS_DOWN * 8 * FRAGMENTS_ACROSS;
  patch part = {{0}};
#pragma unroll
  for (int i = 0; i < ITEM_ROWS; i++)
    part.rows[i] = top + 8 * i + g;
#pragma unroll
  for (int j = 0; j < ITEM_COLUMNS; j++)
    part.columns[j] = left + j / 2 * 8 + 2 * t + j % 2;
  local double shared[SUM_DOUBLES > LOCAL_DOUBLES ? SUM_DOUBLES : LOCAL_DOUBLES]
      __attribute__((aligned(128)));
  if (EXACT || (top < own.m && left < own.n))
    sum_products(&part, own, a, b, team, item, left + g, shared);
#if TEAMS > 1
  barrier(CLK_LOCAL_MEM_FENCE);
  add_teams(&part, shared, team, item);
#endif
  if (team == 0)
    update_block(own, alpha, &part);
}
