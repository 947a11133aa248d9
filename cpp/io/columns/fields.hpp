// Filling columns from values, whether those are JSON text or Python objects.
//
// A Value is json::Scanner or PythonValue. `type()` tells what it is, and then exactly one of these
// calls consumes it:
//
//   double number();
//   bool boolean();
//   std::string_view text();
//   void skip();
//   int32_t number_code(IdDictionary&);    The code of an id, or -1 if it is no exact integer.
//   void append_numbers(Buffer<double>&);  An item of a list, and maybe the numbers after it.
//   void each_item(visit(Value&));
//   void each_member(visit(std::string_view key, Value&));
#pragma once

#include <cmath>
#include <string>

#include "base/errors.hpp"
#include "io/columns/columns.hpp"

namespace boxscore {

enum class ValueType : uint8_t { null, boolean, number, text, list, object, other };

inline const char* name_of(ValueType type) {
  constexpr const char* kNames[] = {
      "null", "true or false", "a number", "text", "a list", "an object", "another kind of value"};
  return kNames[static_cast<size_t>(type)];
}

// The float 7.0 is the id 7, but beyond 2^53 a float cannot tell neighboring ids apart.
inline bool is_exact_integer(double number) {
  return std::abs(number) <= 0x1p53 && number == static_cast<double>(static_cast<int64_t>(number));
}

constexpr const char* kInexactId = "a number that is not an exact integer";

inline int32_t float_code(double number, IdDictionary& ids) {
  return is_exact_integer(number) ? ids.code(static_cast<int64_t>(number)) : -1;
}

// Reads one value into one row of a column.
template <class Value>
class FieldReader {
 public:
  FieldReader(Column& column, size_t row) : column_(column), row_(row) {}

  [[gnu::always_inline]] void read(Value& value) {
    if (column_.rows != row_) [[unlikely]] {
      column_.seek(row_);
    }
    // With a case for every kind, this becomes an indirect jump, and reading takes a third longer.
    switch (column_.kind) {
      case FieldKind::id:
        return read_id(value);
      case FieldKind::number:
      case FieldKind::flag:
        return read_number(value);
      case FieldKind::numbers:
        return read_list(value);
      default:
        return read_nested(value);
    }
  }

 private:
  [[gnu::noinline]] void read_nested(Value& value) {
    if (column_.kind == FieldKind::rotation) return read_rotation(value);
    read_mask(value);
  }

  [[gnu::always_inline]] void read_id(Value& value) {
    if (value.type() == ValueType::number) {
      const int32_t code = value.number_code(column_.ids);
      if (code < 0) return fault(kInexactId);
      column_.cells.push_back(code);
    } else if (value.type() == ValueType::text) {
      column_.cells.push_back(column_.ids.code({Id::Form::text, 0, value.text()}));
    } else {
      return skip_null_or_reject(value);
    }
    ++column_.rows;
  }

  [[gnu::always_inline]] void read_number(Value& value) {
    if (value.type() == ValueType::number) {
      column_.numbers.push_back(value.number());
    } else if (value.type() == ValueType::boolean && column_.kind == FieldKind::flag) {
      column_.numbers.push_back(value.boolean() ? 1 : 0);
    } else {
      return skip_null_or_reject(value);
    }
    ++column_.rows;
  }

  // Only CVAT's attributes have a rotation. Those of other tools may be anything.
  void read_rotation(Value& attributes) {
    if (attributes.type() != ValueType::object) return attributes.skip();
    attributes.each_member([&](std::string_view key, Value& member) {
      if (key != "rotation") return member.skip();
      column_.seek(row_);
      read_number(member);
    });
  }

  void read_list(Value& value) {
    if (value.type() != ValueType::list) return skip_null_or_reject(value);
    const size_t length = append_numbers(value, "a list that holds ");
    if (length > kMaxRows) return fault("a list that is too long");
    column_.cells.push_back(static_cast<int32_t>(length));
    ++column_.rows;
  }

  void read_mask(Value& value) {
    if (value.type() == ValueType::list) {
      column_.masks.push_back(read_polygons(value));
    } else if (value.type() == ValueType::object) {
      column_.masks.push_back(read_rle(value));
    } else {
      return skip_null_or_reject(value);
    }
    ++column_.rows;
  }

  MaskEntry read_polygons(Value& parts) {
    const int64_t begin = std::ssize(column_.numbers);
    parts.each_item([&](Value& part) {
      if (part.type() != ValueType::list) return reject(part, "a list that holds ");
      const size_t length_at = column_.numbers.size();
      column_.numbers.push_back(0);
      const size_t length = append_numbers(part, "a polygon that holds ");
      column_.numbers[length_at] = static_cast<double>(length);
    });
    const int64_t end = std::ssize(column_.numbers);
    return {begin == end ? MaskEntry::kAbsent : MaskEntry::kPolygons, 0, 0, begin, end};
  }

  MaskEntry read_rle(Value& rle) {
    MaskEntry mask{MaskEntry::kAbsent, /*height=*/-1, 0, 0, 0};
    rle.each_member([&](std::string_view key, Value& member) {
      if (key == "size") return read_size(member, mask);
      if (key != "counts") return member.skip();
      if (member.type() == ValueType::text) {
        mask.form = MaskEntry::kCompressed;
        mask.begin = std::ssize(column_.text);
        extend(column_.text, member.text());
        mask.end = std::ssize(column_.text);
      } else if (member.type() == ValueType::list) {
        mask.form = MaskEntry::kCounts;
        mask.begin = std::ssize(column_.numbers);
        mask.end = mask.begin + static_cast<int64_t>(append_numbers(member, "counts that hold "));
      } else {
        reject(member, "counts that are ");
      }
    });
    if (mask.form == MaskEntry::kAbsent) fault("an object without counts");
    if (mask.height < 0) fault("an object without a size of two whole numbers");
    return mask;
  }

  void read_size(Value& size, MaskEntry& mask) {
    if (size.type() != ValueType::list) return reject(size, "a size that is ");
    const size_t first = column_.numbers.size();
    if (append_numbers(size, "a size that holds ") == 2) {
      const double height = column_.numbers[first], width = column_.numbers[first + 1];
      const bool is_valid = is_exact_integer(height) && is_exact_integer(width) && width >= 0;
      mask.height = is_valid ? static_cast<int64_t>(height) : -1;
      mask.width = is_valid ? static_cast<int64_t>(width) : -1;
    }
    column_.numbers.resize(first);
  }

  // Returns the length of the list. `context` begins the description of an item that is no number.
  size_t append_numbers(Value& list, const char* context) {
    const size_t before = column_.numbers.size();
    list.each_item([&](Value& item) {
      if (item.type() != ValueType::number) [[unlikely]] {
        return reject(item, context);
      }
      item.append_numbers(column_.numbers);
    });
    return column_.numbers.size() - before;
  }

  // A null counts as a missing field; anything else that is unexpected is a fault.
  void skip_null_or_reject(Value& value) {
    if (value.type() == ValueType::null) return value.skip();
    reject(value, "");
  }

  [[gnu::cold]] void reject(Value& value, const char* context) {
    if (!column_.fault) column_.note_fault(row_, std::string(context) + name_of(value.type()));
    value.skip();
  }

  [[gnu::cold]] void fault(const char* description) { column_.note_fault(row_, description); }

  Column& column_;
  size_t row_;
};

// Goes through a record that had no box once more, for the fields that replace it.
template <class Value>
void read_box_replacements(Value& record, Columns& columns, size_t row) {
  record.each_member([&](std::string_view key, Value& member) {
    const size_t index = columns.find(key, /*replaces_box=*/true);
    if (index == Columns::kNotFound) return member.skip();
    FieldReader<Value>(columns[index], row).read(member);
  });
}

}  // namespace boxscore
