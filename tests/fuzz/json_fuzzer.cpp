// Input: a byte that picks the instruction set, a byte for the size of a chunk, then a document.
// However threads split it, it must give the same columns, or the same error.
#include <cstdlib>

#include "base/parallel.hpp"
#include "checks.hpp"
#include "io/json/document.hpp"

namespace boxscore::fuzz {
namespace {

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// The values of a column, without what depends on how the list was split.
std::string contents(const Column& column, size_t rows) {
  if (column.fault) return describe(column.fault->row, column.fault->description);
  if (column.rows == 0) return "absent";
  require(column.rows == rows);
  std::string text(bytes_of<int32_t>(column.missing));
  if (column.kind == FieldKind::id) {
    for (const int32_t code : column.cells) {
      if (code >= 0) text += describe(column.ids[code].integer, column.ids[code].text, ',');
    }
  } else if (column.kind == FieldKind::mask) {
    for (const MaskEntry& mask : column.masks) {
      const size_t size = mask.end - mask.begin;
      text += describe(mask.form, ',', mask.height, ',', mask.width);
      text += mask.form == MaskEntry::kCompressed
                  ? bytes_of(std::span(column.text).subspan(mask.begin, size))
                  : bytes_of(std::span(column.numbers).subspan(mask.begin, size));
    }
  } else {
    text.append(bytes_of<int32_t>(column.cells)).append(bytes_of<double>(column.numbers));
  }
  return text;
}

std::string read(std::string_view text, size_t chunk_bytes, size_t threads) {
  const std::vector<Field> fields{{"id", FieldKind::id},
                                  {"score", FieldKind::number},
                                  {"iscrowd", FieldKind::flag},
                                  {"bbox", FieldKind::numbers},
                                  {"attributes", FieldKind::rotation},
                                  {"keypoints", FieldKind::numbers, /*replaces_box=*/true},
                                  {"segmentation", FieldKind::mask}};
  set_num_threads(threads);
  try {
    json::Document document = json::read_document(
        json::Source(text), {{{"", fields}, {"annotations", fields}}, {"categories"}, chunk_bytes});
    std::string result;
    for (auto& [name, columns] : document.lists) {
      for (Column& column : columns) {
        column.unpack();
        result += name + contents(column, columns.rows);
      }
    }
    for (const auto& [name, section] : document.texts) result += name + section;
    return result;
  } catch (const InputError& error) {
    return error.what();
  }
}

// The C library must agree on the first number of the text.
void check_number(std::string_view text) {
  std::string padded(json::kPadding, '7');
  padded.append(text.substr(std::min(text.find_first_of("-0123456789"), text.size())));
  padded.append(json::kPadding, '\0');
  const char* start = padded.data() + json::kPadding;
  const json::ParsedNumber parsed = json::parse_number(start);
  if (!parsed.is_valid) return;
  require(parsed.value == std::strtod(std::string(start, parsed.end).c_str(), nullptr));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data) + 2, size - 2);
  choose_simd_target(0);
  const std::string whole = read(text, json::kChunkBytes, 1);
  choose_simd_target(data[0]);
  require(read(text, 1 + data[1], data[1] % 8 == 7 ? 3 : 1) == whole);
  check_number(text);
  return 0;
}

}  // namespace boxscore::fuzz
