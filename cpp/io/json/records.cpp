// Threads cut the list into pieces at fixed offsets, guess where the first record of each starts,
// and parse from there. Pieces are then joined in order. One counts only if it starts exactly where
// the one before it ended, and is otherwise parsed again from there, so a guess can cost time but
// never change the result.
#include "io/json/records.hpp"

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "io/columns/fields.hpp"

namespace boxscore::json {
namespace {

// Records nearly always repeat the keys and spacing of the one before. So for each position in a
// record, remember the text that led up to its value: one comparison then replaces parsing a key.
class RecordParser {
 public:
  [[gnu::always_inline]] void parse(Scanner& scanner, Table& table) {
    if (scanner.type() != ValueType::object) throw Unexpected{"a record in braces"};
    const std::span<Column> columns = table.columns;
    const size_t row = table.rows;
    Lead* lead = leads_.data();
    do {
      if (lead->is_at(scanner.position())) {
        scanner.advance(lead->length);
        scanner.skip_space();
      } else if (!parse_lead(scanner, table, lead == leads_.data(), *lead)) {
        return;
      }
      if (lead->column < columns.size()) {
        FieldReader<Scanner>(columns[lead->column], row).read(scanner);
      } else {
        scanner.skip();
      }
      if (lead != &leads_.back()) ++lead;
    } while (*scanner.position() != '}');
    scanner.advance(1);
  }

 private:
  struct Lead {
    bool is_at(const char* place) const {
      const uint64_t same = simd::bits(sixteen(place) == sixteen(text)) |
                            simd::bits(sixteen(place + 16) == sixteen(text + 16)) << 16;
      return (~same & must_agree) == 0;
    }

    char text[32] = {};
    uint64_t must_agree = ~uint64_t{0};  // With bits past the text set, nothing agrees.
    size_t length = 0, column = 0;
  };

  // Returns false if the record ends instead.
  static bool parse_lead(Scanner& scanner, const Table& table, bool is_first, Lead& lead) {
    const char* start = scanner.position();
    if (!(is_first ? scanner.enter('}') : scanner.more_before('}'))) return false;
    lead.column = table.find(scanner.key());
    lead.length = scanner.position() - start;
    lead.must_agree = (uint64_t{1} << std::min(lead.length, sizeof lead.text + 1)) - 1;
    std::memcpy(lead.text, start, sizeof lead.text);
    return true;
  }

  std::array<Lead, 32> leads_;
};

constexpr size_t kNowhere = SIZE_MAX;

// The records that start within one stretch of the document.
struct Piece {
  explicit Piece(const std::vector<Field>& fields) : table(fields) {}

  Table table;
  size_t begin = kNowhere;  // Where the first starts; nowhere if the guess came to nothing.
  size_t end = 0;           // Where the next record starts, or the list has closed.
  bool closes_list = false;
};

struct Worker {
  explicit Worker(const Source& source) : window(source) {}

  // Parses records from the scanner's position until one starts at or after `stop`.
  void fill(Piece& piece, Scanner& scanner, size_t stop) {
    piece.table.clear();
    piece.closes_list = false;
    while (!piece.closes_list && window.offset_of(scanner.position()) < stop) {
      parser.parse(scanner, piece.table);
      ++piece.table.rows;
      piece.closes_list = !scanner.more_before(']');
    }
    piece.end = window.offset_of(scanner.position());
  }

  Window window;
  RecordParser parser;
};

// The first brace in text[from, to) that follows a closing brace and a comma.
size_t guess_record_start(std::string_view text, size_t from, size_t to) {
  constexpr std::string_view kSpace = " \n\r\t";
  for (size_t at = text.find('{', from); at < std::min(to, text.size());
       at = text.find('{', at + 1)) {
    const size_t comma = text.substr(0, at).find_last_not_of(kSpace);
    if (comma == text.npos || text[comma] != ',') continue;
    const size_t brace = text.substr(0, comma).find_last_not_of(kSpace);
    if (brace != text.npos && text[brace] == '}') return at;
  }
  return kNowhere;
}

class ListReader {
 public:
  ListReader(const Source& source, size_t first, const std::vector<Field>& fields,
             const std::string& name, size_t piece_bytes)
      : source_(source),
        fields_(fields),
        name_(name),
        first_(first),
        piece_bytes_(piece_bytes),
        list_{Table(fields), first} {}

  RecordList read() {
    const size_t pieces = (source_.size() - first_) / piece_bytes_ + 1;
    std::vector<Worker> workers(workers_for(pieces, 1), Worker(source_));
    parallel_for(pieces, workers.size(), [&](size_t index, size_t worker) {
      if (is_closed_) return;
      try {
        std::unique_ptr<Piece> piece = spare_piece(index, 4 * workers.size());
        guess(index, *piece, workers[worker]);
        hand_in(index, std::move(piece), workers[worker]);
      } catch (...) {
        const std::scoped_lock guard(lock_);
        is_closed_ = true;
        progress_.notify_all();
        throw;
      }
    });
    list_.table.finish();
    return std::move(list_);
  }

 private:
  size_t start_of(size_t index) const { return first_ + index * piece_bytes_; }

  void guess(size_t index, Piece& piece, Worker& worker) {
    const size_t before = std::min<size_t>(64, start_of(index) - first_);
    const std::string_view text =
        worker.window.load(start_of(index) - before, before + piece_bytes_ + overhang_);
    const size_t start = index == 0 ? 0 : guess_record_start(text, before, before + piece_bytes_);
    piece.begin = kNowhere;
    if (start == kNowhere) return;
    Scanner scanner(text.data() + start);
    try {
      worker.fill(piece, scanner, start_of(index + 1));
    } catch (const Unexpected&) {
      return;  // A wrong guess, a long record or a real error: joining will tell.
    }
    if (!worker.window.may_be_cut(scanner.position()))
      piece.begin = start_of(index) - before + start;
  }

  // No thread waits for its turn: whichever finds the next piece ready joins it.
  void hand_in(size_t index, std::unique_ptr<Piece> piece, Worker& worker) {
    std::unique_lock guard(lock_);
    ready_.emplace(index, std::move(piece));
    while (auto next = ready_.extract(joined_)) {
      guard.unlock();
      join(next.key(), *next.mapped(), worker);
      guard.lock();
      spare_.push_back(std::move(next.mapped()));
      ++joined_;
      progress_.notify_all();
    }
  }

  void join(size_t index, Piece& piece, Worker& worker) {
    const size_t stop = start_of(index + 1);
    if (is_closed_ || list_.end >= stop) return;
    if (piece.begin != list_.end) parse_again(piece, worker, stop);
    if (index == 0 && !piece.closes_list) {
      // Generously: memory that is reserved and never touched costs nothing.
      const auto share = static_cast<double>(piece.end - first_);
      list_.table.reserve_like(piece.table,
                               1.5 * static_cast<double>(source_.size() - first_) / share);
    }
    list_.table.append(piece.table);
    list_.end = piece.end;
    if (piece.closes_list) is_closed_ = true;
  }

  void parse_again(Piece& piece, Worker& worker, size_t stop) {
    try {
      worker.window.scan(list_.end, piece_bytes_ + overhang_,
                         [&](Scanner& scanner) { worker.fill(piece, scanner, stop); });
    } catch (const SyntaxError& error) {
      throw_input_error(name_, "[", list_.table.rows + piece.table.rows,
                        "]: ", explain(source_, error));
    }
    if (piece.end > stop) {
      overhang_ = std::max(overhang_.load(), std::min(2 * (piece.end - stop), 4 * piece_bytes_));
    }
  }

  // Where joining is slower than parsing, this keeps the pieces that wait for it from piling up.
  std::unique_ptr<Piece> spare_piece(size_t index, size_t most_ahead) {
    std::unique_lock guard(lock_);
    progress_.wait(guard, [&] { return is_closed_ || index < joined_ + most_ahead; });
    if (spare_.empty()) return std::make_unique<Piece>(fields_);
    std::unique_ptr<Piece> piece = std::move(spare_.back());
    spare_.pop_back();
    return piece;
  }

  const Source& source_;
  const std::vector<Field>& fields_;
  const std::string& name_;
  const size_t first_, piece_bytes_;
  // How far to read past a piece for the end of its last record. Grows where records are long.
  std::atomic<size_t> overhang_{piece_bytes_ / 32 + 256};
  std::atomic<bool> is_closed_{false};
  RecordList list_;  // Touched only by the thread that holds piece number `joined_`.

  std::mutex lock_;
  std::condition_variable progress_;
  size_t joined_ = 0;
  std::map<size_t, std::unique_ptr<Piece>> ready_;
  std::vector<std::unique_ptr<Piece>> spare_;
};

}  // namespace

RecordList read_records(const Source& source, size_t offset, const std::vector<Field>& fields,
                        const std::string& name, size_t piece_bytes) {
  return ListReader(source, offset, fields, name, piece_bytes).read();
}

}  // namespace boxscore::json
