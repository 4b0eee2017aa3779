#include "tests/support/gated_site.hpp"

namespace potluck::test {

GatedSite::GatedSite(std::uint32_t nodes, std::uint32_t slots, const Words& options) {
  write("../gates/bin/await-gate", R"sh(#!/bin/sh
    for _ in $(seq 6000); do test -e "${0%/bin/*}/$1" && exit; sleep 0.05; done; exit 1)sh");
  shell("chmod -R a+rx ../gates");
  start({.nodes = nodes, .slots = slots, .node_options = Words{"--expose", root() + "/gates"} + options},
        Ports::steady);
}

void GatedSite::open(const std::string& gate) const { write("../gates/" + gate, ""); }

void GatedSite::await_running(const std::string& job, int tasks, std::uint32_t asked) const {
  REQUIRE(eventually([&] { return count(job, "running", asked) == tasks; }));
}

}  // namespace potluck::test
