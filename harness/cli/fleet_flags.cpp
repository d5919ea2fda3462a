#include "harness/cli/fleet_flags.hpp"

#include "base/text.hpp"

namespace pairqual {

void declare_fleet_flags(Flags& flags, RunOptions& options) {
  flags
      .value("-d,--devices,--device", "LIST",
             "mlx5_0,mlx5_1:2 or 5,6 or 0,2-4 or node1/mlx5_0 or 'mlx5_*'; ^ excludes (every port)",
             [&](const std::string& text) {
               // An unset shell variable must not widen a run to every device.
               if (trim(text).empty()) throw InputError("the list is empty");
               options.devices += (options.devices.empty() ? "" : ",") + text;
             })
      .takes = Flag::Takes::many_values;
  flags.value("--host-name", "NAME", "This host's name in the records, where containers change it",
              [&](const std::string& text) {
                if (text.empty() || text.find_first_of("/,:;*?[^ ") != std::string::npos) {
                  throw InputError(
                      "a host's name cannot be empty, or hold a space or any of / , : ; * ? [ ^");
                }
                options.host_name = text;
              });
  flags.value("--backend", "NAME", "verbs (default), or sim for simulated devices",
              [&](const std::string& text) {
                options.survey.backend = parse_enum<Backend>("backend", text);
              });
  flags.value("--sim-devices", "N", "How many simulated devices each host has (4)",
              [&](const std::string& text) {
                options.survey.sim_devices = static_cast<std::uint32_t>(parse_number(text, 1, 256));
              });
  flags.value("-x,--gid-index", "N", "One index, or mlx5_0=3,mlx5_1=5 (chosen for each pair)",
              [&](const std::string& text) { options.gids = GidChoices::parse(text); });
}

}  // namespace pairqual
