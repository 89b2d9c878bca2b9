# What an installed togsim runs on. Building and testing it need none of this: Bazel has its own pinned environment.
name: togsim
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - mlir=19.1.7
  - mlir-python-bindings=19.1.7
  - llvm-tools-22
  - clang-19
  - lld=19
  - libstdcxx>=14
  - attrs
  - distributed
  - matplotlib-base
  - numpy
  - plotly
  - pyelftools
  - pyyaml
  - rich
  - transformers=5.17
  - pip
  - pip: [loky==3.7.0, optuna==5.1.0, spike==0.0.5.dev20]
