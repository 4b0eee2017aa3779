#include "config/settings.hpp"

#include "config/bad_input.hpp"
#include "node/host/daemon.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

using config::SettingsText;

std::string complaint(const std::string& yaml) {
  try {
    host::check_settings(config::settings_from_yaml(yaml, "config.yaml"));
    return "accepted";
  } catch (const BadInput& error) {
    return error.what();
  }
}

TEST_CASE("settings come back from their file as they were typed") {
  const SettingsText text{{"name", {"no"}},           {"cluster", {"010"}},
                          {"listen", {"[::1]:0"}},    {"label", {"a=b: c", "d=#"}},
                          {"policy", {"k-site:k=3"}}, {"advertise", {"null"}}};
  CHECK(config::settings_from_yaml(config::settings_to_yaml(text), "") == text);
  CHECK(config::settings_from_yaml(config::settings_to_yaml({}), "").empty());
  CHECK(config::parse_settings(text).listen == Address{"::1", 0});
}

TEST_CASE("a file may be written as people write them") {
  const SettingsText text =
      config::settings_from_yaml("\xef\xbb\xbf---\r\nslots: 08\r\nno_listen: Yes\r\nlabel: {gpu: a}\r\nname:\r\n", "");
  const config::Settings settings = config::parse_settings(text);
  CHECK(settings.slots == 8);
  CHECK(settings.no_listen);
  CHECK(settings.labels == std::vector<Label>{{"gpu", "a"}});
  CHECK(settings.name.empty());
  CHECK(config::settings_from_yaml("# Mine\rslots: 0\r", "") == SettingsText{{"slots", {"0"}}});
}

TEST_CASE("the annotated example is valid, and shows every setting") {
  const Bytes example = host::read_file(POTLUCK_SOURCE_DIR "/config/example.yaml").value();
  CHECK(config::parse_settings(config::settings_from_yaml(example, "")).slots == 4);
  for (const config::Setting& setting : config::all_settings()) CHECK_CONTAINS(example, std::string(setting.key) + ":");
}

TEST_CASE("mistakes are named with their line") {
  CHECK_CONTAINS(complaint("name: a\nslot: 2\n"), "config.yaml:2: there is no setting 'slot'");
  CHECK_CONTAINS(complaint("slots: 2\nslots: 3\n"), "config.yaml:2: 'slots' is set twice");
  CHECK_CONTAINS(complaint("slots: many\n"), "config.yaml:1: slots must be a whole number");
  CHECK_CONTAINS(complaint("name: \"a\nslots: 2\n"), "quote left open");
  CHECK_CONTAINS(complaint("label: &a [*a]\n"), "must be a value");
  CHECK_CONTAINS(complaint("slots: [1\n"), "not valid YAML");
  for (const char* labels : {"gpu = 1", "a=1,b=2"})
    CHECK_CONTAINS(complaint(std::string("label: ") + labels), "each label apart");
  CHECK_CONTAINS(complaint("label: [a=1, a=2]"), "set twice");
  for (const char* keepers : {"0", "4"})
    CHECK_CONTAINS(complaint(std::string("keepers: ") + keepers), "keepers must be a whole number from 1 to 3");
  CHECK_CONTAINS(complaint("listen: 7656\n"), "HOST:PORT");
  CHECK_CONTAINS(complaint("exit-when-idle: 5\n"), "with its unit");
  CHECK_CONTAINS(complaint("policy: fastest\n"), "choose from adaptive");
  CHECK_CONTAINS(complaint("policy: sender:prbes=2\n"), "it takes threshold, probes");
  CHECK_CONTAINS(complaint("policy: k-site:k=0\n"), "k must be a whole number from 1");
}

TEST_CASE("a change replaces one key, and an empty value restores the default") {
  const SettingsText before{{"name", {"a"}}, {"label", {"x=1", "y=2"}}, {"no-listen", {"true"}}};
  CHECK(config::merged(before, {{"label", {""}}, {"listen", {"h:1"}}}) ==
        SettingsText{{"name", {"a"}}, {"listen", {"h:1"}}});
}

}  // namespace
}  // namespace potluck::test
