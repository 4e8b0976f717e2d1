"""Runs other projects' OpenCL programs on PoCL and on yoke. See `tools/clients --help`."""
