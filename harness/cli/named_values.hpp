// Flags of the form NAME=VALUE, which may be given more than once.
#pragma once

#include <map>
#include <string>

#include "harness/cli/command.hpp"

namespace pairqual {

inline void add_named_values(Flags& flags, std::string names, std::string help,
                             std::map<std::string, std::string>& into) {
  const auto set = [&into](const std::string& given) {
    const std::size_t equals = given.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InputError("'" + given + "' is not of the form NAME=VALUE");
    }
    if (!into.emplace(given.substr(0, equals), given.substr(equals + 1)).second) {
      throw InputError("'" + given.substr(0, equals) + "' is given more than once");
    }
  };
  flags.value(std::move(names), "NAME=VALUE", std::move(help), set).takes =
      Flag::Takes::many_values;
}

}  // namespace pairqual
