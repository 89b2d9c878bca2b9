"""The macros that BUILD files use.

Each Python macro adds a test, NAME_imports, which fails unless every import in `srcs` comes from the standard library,
from `srcs`, or from a target that `deps` lists itself. Third-party packages are //third_party:NAME.
"""

load("//tools/checks:imports.bzl", "imports_test")
load(":layers.bzl", "layer_visibility")

# Packages in the user's home must not shadow the pinned ones.
_ENVIRONMENT = {"PYTHONNOUSERSITE": "1"}

def py_module(name, srcs, deps = [], imports = ["src"], visibility = None, **kwargs):
    """A library of some modules. Under pkgs/ it is visible to the layers that may use its package.

    Args:
      name: the target's name.
      srcs: its Python files.
      deps: every target that they import.
      imports: the folders, relative to the BUILD file, in which module names start.
      visibility: overrides what layers.bzl gives.
      **kwargs: passed to py_library.
    """
    native.py_library(
        name = name,
        srcs = srcs,
        deps = deps,
        imports = imports,
        visibility = visibility or layer_visibility(),
        **kwargs
    )
    imports_test(name = name + "_imports", srcs = srcs, deps = deps, imports = imports)

def py_package(name, deps = [], data = [], **kwargs):
    """A library of everything under src/: modules as sources, and other files, such as py.typed, as data."""
    py_module(
        name = name,
        srcs = native.glob(["src/**/*.py"]),
        data = data + native.glob(["src/**"], exclude = ["**/*.py", "**/__pycache__/**"]),
        deps = deps,
        **kwargs
    )

def py_tool(name, srcs, deps = [], **kwargs):
    """A program for `bazel run` or for a genrule. Its first source is the entry point."""
    native.py_binary(name = name, srcs = srcs, main = srcs[0], deps = deps, env = _ENVIRONMENT, **kwargs)
    imports_test(name = name + "_imports", srcs = srcs, deps = deps)

def pytest_test(name, srcs, deps = [], data = [], args = [], size = "medium", env = {}, **kwargs):
    """One pytest process. It honours `shard_count` and --test_filter, and offers the `golden` fixture.

    Args:
      name: the target's name.
      srcs: files named test_*.py, and any helper modules beside them.
      deps: every target that they import, apart from pytest.
      data: files that the tests read, such as goldens.
      args: further arguments for pytest.
      size: Bazel's test size.
      env: further environment variables.
      **kwargs: passed to py_test.
    """
    deps = [dep for dep in deps if dep != "//third_party:pytest"] + ["//third_party:pytest"]
    tests = [src for src in srcs if src.split("/")[-1].startswith("test_")]
    if not tests:
        fail("{} has no source named test_*.py".format(name))
    native.py_test(
        name = name,
        size = size,
        srcs = srcs + ["//tools:pytest_main.py"],
        main = "//tools:pytest_main.py",
        args = args + ["$(rootpath {})".format(test) for test in tests],
        data = data + ["//:pyproject.toml"],
        deps = deps,
        env = _ENVIRONMENT | env,
        **kwargs
    )
    imports_test(name = name + "_imports", srcs = srcs, deps = deps, imports = ["tests", "."])

def pytest_files(name, srcs, helpers = [], **kwargs):
    """A pytest_test for each file of `srcs`, named after the file, and a suite `name` of them all."""
    names = [src.split("/")[-1].removesuffix(".py") for src in srcs]
    for test, src in zip(names, srcs):
        pytest_test(name = test, srcs = [src] + helpers, **kwargs)
    native.test_suite(name = name, tests = names)

def native_library(name, module, deps, folder = "src", **kwargs):
    """A Python extension module, bound with nanobind. List it in the package's `data`.

    Args:
      name: the target's name.
      module: the module's full name, such as togsim_spike._spike. Its types go in a .pyi file of the same name.
      deps: the libraries that its sources include, apart from nanobind.
      folder: the folder, relative to the BUILD file, in which module names start.
      **kwargs: passed to cc_binary.
    """
    library = "{}/{}.cpython-312-x86_64-linux-gnu.so".format(folder, module.replace(".", "/"))
    native.cc_binary(
        name = library,
        copts = [
            "-fno-strict-aliasing",
            "-fvisibility=hidden",
        ],
        linkshared = True,
        # With a domain of its own, the module shares no types or exception translators with other nanobind modules.
        local_defines = ["NB_DOMAIN=" + module.replace(".", "_")],
        deps = deps + ["//third_party:nanobind"],
        **kwargs
    )
    native.alias(name = name, actual = library, testonly = kwargs.get("testonly", False))

def gtest_test(name, srcs, deps = [], size = "small", **kwargs):
    """A C++ test, with gtest and its main function."""
    native.cc_test(name = name, size = size, srcs = srcs, deps = deps + ["//third_party:gtest"], **kwargs)

def environment_package(name, modules, **kwargs):
    """A package of the conda environment. Depending on it permits importing `modules`."""
    native.py_library(name = name, tags = ["module=" + module for module in modules], **kwargs)
