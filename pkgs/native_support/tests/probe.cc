// An extension module that shows the tests what C++ sees.
#include "pkgs/native_support/cc/gil.h"
#include "pkgs/native_support/cc/settings.h"

namespace togsim {
namespace {

template <class T>
T Read(nanobind::dict values, const std::string& name) {
  return Settings(values).Get<T>(name);
}

NB_MODULE(probe, module) {
  module.def("integer", Read<int64_t>);
  module.def("real", Read<double>);
  module.def("flag", Read<bool>);
  module.def("text", Read<std::string>);
  module.def("texts", Read<std::vector<std::string>>);
  module.def("reals_by_name", Read<std::map<std::string, double>>);
  module.def("optional_dict", Read<std::optional<nanobind::dict>>);
  module.def("sleep_without_gil", [](unsigned microseconds) {
    const ScopedGilRelease released;
    usleep(microseconds);
  });
}

}  // namespace
}  // namespace togsim
