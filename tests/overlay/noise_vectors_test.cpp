// The handshake against the vectors of cacophony, an independent implementation.

#include <nlohmann/json.hpp>

#include "node/host/posix.hpp"
#include "overlay/noise.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

Bytes from_hex(const std::string& digits) {
  Bytes bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

void play(const nlohmann::json& vector) {
  const auto party = [&vector](noise::Side side, const std::string& prefix) {
    return noise::Handshake(side, from_hex(vector[prefix + "prologue"]),
                            sodium::ExchangePair(sodium::Key(from_hex(vector[prefix + "static"]))),
                            sodium::Key(from_hex(vector[prefix + "ephemeral"])));
  };
  std::array parties{party(noise::Side::initiator, "init_"), party(noise::Side::responder, "resp_")};
  const auto& messages = vector["messages"];
  for (std::size_t index = 0; index < 3; ++index) {
    CHECK(parties.at(index % 2).write(from_hex(messages[index]["payload"])) == from_hex(messages[index]["ciphertext"]));
    CHECK(parties.at(1 - (index % 2)).read(from_hex(messages[index]["ciphertext"])) ==
          from_hex(messages[index]["payload"]));
  }
  for (const noise::Handshake& each : parties) CHECK(each.handshake_hash() == from_hex(vector["handshake_hash"]));

  std::array transports{parties[0].split(), parties[1].split()};
  REQUIRE(messages.size() > 4);
  for (std::size_t index = 3; index < messages.size(); ++index) {
    Bytes sealed;
    Bytes plain;
    transports.at(index % 2).sending.encrypt("", from_hex(messages[index]["payload"]), sealed);
    CHECK(sealed == from_hex(messages[index]["ciphertext"]));
    CHECK(transports.at(1 - (index % 2)).receiving.decrypt("", sealed, plain));
    CHECK(plain == from_hex(messages[index]["payload"]));
  }
}

TEST_CASE("the published vectors" * doctest::skip(reference_data == nullptr)) {
  const auto file = nlohmann::json::parse(host::read_file(std::string(reference_data) + "/noise/vectors.json").value());
  int played = 0;
  for (const auto& vector : file["vectors"]) {
    if (vector["protocol_name"] != "Noise_XX_25519_ChaChaPoly_BLAKE2b") continue;
    play(vector);
    ++played;
  }
  CHECK(played > 0);
}

}  // namespace
}  // namespace potluck::test
