"""As much of the C rules as yoke uses. They run the gcc, g++ and ar of the actions' PATH."""

load("//cc/common:cc_info.bzl", "CcInfo")

_MODES = {"dbg": ["-g"], "fastbuild": [], "opt": ["-g0", "-O2", "-DNDEBUG"]}
_HARDENING = ["-U_FORTIFY_SOURCE", "-fstack-protector", "-fno-omit-frame-pointer"]

def _with_extensions(context, *extensions):
    return [file for file in context.files.srcs if file.extension in extensions]

def _words(context, options):
    targets = context.attr.additional_linker_inputs
    expanded = [
        context.expand_make_variables("options", context.expand_location(option, targets), {})
        for option in options
    ]
    return [word for option in expanded for word in context.tokenize(option)]

def _compilation(context):
    root = context.label.workspace_root or "."
    package = root + "/" + context.label.package
    own = {
        "defines": _words(context, context.attr.defines),
        "headers": context.files.hdrs + _with_extensions(context, "h"),
        "quote_includes": [root],
        "system_includes": [package + "/" + folder for folder in context.attr.includes],
    }
    others = [each[CcInfo].compilation_context for each in context.attr.deps]
    return struct(**{
        field: depset(values, transitive = [getattr(other, field) for other in others])
        for field, values in own.items()
    })

def _run(context, tool, arguments, inputs, output):
    context.actions.run(
        executable = tool,
        arguments = [arguments],
        inputs = inputs,
        outputs = [output],
        mnemonic = "Cc",
        use_default_shell_env = True,
    )

def _compile(context, compilation):
    objects = []
    for source in _with_extensions(context, "c", "cc"):
        output = context.actions.declare_file("_objs/%s/%s.o" % (context.label.name, source.basename))
        arguments = context.actions.args()
        arguments.add_all(_HARDENING + _MODES[context.var["COMPILATION_MODE"]])
        arguments.add_all(["-fPIC", "-ffunction-sections", "-fdata-sections"])
        arguments.add_all(compilation.defines, format_each = "-D%s")
        arguments.add_all(_words(context, context.attr.local_defines), format_each = "-D%s")
        arguments.add_all(compilation.quote_includes, before_each = "-iquote")
        arguments.add_all(["-iquote", context.bin_dir.path])
        arguments.add_all(compilation.system_includes, before_each = "-isystem")
        arguments.add_all(_words(context, context.attr.copts) + context.fragments.cpp.copts)
        arguments.add_all(["-c", source, "-o", output])
        _run(context, "gcc", arguments, depset([source], transitive = [compilation.headers]), output)
        objects.append(output)
    return objects + _with_extensions(context, "o")

def _linker_inputs(context, archives):
    libraries = [
        struct(pic_static_library = each, dynamic_library = None, alwayslink = context.attr.alwayslink)
        for each in archives
    ] + [
        struct(pic_static_library = None, dynamic_library = each, alwayslink = False)
        for each in _with_extensions(context, "so")
    ]
    flags = tuple(_words(context, context.attr.linkopts))
    return depset(
        [struct(libraries = tuple(libraries), user_link_flags = flags)],
        transitive = [each[CcInfo].linking_context.linker_inputs for each in context.attr.deps],
        order = "topological",
    )

def _runfiles(context):
    runfiles = context.runfiles(context.files.data + _with_extensions(context, "so"))
    others = context.attr.data + context.attr.deps
    return runfiles.merge_all([each[DefaultInfo].default_runfiles for each in others])

def _library(context):
    compilation = _compilation(context)
    objects, archives = _compile(context, compilation), []
    if objects:
        archives = [context.actions.declare_file("lib%s.a" % context.label.name)]
        arguments = context.actions.args().add_all(["rcsD"] + archives + objects)
        _run(context, "ar", arguments, objects, archives[0])
    linking = struct(linker_inputs = _linker_inputs(context, archives))
    return [
        DefaultInfo(files = depset(archives), runfiles = _runfiles(context)),
        CcInfo(compilation_context = compilation, linking_context = linking),
    ]

def _binary(context):
    output = context.actions.declare_file(context.label.name)
    inputs = _compile(context, _compilation(context))
    arguments = context.actions.args().add_all(["-o", output] + inputs)
    if context.attr.linkshared:
        arguments.add_all(["-shared", "-Wl,-soname," + output.basename])
    arguments.add_all(["-Wl,--gc-sections,-z,relro,-z,now,--no-as-needed"])
    linked = _linker_inputs(context, []).to_list()
    for library in [library for each in linked for library in each.libraries]:
        file = library.pic_static_library or library.dynamic_library
        inputs.append(file)
        if library.dynamic_library:
            up = "../" * output.short_path.count("/")
            arguments.add("-Wl,-rpath,$ORIGIN/%s%s" % (up, file.short_path.rpartition("/")[0]))
        whole = ["-Wl,--whole-archive", file, "-Wl,--no-whole-archive"]
        arguments.add_all(whole if library.alwayslink else [file])
    arguments.add_all([flag for each in linked for flag in each.user_link_flags])
    arguments.add_all(["-pthread", "-Wl,--as-needed", "-lm"] + context.fragments.cpp.linkopts)
    linker = "g++" if _with_extensions(context, "cc") else "gcc"
    _run(context, linker, arguments, inputs + context.files.additional_linker_inputs, output)
    return [
        DefaultInfo(executable = output, runfiles = _runfiles(context)),
        RunEnvironmentInfo(context.attr.env),
    ]

_RULE = dict(
    attrs = {
        name: attr.label_list(allow_files = True)
        for name in ["additional_linker_inputs", "data", "hdrs", "srcs"]
    } | {
        name: attr.string_list()
        for name in ["copts", "defines", "includes", "linkopts", "local_defines"]
    } | {
        name: attr.bool()
        for name in ["alwayslink", "linkshared", "linkstatic"]
    } | {
        "deps": attr.label_list(providers = [CcInfo]),
        "env": attr.string_dict(),
    },
    fragments = ["cpp"],
)

cc_library = rule(_library, **_RULE)
cc_binary = rule(_binary, executable = True, **_RULE)
cc_test = rule(_binary, test = True, **_RULE)
