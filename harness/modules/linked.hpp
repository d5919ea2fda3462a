// How a module hands over the functions of the library that it links.
//
// The module holds a pointer to each, which the dynamic loader fills in as it would for any
// program: with the right version of the symbol, and from LD_PRELOAD first. The program defines a
// function of the same name that calls through the pointer, so its other code uses the library's
// own header.
#pragma once

#include <cstddef>
#include <tuple>

namespace pairqual {

template <class Function>
struct PartsOfCall;

template <class Returned, class... Parameters>
struct PartsOfCall<Returned(Parameters...)> {
  using Result = Returned;
  template <std::size_t at>
  using Parameter = std::tuple_element_t<at, std::tuple<Parameters...>>;
};

}  // namespace pairqual

// NOLINTBEGIN(bugprone-macro-parentheses)

// In the module.
#define PAIRQUAL_HAND_OVER(name, count) extern "C" const auto pairqual_##name = &name;

// In the program, outside any namespace. `count` is the number of parameters. A test may define the
// function itself. If the program exported it, the module's pointer would lead back here.
#define PAIRQUAL_STAND_FOR(name, count)                                                       \
  extern "C"                                                                                  \
      [[gnu::weak, gnu::visibility("hidden")]] pairqual::PartsOfCall<decltype(name)>::Result( \
          name)(PAIRQUAL_PARAMETERS_##count(name))

#define PAIRQUAL_FORWARD(module, name, count)                    \
  PAIRQUAL_STAND_FOR(name, count) {                              \
    static const auto call = module.get<decltype(&name)>(#name); \
    return call(PAIRQUAL_ARGUMENTS_##count);                     \
  }

#define PAIRQUAL_PARAMETER(name, at) pairqual::PartsOfCall<decltype(name)>::Parameter<at> p##at
#define PAIRQUAL_PARAMETERS_0(name)
#define PAIRQUAL_PARAMETERS_1(name) PAIRQUAL_PARAMETER(name, 0)
#define PAIRQUAL_PARAMETERS_2(name) PAIRQUAL_PARAMETERS_1(name), PAIRQUAL_PARAMETER(name, 1)
#define PAIRQUAL_PARAMETERS_3(name) PAIRQUAL_PARAMETERS_2(name), PAIRQUAL_PARAMETER(name, 2)
#define PAIRQUAL_PARAMETERS_4(name) PAIRQUAL_PARAMETERS_3(name), PAIRQUAL_PARAMETER(name, 3)
#define PAIRQUAL_PARAMETERS_5(name) PAIRQUAL_PARAMETERS_4(name), PAIRQUAL_PARAMETER(name, 4)
#define PAIRQUAL_PARAMETERS_6(name) PAIRQUAL_PARAMETERS_5(name), PAIRQUAL_PARAMETER(name, 5)
#define PAIRQUAL_ARGUMENTS_0
#define PAIRQUAL_ARGUMENTS_1 p0
#define PAIRQUAL_ARGUMENTS_2 p0, p1
#define PAIRQUAL_ARGUMENTS_3 p0, p1, p2
#define PAIRQUAL_ARGUMENTS_4 p0, p1, p2, p3
#define PAIRQUAL_ARGUMENTS_5 p0, p1, p2, p3, p4

// NOLINTEND(bugprone-macro-parentheses)
