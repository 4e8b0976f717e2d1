"""A test that runs one script or program."""

def _sh_test(context):
    program = context.actions.declare_file(context.label.name)
    (source,) = context.files.srcs
    context.actions.symlink(output = program, target_file = source, is_executable = True)
    runfiles = context.runfiles(context.files.srcs + context.files.data)
    for each in context.attr.srcs + context.attr.data:
        runfiles = runfiles.merge(each[DefaultInfo].default_runfiles)
    return [
        DefaultInfo(executable = program, runfiles = runfiles),
        testing.TestEnvironment(context.attr.env),
    ]

sh_test = rule(
    implementation = _sh_test,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "env": attr.string_dict(),
        "srcs": attr.label_list(allow_files = True),
    },
    test = True,
)
