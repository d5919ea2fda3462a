// The reasons that are recorded for the pairs which a screen has ruled out.
#pragma once

#include <string_view>

#include "matrix/plan/screen.hpp"

namespace pairqual {

class ScreenReasons {
 public:
  // `tested` is what failed, such as a case's name. The screen must outlive this.
  ScreenReasons(const Screen& screen, std::string_view tested);

  // The pair must be ruled out.
  [[nodiscard]] const std::string& of(Pair pair) const;

 private:
  const Screen& screen_;
  std::vector<std::string> of_device_;
  std::string of_groups_;
};

}  // namespace pairqual
