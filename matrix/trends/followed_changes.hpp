// Whether a drop follows a version or an event, which each device may get in another run.
#pragma once

#include <vector>

#include "matrix/trends/slowdowns.hpp"

namespace pairqual::trends {

using TrackChanges = std::vector<std::vector<Change>>;  // by track

// If a change explains the figures about as well as its date does, sets the changes of `slow`, and
// makes it about those of `tracks` that got them. `fit` must know all of `tracks`.
void follow_changes(const SpeedTable& table, const TrackChanges& changes, const TrackList& tracks,
                    StepFit& fit, SlowGroup& slow);

// Gives it the scope that its devices fill, among those on `tracks`: one device, a host, a model.
void name_the_devices(const SpeedTable& table, const TrackList& tracks, SlowGroup& slow);

}  // namespace pairqual::trends
