"""A test that a target's imports are all direct, declared dependencies."""

_ModulesInfo = provider("The names under which a target's own files can be imported.", fields = ["names"])

def _module_names(package, imports, srcs):
    roots = [""] + [package + "/" + ("" if folder == "." else folder + "/") for folder in imports]
    return [
        src.short_path.removeprefix(root).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for src in srcs
        for root in roots
        if src.short_path.startswith(root)
    ]

def _modules(target, ctx):
    names = _module_names(target.label.package, getattr(ctx.rule.attr, "imports", []), getattr(ctx.rule.files, "srcs", []))
    return [_ModulesInfo(names = names + [tag.removeprefix("module=") + ".*" for tag in ctx.rule.attr.tags if tag.startswith("module=")])]

_modules_aspect = aspect(implementation = _modules)

def _manifest(ctx):
    declared = _module_names(ctx.label.package, ctx.attr.imports, ctx.files.srcs)
    for dep in ctx.attr.deps:
        declared += dep[_ModulesInfo].names
    reachable = depset(transitive = [dep[PyInfo].transitive_sources for dep in ctx.attr.deps if PyInfo in dep])
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode({
        "declared": declared,
        "reachable": [src.short_path for src in reachable.to_list()],
        "sources": [src.short_path for src in ctx.files.srcs],
    }))
    return [DefaultInfo(files = depset([manifest]), runfiles = ctx.runfiles([manifest] + ctx.files.srcs))]

_imports_manifest = rule(
    implementation = _manifest,
    attrs = {
        "deps": attr.label_list(aspects = [_modules_aspect]),
        "imports": attr.string_list(),
        "srcs": attr.label_list(allow_files = True),
    },
)

def imports_test(name, srcs, deps, imports = []):
    """Checks the imports of `srcs`, whose own module names start in the folders `imports`, against `deps`."""
    _imports_manifest(name = name + "_manifest", testonly = True, srcs = srcs, deps = deps, imports = imports)
    native.py_test(
        name = name,
        size = "small",
        srcs = ["//tools/checks:declared_imports.py"],
        main = "//tools/checks:declared_imports.py",
        args = ["$(rootpath {}_manifest)".format(name)],
        data = [name + "_manifest"],
        tags = ["imports"],
    )
