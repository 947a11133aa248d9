#include "io/json/document.hpp"

#include "base/errors.hpp"
#include "base/parallel.hpp"

namespace boxscore::json {
namespace {

class DocumentReader {
 public:
  DocumentReader(const Source& source, const Request& request)
      : source_(source), request_(request), window_(source) {}

  Document read() {
    skip_byte_order_mark();
    const ValueType type = step([](Scanner& scanner) {
      scanner.skip_space();
      return scanner.type();
    });
    if (offset_ == source_.size()) throw_input_error("it is empty, and so not JSON");
    if (type == ValueType::list) {
      read_list("");
    } else if (type == ValueType::object) {
      read_sections();
    } else {
      throw SyntaxError{offset_, "'{' or '['"};
    }
    expect_end();
    return std::move(document_);
  }

 private:
  // Runs `scan` at the current offset, advances past what it consumed, and returns its result.
  template <class Scan>
  std::invoke_result_t<Scan, Scanner&> step(const Scan& scan) {
    std::invoke_result_t<Scan, Scanner&> result{};
    offset_ = window_.scan(offset_, 1024, [&](Scanner& scanner) { result = scan(scanner); });
    return result;
  }

  void skip_byte_order_mark() {
    const std::string_view start = window_.load(0, 4);
    if (start.starts_with("\x1F\x8B"))
      throw_input_error("it is compressed with gzip; unpack it first");
    const bool has_wide_mark = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
    if (has_wide_mark || start.find('\0') != start.npos) {
      throw_input_error("it is binary, or encoded as UTF-16 or UTF-32; save it as UTF-8");
    }
    if (start.starts_with("\xEF\xBB\xBF")) offset_ = 3;
  }

  void read_sections() {
    bool more = step([](Scanner& scanner) { return scanner.enter('}'); });
    while (more) {
      const auto [name, type] = step([](Scanner& scanner) {
        std::string key(scanner.key());
        return std::pair(std::move(key), scanner.type());
      });
      read_section(name, type);
      more = step([](Scanner& scanner) { return scanner.more_before('}'); });
      check_interrupt();
    }
  }

  void read_section(const std::string& name, ValueType type) {
    document_.lists.erase(name);  // Of two sections with one name the last counts, as in Python.
    document_.texts.erase(name);
    const bool is_list = !name.empty() && request_.lists.contains(name);
    const bool is_text = request_.texts.contains(name);
    if (is_list && type == ValueType::list) {
      const size_t start = offset_;
      read_list(name);
      if (is_text) document_.texts.emplace(name, window_.load(start, offset_ - start));
      return;
    }

    std::string text = step([&](Scanner& scanner) {
      const char* start = scanner.position();
      scanner.skip();
      return is_text ? std::string(start, scanner.position()) : std::string();
    });
    if (type == ValueType::null) return;
    if (is_list) throw_input_error(name, " must be a list of records, got ", name_of(type));
    if (is_text) document_.texts.emplace(name, std::move(text));
  }

  void read_list(const std::string& name) {
    const std::vector<Field>& fields = request_.lists.at(name);
    RecordList list{Columns(fields), 0};
    if (step([](Scanner& scanner) { return scanner.enter(']'); })) {
      list = read_records(source_, offset_, fields, name.empty() ? "records" : name,
                          request_.chunk_bytes);
      offset_ = list.end;
    }
    document_.lists.emplace(name, std::move(list.columns));
  }

  void expect_end() {
    const ValueType type = step([](Scanner& scanner) {
      scanner.skip_space();
      return scanner.type();
    });
    if (offset_ == source_.size()) return;
    const bool is_another = type == ValueType::object || type == ValueType::list;
    throw SyntaxError{offset_,
                      is_another ? "one document, not several as in JSON Lines" : "the end"};
  }

  const Source& source_;
  const Request& request_;
  Window window_;
  size_t offset_ = 0;
  Document document_;
};

}  // namespace

Document read_document(const Source& source, const Request& request) {
  try {
    return DocumentReader(source, request).read();
  } catch (const SyntaxError& error) {
    throw_input_error(explain(source, error));
  }
}

}  // namespace boxscore::json
