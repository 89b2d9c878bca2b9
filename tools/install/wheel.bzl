"""The rule that packs the packages under pkgs/ into one wheel."""

def _wheel(ctx):
    files = depset(transitive = [dep[DefaultInfo].default_runfiles.files for dep in ctx.attr.deps]).to_list()
    members = [file for file in files if file.short_path.startswith("pkgs/") and "/src/" in file.short_path]
    folder = ctx.actions.declare_directory(ctx.label.name)
    placed = ["{}={}".format(file.short_path.split("/src/", 1)[1], file.path) for file in members]
    ctx.actions.run(
        executable = ctx.executable._packer,
        arguments = [ctx.file.pyproject.path, folder.path] + placed,
        inputs = members + [ctx.file.pyproject],
        outputs = [folder],
        mnemonic = "Wheel",
    )
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

wheel = rule(
    doc = "A folder with the wheel in it. The wheel's name has the version, which only the sources know.",
    implementation = _wheel,
    attrs = {
        "deps": attr.label_list(providers = [PyInfo]),
        "pyproject": attr.label(allow_single_file = True, mandatory = True),
        "_packer": attr.label(default = "//tools/install:make_wheel", executable = True, cfg = "exec"),
    },
)
