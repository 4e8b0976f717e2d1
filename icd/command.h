// Gives commands to their queues' streams, in an order that OpenCL allows.
//
// A command is submitted as soon as all that it waits for has been submitted. yoke's one rule then
// orders it after them wherever that could show, and its event follows theirs. Only a user event
// makes a command wait here, so nothing in yoke ever waits for the program.
#pragma once

#include "icd/event.h"
#include "icd/hazards.h"

typedef struct icd_command icd_command;

typedef struct icd_command_kind {
  size_t size; // Of the struct that starts with the command.
  // Adds the operations. It is called with the queue's mutex, and may be NULL.
  yoke_status (*submit)(icd_command *command, cl_command_queue queue);
  // For a copy that has to wait: takes what it refers to, and at last gives that back. `keep` is
  // false when out of memory. Both may be NULL.
  bool (*keep)(icd_command *command);
  void (*drop)(icd_command *command);
} icd_command_kind;

struct icd_command {
  const icd_command_kind *kind;
  cl_command_type type;
  bool is_blocking;
  icd_host_use host; // `submit` clears it if it has finished with that memory.
  bool is_timed;     // For `submit`: the program can ask its event for times.
};

// The last three arguments of every clEnqueue function.
typedef struct icd_events {
  cl_uint count;
  const cl_event *waits;
  cl_event *out_event;
} icd_events;

// The queue has been checked.
cl_int icd_enqueue(cl_command_queue queue, icd_command *command, icd_events events);

// A command that does nothing but wait and have an event.
cl_int icd_enqueue_nothing(cl_command_queue queue, cl_command_type type, bool is_blocking,
                           icd_events events);
