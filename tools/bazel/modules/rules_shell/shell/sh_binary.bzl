"""Bazel names this rule for coverage, which yoke does not collect."""

def sh_binary(**attributes):
    native.filegroup(**attributes)
