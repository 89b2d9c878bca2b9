// Reads settings by name from a Python dict, each as the C++ type that its reader asks for.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace togsim {

// A view of the dict, so nothing in it is lost on the way. Use it while holding the GIL, to fill plain structs.
class Settings {
 public:
  explicit Settings(nanobind::dict values) : values_(std::move(values)) {}

  // T is int64_t, double, bool, std::string or nanobind::dict, or a std::vector, std::map or std::optional of those.
  // Throws std::invalid_argument if the setting is missing or has another type. An integer may be read as a double.
  template <class T>
  T Get(const std::string& name) const {
    if (!values_.contains(name.c_str())) throw std::invalid_argument("the setting " + name + " is missing");
    const nanobind::object value = values_[name.c_str()];
    if (T result{}; nanobind::try_cast(value, result)) return result;
    throw std::invalid_argument("the setting " + name +
                                " has the wrong type or is out of range: " + nanobind::repr(value).c_str());
  }

  int64_t Integer(const std::string& name) const { return Get<int64_t>(name); }
  double Real(const std::string& name) const { return Get<double>(name); }
  bool Flag(const std::string& name) const { return Get<bool>(name); }
  std::string Text(const std::string& name) const { return Get<std::string>(name); }

 private:
  nanobind::dict values_;
};

}  // namespace togsim
