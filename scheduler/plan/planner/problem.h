// What the planner is given, which is tasks, the values between them and a machine, and its answer.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define YK_NO_TASK UINT32_MAX

// Something that tasks wait for: a task's output, or bytes that exist before the graph starts. It
// crosses to each memory at most once. One of no bytes only orders its producer and its readers.
typedef struct yk_value {
  uint32_t producer; // Lower than each reader, or YK_NO_TASK.
  uint32_t source;   // Without a producer: the device that it is fetched from,
  uint64_t holders;  // and a bit for each of the first 64 devices that has it already.
  double bytes;      // That each crossing is charged for.
  double size;       // The room that it takes in each memory that reads it, if more than `bytes`.
} yk_value;

// A value that is ready on one device at time t is ready on another at t + latency + bytes *
// seconds_per_byte. Only the last term takes a turn on a bus.
typedef struct yk_link {
  double latency;
  double seconds_per_byte; // 0 between devices that share a memory.
} yk_link;

typedef struct yk_planner_device {
  uint32_t memory;  // Below device_count. Equal for devices that share one.
  double capacity;  // The bytes of that memory, or INFINITY.
  double free_from; // It is busy with other work until then.
} yk_planner_device;

typedef struct yk_problem {
  // A device runs one task at a time. The host is one more device, able to run host functions only.
  uint32_t device_count;
  const yk_planner_device *devices;
  const yk_link *links; // [from * device_count + to]; zero from a device to itself.
  // Whether transfers into one memory take turns, as on a bus, or never delay each other.
  bool contention;
  double spread_seconds; // What a plan on several devices costs after its end, where there is a
                         // margin.

  uint32_t task_count;
  const uint32_t *task_class; // Tasks of equal costs share a class.
  // [class * device_count + device], launch cost included; INFINITY where the device is not able.
  // Each class has an able device.
  const double *class_seconds;
  // The bytes that a task adds to its memory, beyond the values it reads. May be NULL.
  const double *task_new_bytes;

  uint32_t value_count;
  const yk_value *values;
  const size_t
      *first_input;       // Task t reads inputs[first_input[t]] up to inputs[first_input[t + 1]].
  const uint32_t *inputs; // Indices of values.
} yk_problem;

// The caller provides the arrays, each of task_count entries.
typedef struct yk_schedule {
  uint32_t *device; // By task.
  double *start;    // By task.
  uint32_t *order;  // The tasks by start time, each after those it depends on.
  double makespan;
} yk_schedule;

static inline void yk_schedule_in_program_order(yk_schedule *schedule, size_t task_count) {
  for (uint32_t task = 0; task < task_count; task++)
    schedule->order[task] = task;
}
