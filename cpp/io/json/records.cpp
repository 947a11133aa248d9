// Threads cut the list into chunks at fixed offsets, guess where the first record of each starts,
// and parse from there. Chunks are then joined in order. A chunk is accepted only if it starts
// exactly where the one before it ended, and is otherwise parsed again from there. So a wrong guess
// costs time, but never changes the result.
#include "io/json/records.hpp"

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "io/columns/fields.hpp"
#include "io/json/repeats.hpp"

namespace boxscore::json {
namespace {

// Records nearly always repeat the keys and spacing of the one before. So for each position in a
// record, remember the text that led up to its value: one comparison then replaces parsing a key.
class RecordParser {
 public:
  // Appends the record at the scanner's position to `columns`.
  [[gnu::always_inline]] void parse(Scanner& scanner, Columns& columns) {
    if (scanner.type() != ValueType::object) throw Unexpected{"a record in braces"};
    const char* start = scanner.position();
    const bool may_replace_box = parse_members(scanner, columns);
    if (may_replace_box && columns.lacks_box(columns.rows)) [[unlikely]] {
      Scanner record(start);
      read_box_replacements(record, columns, columns.rows);
    }
    ++columns.rows;
  }

 private:
  // The text between two values, such as `, "score": `, and the column of that key.
  struct KeyPrefix {
    bool is_at(const char* position) const {
      const uint64_t same = simd::bits(load_16(position) == load_16(text)) |
                            simd::bits(load_16(position + 16) == load_16(text + 16)) << 16;
      return (~same & compared_bits) == 0;
    }

    char text[32] = {};
    // A bit for each character to compare. One past the 32nd makes every comparison fail.
    uint64_t compared_bits = ~uint64_t{0};
    size_t length = 0, column = 0;
    bool replaces_box = false;
  };

  // Returns whether it skipped a field that would replace a missing box.
  [[gnu::always_inline]] bool parse_members(Scanner& scanner, Columns& columns) {
    bool may_replace_box = false;
    const size_t row = columns.rows;
    KeyPrefix* prefix = prefixes_.data();
    do {
      if (prefix->is_at(scanner.position())) {
        scanner.advance(prefix->length);
        scanner.skip_space();
      } else if (!parse_prefix(scanner, columns, prefix == prefixes_.data(), *prefix)) {
        return may_replace_box;
      }
      if (prefix->column != Columns::kNotFound) {
        FieldReader<Scanner>(columns[prefix->column], row).read(scanner);
      } else {
        may_replace_box |= prefix->replaces_box;
        scanner.skip();
      }
      if (prefix != &prefixes_.back()) ++prefix;
    } while (*scanner.position() != '}');
    scanner.advance(1);
    return may_replace_box;
  }

  // Parses up to the next value and remembers that text. Returns false if the record ends instead.
  static bool parse_prefix(Scanner& scanner, const Columns& columns, bool is_first,
                           KeyPrefix& prefix) {
    const char* start = scanner.position();
    if (!(is_first ? scanner.enter('}') : scanner.more_before('}'))) return false;
    const std::string_view key = scanner.key();
    prefix.column = columns.find(key);
    prefix.replaces_box = columns.find(key, /*replaces_box=*/true) != Columns::kNotFound;
    prefix.length = scanner.position() - start;
    prefix.compared_bits = (uint64_t{1} << std::min(prefix.length, sizeof prefix.text + 1)) - 1;
    std::memcpy(prefix.text, start, sizeof prefix.text);
    return true;
  }

  std::array<KeyPrefix, 32> prefixes_;
};

constexpr size_t kNoStart = SIZE_MAX;

// The records that start within one stretch of the document.
struct Chunk {
  explicit Chunk(const std::vector<Field>& fields) : columns(fields) {}

  Columns columns;
  size_t begin = kNoStart;  // Where the first record starts, or kNoStart if the guess failed.
  size_t end = 0;           // Where the next record starts, or where the list ends.
  bool closes_list = false;
};

// The state that a thread reuses from chunk to chunk.
struct Worker {
  explicit Worker(const Source& source) : window(source) {}

  // Parses records from the scanner's position until one starts at or after `stop`.
  void fill(Chunk& chunk, Scanner& scanner, size_t stop) {
    chunk.columns.clear();
    chunk.closes_list = false;
    repeats.start(window, stop);
    while (!chunk.closes_list && window.offset_of(scanner.position()) < stop) {
      const char* record = scanner.position();
      parser.parse(scanner, chunk.columns);
      chunk.closes_list = !scanner.more_before(']');
      if (!chunk.closes_list) repeats.read_after(record, scanner, chunk.columns);
    }
    chunk.end = window.offset_of(scanner.position());
    for (Column& column : chunk.columns) column.find_divisors();
  }

  Window window;
  RecordParser parser;
  RepeatReader repeats;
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
  return kNoStart;
}

class ListReader {
 public:
  ListReader(const Source& source, size_t first, const std::vector<Field>& fields,
             const std::string& name, size_t chunk_bytes)
      : source_(source),
        fields_(fields),
        name_(name),
        first_(first),
        chunk_bytes_(chunk_bytes),
        list_{Columns(fields), first} {}

  RecordList read() {
    const size_t chunks = (source_.size() - first_) / chunk_bytes_ + 1;
    // Each thread holds several chunks, and more threads than this would wait for `join`.
    constexpr size_t kMaxThreads = 16;
    std::vector<Worker> workers(std::min(workers_for(chunks, 1), kMaxThreads), Worker(source_));
    parallel_for(chunks, workers.size(), [&](size_t index, size_t worker) {
      if (is_closed_) return;
      try {
        std::unique_ptr<Chunk> chunk = take_spare_chunk(index, 4 * workers.size());
        parse_from_guess(index, *chunk, workers[worker]);
        submit(index, std::move(chunk), workers[worker]);
      } catch (...) {
        const std::scoped_lock guard(lock_);
        is_closed_ = true;
        progress_.notify_all();
        throw;
      }
    });
    list_.columns.finish();
    return std::move(list_);
  }

 private:
  size_t start_of(size_t index) const { return first_ + index * chunk_bytes_; }

  void parse_from_guess(size_t index, Chunk& chunk, Worker& worker) {
    const size_t before = std::min<size_t>(64, start_of(index) - first_);
    const std::string_view text =
        worker.window.load(start_of(index) - before, before + chunk_bytes_ + overhang_);
    const size_t start = index == 0 ? 0 : guess_record_start(text, before, before + chunk_bytes_);
    chunk.begin = kNoStart;
    if (start == kNoStart) return;
    Scanner scanner(text.data() + start);
    try {
      worker.fill(chunk, scanner, start_of(index + 1));
    } catch (const Unexpected&) {
      return;  // A wrong guess, a long record or a real error. `join` parses the chunk again.
    }
    if (!worker.window.may_be_cut(scanner.position()))
      chunk.begin = start_of(index) - before + start;
  }

  // Queues a parsed chunk, and joins all that are now due. So no thread waits for its turn.
  void submit(size_t index, std::unique_ptr<Chunk> chunk, Worker& worker) {
    std::unique_lock guard(lock_);
    ready_.emplace(index, std::move(chunk));
    while (auto next = ready_.extract(joined_)) {
      guard.unlock();
      const std::vector<Placement> placements = join(next.key(), *next.mapped(), worker);
      guard.lock();
      ++joined_;
      ++copying_;
      progress_.notify_all();

      // Copying is slow, since it touches fresh pages. Meanwhile, others may join the next chunks.
      guard.unlock();
      for (const Placement& placement : placements) placement.copy();
      guard.lock();
      --copying_;
      spare_.push_back(std::move(next.mapped()));
      progress_.notify_all();
    }
  }

  // Makes room for a chunk at the end of the list. Returns where to copy its values.
  std::vector<Placement> join(size_t index, Chunk& chunk, Worker& worker) {
    const size_t stop = start_of(index + 1);
    if (is_closed_ || list_.end >= stop) return {};
    if (chunk.begin != list_.end) parse_again(chunk, worker, stop);
    if (index == 0 && !chunk.closes_list) {
      // Reserve generously, since memory that is never touched costs nothing.
      const auto sample_bytes = static_cast<double>(chunk.end - first_);
      list_.columns.reserve_like(chunk.columns,
                                 1.5 * static_cast<double>(source_.size() - first_) / sample_bytes);
    }
    if (!list_.columns.has_room_for(chunk.columns)) {  // The columns will move as they grow.
      std::unique_lock guard(lock_);
      progress_.wait(guard, [&] { return copying_ == 0; });
    }
    list_.end = chunk.end;
    if (chunk.closes_list) is_closed_ = true;
    return list_.columns.place(chunk.columns);
  }

  void parse_again(Chunk& chunk, Worker& worker, size_t stop) {
    try {
      worker.window.scan(list_.end, chunk_bytes_ + overhang_,
                         [&](Scanner& scanner) { worker.fill(chunk, scanner, stop); });
    } catch (const SyntaxError& error) {
      throw_input_error(name_, "[", list_.columns.rows + chunk.columns.rows,
                        "]: ", explain(source_, error));
    }
    if (chunk.end > stop) {
      overhang_ = std::max(overhang_.load(), std::min(2 * (chunk.end - stop), 4 * chunk_bytes_));
    }
  }

  // Waits until `index` is near the last chunk joined, so that parsed chunks cannot pile up.
  std::unique_ptr<Chunk> take_spare_chunk(size_t index, size_t max_ahead) {
    std::unique_lock guard(lock_);
    progress_.wait(guard, [&] { return is_closed_ || index < joined_ + max_ahead; });
    if (spare_.empty()) return std::make_unique<Chunk>(fields_);
    std::unique_ptr<Chunk> chunk = std::move(spare_.back());
    spare_.pop_back();
    return chunk;
  }

  const Source& source_;
  const std::vector<Field>& fields_;
  const std::string& name_;
  const size_t first_, chunk_bytes_;
  // How far to read past a chunk for the end of its last record. Grows where records are long.
  std::atomic<size_t> overhang_{chunk_bytes_ / 32 + 256};
  std::atomic<bool> is_closed_{false};
  RecordList list_;  // Touched only by the thread that holds chunk number `joined_`.

  std::mutex lock_;
  std::condition_variable progress_;
  size_t joined_ = 0, copying_ = 0;
  std::map<size_t, std::unique_ptr<Chunk>> ready_;
  std::vector<std::unique_ptr<Chunk>> spare_;
};

}  // namespace

RecordList read_records(const Source& source, size_t offset, const std::vector<Field>& fields,
                        const std::string& name, size_t chunk_bytes) {
  return ListReader(source, offset, fields, name, chunk_bytes).read();
}

}  // namespace boxscore::json
