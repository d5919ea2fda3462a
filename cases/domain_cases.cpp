// Protection domains: together, isolated, and through their lifecycles.
#include "cases/families.hpp"

namespace pairqual {
namespace {

constexpr int cycles = 16;

Case concurrent_domains() {
  CaseBuilder c{
      "domains.concurrent", Level::quick,
      "Four domains post before any is polled: GET, GET, PUT, PUT and a consumer in each"};
  constexpr DomainIndex domains = 4;
  for (DomainIndex domain = 0; domain < domains; ++domain) c.open();
  for (DomainIndex domain = 0; domain < domains; ++domain) {
    c.verify(c.get({.bytes = 256, .domain = domain}));
    const StepIndex fetched = c.get({.bytes = 64_KiB, .domain = domain});
    c.verify(c.put({.bytes = 256, .domain = domain}));
    c.verify(c.put({.bytes = 64_KiB, .domain = domain}));
    c.verify(c.consume(fetched));
  }
  return c.build();
}

struct Parting {
  StepIndex released;
  StepIndex survived;
};

// Releases `passing` while `steady` sends, and shows that `steady` works afterwards.
Parting release_beside(CaseBuilder& c, DomainIndex passing, DomainIndex steady, StepIndex after) {
  const StepIndex across =
      c.put({.bytes = 1_MiB, .posting = {.chunk = 64_KiB}, .domain = steady, .after = {after}});
  c.verify(across);
  const StepIndex released = c.release(passing, {across});
  return {released, c.verify(c.get({.bytes = 64_KiB, .domain = steady, .after = {released}}))};
}

Case domain_lifecycle() {
  CaseBuilder c{"domains.lifecycle", Level::standard,
                "One domain is released and recreated three times while another keeps sending"};
  const DomainIndex steady = c.open();
  DomainIndex passing = c.open();
  for (int cycle = 0; cycle < 3; ++cycle) {
    const StepIndex used = c.verify(c.put({.bytes = 64_KiB, .domain = passing}));
    passing = c.open({}, {release_beside(c, passing, steady, used).released});
  }
  c.verify(c.put({.bytes = 64_KiB, .domain = passing}));
  return c.build();
}

Case mixed_domains() {
  CaseBuilder c{"domains.mixed", Level::by_name,
                "A verbs domain and a libfabric domain send at once; each outlives the other"};
  const auto send = [&](DomainIndex domain) {
    return c.verify(c.put({.bytes = 1_MiB, .posting = {.chunk = 64_KiB}, .domain = domain}));
  };
  // The second backend works alone first, so that a fault of its own is not held against the pair.
  // It uses the later sizes, as small requests hide a wrong MTU and take other ways in a provider.
  const DomainIndex beside = c.open({.beside = true});
  const StepIndex alone = send(beside);
  DomainIndex own =
      c.open({}, {c.verify(c.get({.bytes = 64_KiB, .domain = beside, .after = {alone}}))});
  const StepIndex own_sent = send(own);
  const StepIndex beside_sent = send(beside);
  const StepIndex answer =
      c.verify(c.get({.bytes = 64_KiB, .domain = own, .after = {beside_sent}}));
  c.verify(c.get({.bytes = 64_KiB, .domain = beside, .after = {own_sent}}));
  own = c.open({}, {release_beside(c, own, beside, answer).survived});
  release_beside(c, beside, own, send(own));
  return c.build();
}

Case isolated_domains() {
  CaseBuilder c{
      "domains.isolation", Level::full,
      "One domain's key is refused in another, and the first still works after that error"};
  const DomainIndex owner = c.open();
  const DomainIndex stranger = c.open();
  const StepIndex refused = c.trespass(stranger, owner, 1_KiB);
  c.verify(c.put({.bytes = 64_KiB, .domain = owner, .after = {refused}}));
  c.verify(c.get({.bytes = 64_KiB, .domain = owner, .after = {refused}}));
  return c.build();
}

Case recreated(std::string name, std::string purpose, bool with_traffic) {
  CaseBuilder c{std::move(name), Level::full, std::move(purpose)};
  std::vector<StepIndex> previous;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    const DomainIndex domain = c.open({}, previous);
    if (with_traffic) c.verify(c.put({.bytes = 4_KiB, .domain = domain}));
    previous = {c.release(domain)};
  }
  // One transfer shows that the device still works, and makes a pass mean that the path does.
  c.verify(c.put({.bytes = 4_KiB, .domain = c.open({}, previous)}));
  return c.build();
}

Case reused() {
  CaseBuilder c{"lifecycle.reuse", Level::full, "Create once and send 64 times; counts leaks"};
  c.open();
  std::vector<StepIndex> previous;
  for (int send = 0; send < 64; ++send) {
    previous = {c.verify(c.put({.bytes = 4_KiB, .after = previous}))};
  }
  return c.build();
}

Case counting_leaks(Case workload) {
  workload.counts_leaks = true;
  return workload;
}

}  // namespace

void add_domain_cases(std::vector<Case>& all) {
  all.push_back(concurrent_domains());
  all.push_back(domain_lifecycle());
  all.push_back(isolated_domains());
  all.push_back(mixed_domains());
  all.push_back(counting_leaks(recreated(
      "lifecycle.idle", "Create and destroy 16 times with no traffic; counts leaks", false)));
  all.push_back(counting_leaks(reused()));
  all.push_back(counting_leaks(
      recreated("lifecycle.churn", "Create, send and destroy 16 times; counts leaks", true)));
}

}  // namespace pairqual
