// The language of access programs, which the analyser writes and the library evaluates.
//
// An expression is an integer of 1 to 64 bits, whose arithmetic wraps. Its operands are earlier
// expressions. One that changes in a loop stands for its latest value.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum yk_operator {
  YK_CONSTANT,  // `number`.
  YK_SCALAR,    // The bytes at `number` in the value of `parameter`.
  YK_IS_GIVEN,  // Whether `parameter` is not a null pointer.
  YK_IMAGE,     // The width, height, depth or bytes in a pixel of `parameter`, by `number`.
  YK_GLOBAL_ID, // This and the next six are in dimension `number`.
  YK_LOCAL_ID,
  YK_GROUP_ID,
  YK_GLOBAL_SIZE,
  YK_LOCAL_SIZE,
  YK_GROUP_COUNT,
  YK_GLOBAL_OFFSET,
  YK_DIMENSIONS,
  // Counts a loop's iterations from 0. The loop goes on only where expression `number` is true,
  // which may be a later one. With `flag`, some value is shifted in each iteration.
  YK_COUNTER,
  YK_UNKNOWN,  // Note `number` says what it is.
  YK_LOAD,     // The same, for what lies at an offset in `parameter`.
  YK_TRUNCATE, // From here on, `flag` says that the operands are signed.
  YK_EXTEND,
  YK_24_BITS, // Its operand if that fits, and otherwise anything.
  YK_BETWEEN, // Anything from the first constant to the second. Note `number` says what it is.
  YK_ADD,
  YK_SUBTRACT,
  YK_MULTIPLY,
  YK_DIVIDE,
  YK_REMAINDER,
  YK_SHIFT_LEFT, // These two shift all the bits out if the count is the width or more.
  YK_SHIFT_RIGHT,
  YK_AND,
  YK_OR,
  YK_XOR,
  YK_EQUAL,
  YK_LESS,
  YK_FLOAT_TEST, // Of the bits of two floats or doubles. `number` has the outcomes that pass.
  YK_SELECT,
  YK_OPERATOR_COUNT
} yk_operator;

enum {
  YK_FLOATS_EQUAL = 1,
  YK_FLOAT_GREATER = 2,
  YK_FLOAT_LESS = 4,
  YK_FLOATS_UNORDERED = 8
};

// These bound the stack and the time that an evaluation takes.
enum {
  YK_DEEPEST_EXPRESSION = 128,
  YK_MOST_EXPRESSIONS = 1 << 16
};

typedef uint32_t yk_expression_id;

typedef struct yk_expression {
  int64_t number;
  yk_expression_id operands[3];
  uint8_t op, width, parameter;
  bool flag;
} yk_expression;

static inline size_t yk_operand_count(yk_operator op) {
  return op < YK_LOAD ? 0 : op < YK_BETWEEN ? 1 : op < YK_SELECT ? 2 : 3;
}

typedef enum yk_access_kind {
  YK_ACCESS_READ,
  YK_ACCESS_WRITE,
  YK_ACCESS_ATOMIC, // Any but the rest, which are on integers and whose results go unused.
  YK_ACCESS_SUM,
  YK_ACCESS_MINIMUM,
  YK_ACCESS_MAXIMUM,
  YK_ACCESS_AND,
  YK_ACCESS_OR,
  YK_ACCESS_XOR,
  YK_ACCESS_KIND_COUNT
} yk_access_kind;

typedef enum yk_access_flag {
  YK_ACCESS_IS_SIGNED = 1 << 0, // For a minimum or a maximum.
  // It writes all its bytes wherever its guard holds, at this count of each loop and at all lower.
  YK_ACCESS_IS_REGULAR = 1 << 1,
  YK_ACCESS_IS_FIRST = 1 << 2,   // No write through its parameter comes before it in the code.
  YK_ACCESS_IS_CONSTANT = 1 << 3 // It writes `stored`.
} yk_access_flag;

// Where the guard holds, a work-item touches `size` bytes at `offset` from a parameter's address.
typedef struct yk_kernel_access {
  yk_expression_id guard, offset, size;
  uint32_t note; // Its place in the source.
  uint8_t parameter, kind, flags;
  int64_t stored;
} yk_kernel_access;

// A hash of the analyser's code, which the build computes.
extern const char yk_analyser_revision[];
