// The constants that trade one cost against another, each with its reason. None of them decides a
// result. Limits that are part of the interface, and the sizes of data structures, are not here.
#pragma once

#include "base/thread.h"

// ---- Threads

// Waking a thread takes tens of microseconds, so with cores to spare one stays awake this long.
#define YK_SPIN_TIME (150 * YK_MICROSECOND)
// Without them, only a thread that waits for its own commands does, for this long. When that is in
// vain it goes without for up to this many waits.
#define YK_BRIEF_SPIN_TIME (50 * YK_MICROSECOND)
#define YK_LONGEST_SPIN_PAUSE 255u
// A result passes three threads. A waiter has them awake this long on each side of its expected
// time.
#define YK_WAKING_LEAD YK_MILLISECOND
// Polling costs a core, so the naps between polls grow with the wait, from and up to these.
#define YK_SHORTEST_NAP (20 * YK_MICROSECOND)
#define YK_LONGEST_NAP YK_MILLISECOND
// Where callbacks wake a device's thread, it polls only for the callback that never comes.
#define YK_BACKSTOP_NAP (10 * YK_MILLISECOND)
// Polling events and explaining a stall rest this many times as long as they took.
#define YK_REST_PER_COST 16
// The loop hears from the devices between turns. Between these bounds, a turn issues as many nodes
// as are in flight, which last the devices until it is over.
#define YK_NODES_PER_TURN 256
#define YK_NODES_TO_START 16
#define YK_NODES_PER_TRANSFER 4 // Issuing a transfer counts as this many nodes.
// Planning or copying this much takes less than waking a worker.
#define YK_INLINE_NODES 16
#define YK_INLINE_SECONDS 100e-6
#define YK_INLINE_BYTES (32 << 10)
#define YK_INLINE_STAGING_BYTES (256 << 10) // A worker also has to wake the loop again.
// A large copy on the host is shared by threads that each get at least this much, in several parts
// so that one which is held up delays little. More threads than this only compete for the memory.
#define YK_BYTES_PER_COPYING_THREAD (1 << 20)
#define YK_PARTS_PER_COPYING_THREAD 4
#define YK_MOST_COPYING_THREADS 8
// More spare operations than this are freed after a while without work.
#define YK_KEPT_OPERATIONS (1 << 14)
#define YK_TRIM_MILLISECONDS 2000
// Allocating can take a GPU's driver as long as a kernel. Until that trim, released buffers'
// storage is kept, up to this fraction of the device's memory and this many.
#define YK_RECYCLED_SHARE 4
#define YK_MOST_RECYCLED 256
// So are the host pages of this many buffers, of up to this size. Larger ones come mostly in huge
// pages, whose faults cost little more than clearing them.
#define YK_SPARE_MAPPINGS 16
#define YK_LARGEST_SPARE_MAPPING (4 << 20)
// Buffers that all start a page compete for the same sets of a CPU's cache. Up to this size, each
// starts this odd number of vectors further into its page. Larger ones would lose a huge page.
#define YK_LARGEST_STAGGERED (4 << 20)
#define YK_STAGGER_VECTORS 13
// Sets of a plan's temporaries that are kept for later runs.
#define YK_SPARE_SETS 8

// ---- The short way

// A calling thread enqueues at most this many commands at once.
#define YK_SHORT_BATCH 32
// After this many launches with no wait, waking the device's thread pays: it then enqueues one
// while the caller prepares the next.
#define YK_LONG_BURST 128
// So it does from this many launches between two waits, if each takes less than this to run and the
// waits follow each other so closely that the thread can stay awake.
#define YK_SHORT_BURST 3
#define YK_HOST_BOUND_SECONDS 25e-6
// Kernels that were taken for short and held a wait up for this long get an event at each of their
// next launches.
#define YK_SURPRISE_SECONDS 25e-3
#define YK_WARY_LAUNCHES 256
// Commands that nobody waits for are left alone for up to twice this long.
#define YK_UNATTENDED_TIME (3 * YK_MILLISECOND)
// The end of a download of up to this size can be seen in its bytes. In a larger one, some byte is
// too likely to equal its sentinel.
#define YK_POLLED_BYTES 128
// A flush costs a few percent of this much work.
#define YK_FLUSH_SECONDS 25e-6
// Where the queue keeps running empty, a sample is taken after this many launches or this much
// work.
#define YK_SAMPLE_PERIOD 1000
#define YK_SAMPLE_SECONDS 10e-3

// ---- Queues

// Work queued behind the running command: it covers the longest nap, and delays little that is
// urgent.
#define YK_WINDOW_SECONDS 4e-3
// Work that passes something earlier in the plan gets less, since that will have to wait behind it.
#define YK_PASSING_WINDOW_SECONDS 100e-6
#define YK_TRANSFER_DEPTH 8
// A CPU downloads this much in less time than a handover takes, so its launches may wait for that.
#define YK_LEADING_BYTES (256 << 10)
// An event can cost more than a launch. A kernel this long gets its own, and shorter ones share one
// after this much time or this many launches.
#define YK_LONG_SECONDS 300e-6
#define YK_EVENT_SECONDS 1.5e-3
#define YK_EVENT_PERIOD 240
// A long batch is interrupted this often to poll, so that the next is ready when it ends.
#define YK_POLLING_PERIOD 48
// Shorter nodes gain less from an idle device than their successors lose by crossing to it.
#define YK_LEAST_STOLEN_SECONDS (5 * YK_HANDOVER_SECONDS)
// A search for a node to take over, or for a temporary to share with, looks at this many.
#define YK_CANDIDATES 32
// Following this many accesses costs more than making one join for them.
#define YK_LEAST_JOINED 32
// Each refusal costs a rewind, so after this many a kernel's other nodes are not offered either.
#define YK_MAX_REFUSALS 8

// ---- Regions

// A write that meets more accesses cuts none, or rows and columns would make a grid.
#define YK_FEW_HITS 32
#define YK_DIRECT_SEARCHES 4 // A join costs more than this many searches through its group.
#define YK_SHORT_LIST 8      // A region's accesses are not worth sweeping while they are fewer.
// Entries whose accesses are over stay, since a replay will want them again.
#define YK_SPARE_ENTRIES (1 << 14)
// An update that leaves more remainders of cells than this has run across them, as the next will.
#define YK_MANY_CELLS 32

// ---- Work-groups

#define YK_PREFERRED_GROUP 256 // Every vendor's GPUs do well with it.
#define YK_LEAST_CUTS 16       // That a chosen size leaves room for in a split launch.
// More rounds of groups than this even out by themselves. A block keeps half of each side.
#define YK_MOST_FILLED_ROUNDS 8
#define YK_MOST_FILLED_GROWTH 2

// ---- Memory

// A transfer or a staging area this large reaches a link's rate, and lets urgent transfers get
// between.
#define YK_TRANSFER_BYTES ((size_t)64 << 20)
// Fetching this much takes no longer than fetching a word.
#define YK_SMALL_BUFFER_BYTES 1024
// From here pinning pays, and memory comes in fresh pages.
#define YK_PINNED_BYTES (256 << 10)
// A buffer this large, of which a graph uses less than one such share, is copied in blocks.
#define YK_LEAST_SPARSE_BYTES (4 << 20)
#define YK_SPARSE_SHARE 8
#define YK_SPARSE_BLOCK (64 << 10)
// Plans fill this share of a memory, since they count neither halos nor every rewritten copy.
#define YK_PLANNED_MEMORY 0.97
// Room is cleared for fetching a few nodes ahead, within these fractions of the memory. More pays
// only for data that a run uses this many times.
#define YK_NODES_AHEAD 3
#define YK_LEAST_AHEAD 32
#define YK_LEAST_AHEAD_WITH_REUSE 8
#define YK_MOST_AHEAD 4
#define YK_REUSES 4
// Ranking victims is dear, so this fraction more is chosen each time.
#define YK_EVICTION_BATCH 64
// A fetch of more than a few pieces pays for each as if it moved this many bytes. Gathering a
// buffer costs its bytes twice, and these for the wait.
#define YK_FEW_PIECES 8
#define YK_BYTES_PER_PIECE 4096
#define YK_BYTES_PER_GATHER (1 << 20)
// Finding a shared card's capacity again costs a refusal and a rewind or two.
#define YK_CAPACITY_LIFE (10000 * YK_MILLISECOND)
// What program order must save of the temporaries' storage, to replace the planner's order.
#define YK_LEAST_SAVED_BYTES (128 * 1024.0)

// ---- Costs

// Until they have been measured. A host node is taken to last as long as a small transfer.
#define YK_WORK_PER_ITEM 16.0
#define YK_GUESSED_LAUNCH_SECONDS 4e-6
#define YK_GUESSED_TRANSFER_SECONDS 10e-6
#define YK_GUESSED_SECONDS_PER_BYTE 1e-10
// One device's thread sees an event, the loop hears of it, and another thread enqueues.
#define YK_HANDOVER_SECONDS 40e-6
// Below these, a time is mostly the cost of starting, and says little about larger sizes.
#define YK_FIXED_SECONDS 5e-6
#define YK_LATENCY_BOUND_BYTES (64 << 10)
#define YK_STEADY_STRETCH 16     // Enough launches for the gaps between them to be measured.
#define YK_SAME_SIZE_RATIO 1.2   // Sizes this near share a point.
#define YK_LONE_SAMPLE_SLACK 4.0 // A lone sample may include a compile, so its neighbours bound it.
// A time this long that changes by this much is no jitter, and voids the older sizes this near.
#define YK_STEADY_SECONDS 100e-6
#define YK_CHANGE_RATIO 1.25
#define YK_NEAR_RATIO 4.0
// A stored model expires, so that a device once found slow is tried again.
#define YK_MODEL_LIFE_SECONDS (7 * 24 * 3600.0)

// ---- Plans

// Planning takes at most this long, and this share of the time of the runs that it serves.
#define YK_PLANNING_SECONDS 0.25
#define YK_PLANNING_SHARE 0.02
// Costs are estimates, so several devices must promise this much over fewer.
#define YK_SEVERAL_DEVICES_MARGIN 0.05
#define YK_MOST_PIECES 64 // Of one region. Beyond these, where its bytes come from is a guess.
// A plan is made again when costs have drifted this far, in a sample of this many classes.
#define YK_LEAST_DRIFT 0.15
#define YK_DRIFT_CLASSES 256
// After these, data that are spread for lack of room stay, whatever the costs do.
#define YK_PACKING_RUNS 2
// Replays further ahead than this wait to be planned with the measurements of those before them.
#define YK_LOOKAHEAD_SECONDS 0.02
// Inputs stay on a slower device if a run reads them at most this often, and uploading them would
// take this share of the computing. Less will do once nearly all lie spread, so that noise undoes
// nothing.
#define YK_RESIDENT_PASSES 2
#define YK_LEAST_LINK_SHARE 0.1
#define YK_LEAST_LINK_SHARE_ONCE_SPREAD 0.005
#define YK_NEARLY_ALL 0.9
// This much of a run may be launching, or the load of other programs.
#define YK_DOUBTFUL_SECONDS 1.0

// A host that waits for several devices hears from them through two more threads.
#define YK_SPREAD_WAIT_SECONDS (2 * YK_HANDOVER_SECONDS)
// Inputs that other graphs rewrite are moved in the hope that those follow, for this many runs.
#define YK_HOPEFUL_RUNS 2
// A spread and a single device are compared over at least this many iterations and this long,
// twice.
#define YK_TRIAL_ITERATIONS 3
#define YK_TRIAL_SECONDS 10e-3
// Trying the slower of them again, and measuring idle devices again, each take this share of the
// time.
#define YK_TRIAL_SHARE 0.005
// An iteration that seems slower than this many times was probably held up by the host.
#define YK_MOST_TRIAL_LOSS 8.0
#define YK_LEAST_PROBE_SECONDS 0.25 // Of a kernel's work between two such measurements.
#define YK_FIRST_LAUNCH_SECONDS 0.2 // It may compile.
// The work after which a kernel with a primary device is built for the others. A shorter program
// would lose more by a slow device's builds than it could gain.
#define YK_SECONDS_BEFORE_OTHER_BUILDS 2.0

// ---- Inference

// A launch is cut unasked only if it takes this long, and once its kernel has worked for long
// enough to be worth another build. That is waited for only if the run is longer still.
#define YK_LEAST_CUT_SECONDS 1e-3
#define YK_SECONDS_BEFORE_CUTS 0.1
#define YK_SECONDS_WORTH_A_BUILD 2.0
#define YK_MOST_UNASKED_BUILDS 4 // Of one kernel, for the pieces of launches with offsets.
// Cuts are tried if sharing all the work evenly would save this much of a plan without them.
#define YK_LEAST_IDLE_SHARE 0.15
// Launches that differ each time are evaluated this often, and then only if they are long.
#define YK_FREE_EVALUATIONS 64
// This many launches of a kernel may wait for its first measurements.
#define YK_MOST_HELD_LAUNCHES 4
// A piece's storage has this fraction more on each side.
#define YK_PIECE_MARGIN 16

// ---- Fusion

// Kernels are analysed, a fused one is sought in the cache, and one is compiled, once fusing might
// have saved about as much as that costs.
#define YK_SAVING_WORTH_AN_ANALYSIS 0.025
#define YK_SAVING_WORTH_A_LOAD 0.005
#define YK_SAVING_WORTH_A_BUILD 0.25
// Of a kernel's own time, this much is for starting it. On a GPU it can be all of a launch's cost.
#define YK_KERNEL_START_SECONDS 4e-6
// With this many members, little of the cost of launching is left.
#define YK_USUAL_MEMBERS 16
#define YK_LONGEST_FUSION_SECONDS 1.0 // A display's watchdog ends a longer kernel.
// With one small element for each work-item, a GPU has too few loads in flight to keep its memory
// busy. So a fused launch is coarsened if it has this many work-items, unless each already loads
// more bytes than this, or its members have so much text that they are limited by arithmetic.
#define YK_LEAST_COARSE_ITEMS (1 << 21)
#define YK_MOST_COARSE_BYTES 16
#define YK_MOST_COARSE_TEXT (16 << 10)
// Launches are kept back this long for the next. Waiting in vain undoes this many gains.
#define YK_FUSION_PATIENCE YK_MILLISECOND
#define YK_COST_OF_A_DELAY 8
// Looking at a launch costs up to a tenth of it. After this many in a row that could not be fused,
// none is looked at for this much work.
#define YK_FRUITLESS_LAUNCHES 1024
#define YK_FUSION_REST_SECONDS 0.1
// A fused kernel is dropped when it is this much slower in this many samples in a row.
#define YK_FUSION_MARGIN 0.05
#define YK_FUSION_SAMPLES 8

// ---- Streams

// A sequence is planned once this many operations have repeated, as a graph of at least half as
// many nodes and two of its periods.
#define YK_LEAST_REPEATED 64
#define YK_LONGEST_PERIOD 2048
// With this many launches in a job, little of the cost of a job is left, and one turn issues them.
#define YK_COALESCED_NODES YK_NODES_TO_START
// A trace is recorded again after this many uses. One that goes unused is, at least as often.
#define YK_TRACE_USES 64

// ---- The planner

// It reads no clock, so it counts its effort in steps. A server's core takes this many in a second,
// and placing a task, an offer to a device, sorting a task and a move of annealing take these.
#define YK_STEPS_PER_SECOND 2.4e8
#define YK_STEPS_PER_TASK 6
#define YK_STEPS_PER_OFFER 2
#define YK_SORT_STEPS_PER_TASK 12
#define YK_STEPS_PER_MOVE 30
// A device or a bus remembers only this many idle gaps, so that a plan takes linear time.
#define YK_QUICK_GAPS 64
#define YK_ANNEALING_GAPS 256
// A full round of annealing tries each pair of a task and a device this often. After this many
// rounds, a small graph has nothing left to find.
#define YK_TRIALS_PER_CHOICE 20
#define YK_MOST_ROUNDS 400
// A lone move seldom pays, so after this share of them the later tasks choose devices afresh.
#define YK_RELEASE_SHARE 0.75
// Larger problems outgrow the cache, and priority order jumps about in them. So each pointer is
// fetched this many tasks before the next is followed, for up to this many inputs.
#define YK_PREFETCH_FROM_TASKS (1 << 15)
#define YK_PREFETCH_STAGE 4
#define YK_PREFETCH_INPUTS 8
// Insertion sorts a few items fastest. Dealing into more buckets at once misses the cache on every
// item, and keys that are still together after this many dealings are too uneven for buckets.
#define YK_FEW_ITEMS 24
#define YK_MOST_BUCKETS 2048
#define YK_DEALING_LEVELS 3

// ---- Cuts

// Equal devices are taken for equally fast while their times are within this ratio, so that a
// passing load moves nothing. So they are until their costs have settled, or have this many
// samples.
#define YK_TWIN_RATIO 1.5
#define YK_SETTLING_SAMPLES 32
#define YK_LEAST_GAIN 1.03 // Of new shares, beyond the cost of moving the data.
// Shares that all fit may take this many times as long as some that stream, which holds a link that
// others need. They are made to by charging that many times the work for streaming.
#define YK_STAYING_RATIO 2
#define YK_DETERRENT 1000
// Larger slices go in several chunks, so that one is computed while others travel.
#define YK_PIPELINED_BYTES ((uint64_t)256 << 20)
// Of a share that does not fit, this many are in memory: some arrive, some leave, and some stay.
#define YK_CHUNKS_IN_MEMORY 8

// ---- Patience. The manual's guarantees state these.

// A run weighs this and its nodes. The bound is about a thousand small runs, or a few large ones.
#define YK_RUN_WEIGHT 64
#define YK_BACKLOG_WEIGHT (1 << 16)
#define YK_BACKLOG_RUNS 8
// A hold or an event, a function, or a command that lasts this long may be waiting for the waiter.
#define YK_STALL_PERIOD (10 * YK_MILLISECOND)
#define YK_FUNCTION_PATIENCE (250 * YK_MILLISECOND)
#define YK_COMMAND_PATIENCE (5000 * YK_MILLISECOND)
// A wait is logged when it has lasted this long, and each time that doubles.
#define YK_FIRST_REMINDER (3000 * YK_MILLISECOND)
// An exit waits for work, for commands (a first launch may compile), for builds and for teardowns.
#define YK_EXIT_WORK_PATIENCE (3000 * YK_MILLISECOND)
#define YK_EXIT_COMMAND_PATIENCE (7000 * YK_MILLISECOND)
#define YK_EXIT_BUILD_PATIENCE (20000 * YK_MILLISECOND)
#define YK_EXIT_TEARDOWN_SECONDS 2.0
#define YK_EXIT_PAUSE (1000 * YK_MILLISECOND) // An exit that lasts longer is waiting for the work.
#define YK_LOST_DEVICE_SECONDS 1.0            // Its thread may hang in the driver.
#define YK_RELEASE_PATIENCE (250 * YK_MILLISECOND) // For a driver to let go of a sub-device.
#define YK_PROBE_SECONDS 10.0                      // For a new context's first command.
