// Input: a snapshot's tape. It is either rejected, or survives being decoded and written again.
#include <bit>
#include <vector>

#include "checks.hpp"
#include "io/snapshot_tape.hpp"

namespace boxscore::fuzz {
namespace {

using snapshot::Tag;

// Logs what is decoded, and writes it to a new tape.
struct Copier {
  struct Value {};
  using Event = std::pair<Tag, uint64_t>;

  Value real(double value) {
    events.emplace_back(Tag::float64, std::bit_cast<uint64_t>(value));
    writer.write_float(value);
    return {};
  }
  Value integer(uint32_t value) { return start(Tag::integer, value); }
  Value external(uint32_t index) { return start(Tag::external, index); }
  Value list(size_t size, const auto& next) { return container(Tag::list, size, size, next); }
  Value tuple(size_t size, const auto& next) { return container(Tag::tuple, size, size, next); }
  Value dict(size_t size, const auto& next) { return container(Tag::dict, size, 2 * size, next); }

  Value start(Tag tag, size_t number) {
    events.emplace_back(tag, number);
    writer.write(tag, number);
    return {};
  }

  Value container(Tag tag, size_t size, size_t values, const auto& next) {
    start(tag, size);
    for (size_t i = 0; i < values; ++i) next();
    return {};
  }

  std::vector<Event> events;
  snapshot::TapeWriter writer;
};

void check_tape(std::span<const uint8_t> tape) {
  Copier first, second;
  try {
    snapshot::TapeReader(tape, first).read();
  } catch (const InputError&) {
    return;
  }
  const Buffer<uint8_t> copy = std::move(first.writer).finish();
  snapshot::TapeReader(copy, second).read();
  require(second.events == first.events);
  require(std::move(second.writer).finish() == copy);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check_tape({data, size});
  return 0;
}

}  // namespace boxscore::fuzz
