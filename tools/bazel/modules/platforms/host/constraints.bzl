"""yoke builds only on Linux, and chooses nothing by processor."""

HOST_CONSTRAINTS = ["@platforms//os:linux"]
