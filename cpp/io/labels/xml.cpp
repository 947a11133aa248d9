#include "io/labels/xml.hpp"

#include <algorithm>
#include <exception>
#include <memory>

#include "base/errors.hpp"

namespace boxscore::folders {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNone = SIZE_MAX;

// Most tags differ at their first letter, long before a library call would have begun.
bool is_tag(const char* tag, const std::string& expected) {
  for (const char* letter = expected.c_str(); *tag == *letter; ++tag, ++letter) {
    if (*tag == '\0') return true;
  }
  return false;
}

// The paths of a selection as a tree, whose node 0 is the selected element.
struct Tree {
  struct Node {
    std::string tag;
    std::vector<size_t> children;
  };

  explicit Tree(const Selection& selection) : nodes{{selection.tag, {}}} {
    for (const std::string& path : selection.paths) {
      size_t node = 0;
      for (size_t begin = 0; begin < path.size();) {
        const std::string tag = path.substr(begin, path.find('/', begin) - begin);
        if (child(node, tag.c_str()) == kNone) {
          nodes[node].children.push_back(nodes.size());
          nodes.push_back({tag, {}});
        }
        node = child(node, tag.c_str());
        begin += tag.size() + 1;
      }
      cells.push_back(node);
    }
  }

  size_t child(size_t node, const char* tag) const {
    for (const size_t each : nodes[node].children) {
      if (is_tag(tag, nodes[each].tag)) return each;
    }
    return kNone;
  }

  std::vector<Node> nodes;
  std::vector<size_t> cells;  // The node at the end of each path.
};

// Gathers the wanted text of one file after another from the parser's events.
class Collector {
 public:
  void begin_file(size_t file, const Tree& root, const Tree& record) {
    file_ = file;
    root_ = &root;
    record_ = &record;
    spans_.clear();
    text_.clear();
  }

  void start(const char* tag) {
    filling_ = kNone;
    if (open_.size() == kMaxXmlDepth) fail("has more than ", kMaxXmlDepth, " levels of nesting");
    if (open_.empty()) {
      const std::string& expected = root_->nodes[0].tag;
      if (tag != expected) fail("the root element must be <", expected, ">, got <", tag, ">");
      open_row(*root_);
    } else if (is_tag(tag, record_->nodes[0].tag)) {
      open_row(*record_);
    } else {
      open_child(open_.back(), tag);
    }
  }

  void text(std::string_view more) {
    if (filling_ == kNone) return;
    extend(text_, more);
    spans_[filling_].end = text_.size();
  }

  void end() {
    filling_ = kNone;
    open_.pop_back();
  }

  void end_file() {
    add_row(roots, *root_, 0, 1);
    int64_t place = 0;
    for (size_t at = root_->nodes.size(); at < spans_.size(); at += record_->nodes.size()) {
      add_row(records, *record_, at, ++place);
    }
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw FileError(file_, describe(parts...));
  }

  Rows roots, records;

 private:
  // An open element. Its row has a span for each node of the tree, from `first_span` on.
  struct Element {
    const Tree* tree;
    size_t node, first_span;
  };
  // A part of `text_`.
  struct Span {
    size_t begin = kNone, end = kNone;
  };

  void open_row(const Tree& tree) {
    open_.push_back({&tree, 0, spans_.size()});
    spans_.resize(spans_.size() + tree.nodes.size());
  }

  void open_child(Element parent, const char* tag) {
    size_t node = parent.node == kNone ? kNone : parent.tree->child(parent.node, tag);
    if (node != kNone && spans_[parent.first_span + node].begin != kNone) node = kNone;
    open_.push_back({parent.tree, node, parent.first_span});
    if (node == kNone) return;
    spans_[parent.first_span + node] = {text_.size(), text_.size()};
    if (parent.tree->nodes[node].children.empty()) filling_ = parent.first_span + node;
  }

  void add_row(Rows& rows, const Tree& tree, size_t first_span, int64_t place) {
    rows.add_row(file_, place);
    for (const size_t node : tree.cells) {
      const auto [begin, end] = spans_[first_span + node];
      rows.add_words(begin == end ? ""sv : std::string_view(text_.data() + begin, end - begin));
    }
  }

  size_t file_ = 0, filling_ = kNone;
  const Tree *root_ = nullptr, *record_ = nullptr;
  std::vector<Element> open_;
  std::vector<Span> spans_;
  Buffer<char> text_;
};

// Runs expat over one file. No exception may pass through it, so the first waits until it returns.
class Parse {
 public:
  Parse(const Expat& expat, Collector& collector)
      : expat_(expat),
        collector_(collector),
        parser_(expat.parser_create(nullptr, nullptr, nullptr), expat.parser_free) {
    if (!parser_) throw std::bad_alloc();
    expat.set_user_data(parser_.get(), this);
    expat.set_element_handler(parser_.get(), on_start, on_end);
    expat.set_character_data_handler(parser_.get(), on_text);
    expat.set_default_handler(parser_.get(), on_other);
    expat.set_unknown_encoding_handler(parser_.get(), on_encoding, this);
  }

  void run(std::string_view content) {
    constexpr size_t kBytesAtOnce = size_t{4} << 20;
    // The table has no way to stop the parser, so it must never see a declaration.
    if (content.find("!ENTITY") != content.npos ||
        content.find("!\0E\0N\0T\0I\0T\0Y"sv) != content.npos) {
      collector_.fail("declares an XML entity, and those are never expanded");
    }
    // XML forbids blank lines before its declaration, but files have them.
    const size_t start = std::min(content.find_first_not_of(" \t\n\v\f\r"), content.size());
    blank_lines_ = std::count(content.begin(), content.begin() + start, '\n');
    content.remove_prefix(start);
    do {
      const std::string_view piece = content.substr(0, kBytesAtOnce);
      content.remove_prefix(piece.size());
      const int status = expat_.parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                      content.empty());
      if (failure_) std::rethrow_exception(failure_);
      if (status == 0) fail(expat_.error_string(expat_.get_error_code(parser_.get())));
      check_interrupt();
    } while (!content.empty());
  }

 private:
  [[noreturn]] void fail(const char* cause) const {
    collector_.fail("cannot be read as XML in UTF-8: ", cause, ": line ",
                    expat_.get_line_number(parser_.get()) + blank_lines_, ", column ",
                    expat_.get_column_number(parser_.get()));
  }

  template <class Step>
  static void attempt(void* user, const Step& step) noexcept {
    Parse& parse = *static_cast<Parse*>(user);
    if (parse.failure_) return;
    try {
      step(parse);
    } catch (...) {
      parse.failure_ = std::current_exception();
    }
  }

  static void on_start(void* user, const char* tag, const char** /*attributes*/) {
    attempt(user, [&](Parse& parse) { parse.collector_.start(tag); });
  }
  static void on_end(void* user, const char* /*tag*/) {
    attempt(user, [](Parse& parse) { parse.collector_.end(); });
  }
  static void on_text(void* user, const char* text, int size) {
    attempt(user, [&](Parse& parse) { parse.collector_.text({text, text + size}); });
  }
  // Expat passes over an entity that a DTD in another file might define.
  static void on_other(void* user, const char* text, int size) {
    if (size > 1 && *text == '&')
      attempt(user, [](Parse& parse) { parse.fail("undefined entity"); });
  }
  static int on_encoding(void* user, const char* name, Expat::Encoding* encoding) {
    bool is_found = false;
    attempt(user, [&](Parse& parse) { is_found = parse.expat_.find_encoding(name, encoding); });
    return is_found ? 1 : 0;
  }

  const Expat& expat_;
  Collector& collector_;
  std::unique_ptr<Expat::Parser, void (*)(Expat::Parser*)> parser_;
  size_t blank_lines_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::array<Sheet, 2> read_xml(const Expat& expat, Paths paths, const Selection& root,
                              const Selection& record) {
  const Tree root_tree(root), record_tree(record);
  const auto read = [&](Collector& collector, size_t file, std::string_view content) {
    collector.begin_file(file, root_tree, record_tree);
    Parse(expat, collector).run(content);
    collector.end_file();
  };
  std::vector<Rows> roots, records;
  for (Collector& collector : read_files<Collector>(paths, kMaxXmlBytes, read)) {
    roots.push_back(std::move(collector.roots));
    records.push_back(std::move(collector.records));
  }
  return {to_sheet(std::move(roots)), to_sheet(std::move(records))};
}

}  // namespace boxscore::folders
