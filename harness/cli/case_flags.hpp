// The flags that say which cases to run.
#pragma once

#include "cases/catalogue.hpp"
#include "harness/cli/command.hpp"

namespace pairqual {

class CaseFlags {
 public:
  // The flags that shape the catalogue and choose from it.
  void declare(Flags& flags);
  void declare_one_off(Flags& flags);

  // After parsing. With no --level and no --cases, those of `fallback`. Throws InputError.
  [[nodiscard]] std::vector<Case> chosen(Level fallback) const;
  // Whether the user picked the cases, and not a level.
  [[nodiscard]] bool named() const { return !patterns_.empty() || !files_.empty() || one_off_; }
  [[nodiscard]] const BandwidthShape& bandwidth() const { return bandwidth_; }

 private:
  OneOff& one_off() { return one_off_ ? *one_off_ : one_off_.emplace(); }

  std::optional<Level> level_;
  std::vector<std::string> patterns_;
  std::vector<std::string> files_;
  BandwidthShape bandwidth_;
  std::optional<OneOff> one_off_;
};

}  // namespace pairqual
