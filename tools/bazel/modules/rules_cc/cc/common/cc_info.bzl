"""The part of the C provider that yoke's own rules read."""

CcInfo = provider(fields = {
    "compilation_context": "Depsets of `headers`, `defines`, `quote_includes` and `system_includes`.",
    "linking_context": "A depset of `linker_inputs`, each with `libraries` and `user_link_flags`.",
})
