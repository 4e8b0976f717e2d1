// One step of gravity between all pairs of n bodies, with a work-item for each body. A position's
// fourth component is the mass. Massless bodies pad `positions` to a multiple of four.
kernel void nbody(global const float4 *restrict positions, global const float4 *restrict velocities,
                  global float4 *restrict next_positions, global float4 *restrict next_velocities,
                  int n, float interval, float softening) {
  const int body = get_global_id(0);
  if (body >= n)
    return;
  const float4 own = positions[body];
  float4 ax = 0, ay = 0, az = 0; // A lane for each of four other bodies.
  for (int i = 0; i < n; i += 4) {
    const float16 others =
        (float16)(positions[i], positions[i + 1], positions[i + 2], positions[i + 3]);
    const float4 dx = others.s048c - own.x, dy = others.s159d - own.y, dz = others.s26ae - own.z;
    const float4 nearness = rsqrt(softening + dx * dx + dy * dy + dz * dz);
    const float4 pull = others.s37bf * nearness * nearness * nearness;
    ax += pull * dx;
    ay += pull * dy;
    az += pull * dz;
  }
  const float4 ones = 1, acceleration = (float4)(dot(ax, ones), dot(ay, ones), dot(az, ones), 0);
  const float4 velocity = velocities[body] + interval * acceleration;
  next_velocities[body] = velocity;
  next_positions[body] = own + interval * velocity;
}
