constraint_setting(name = "os")

[constraint_value(
    name = name,
    constraint_setting = ":os",
    visibility = ["//visibility:public"],
) for name in [
    "linux",
    "windows",
]]
